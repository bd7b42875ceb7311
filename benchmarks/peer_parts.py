"""What the two FastAPI peers have in common."""

from fastapi import FastAPI
from pydantic import create_model

Features = create_model("Features", **{f"x{index}": (float, ...) for index in range(20)})
Applicant = create_model("Applicant", features=(Features, ...))
Answer = create_model("Answer", label=(str, ...), posteriors=(list[float], ...))
app = FastAPI()


@app.get("/ready")
async def ready() -> bool:
    return True

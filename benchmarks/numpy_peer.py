"""The quickest service that a team would write by hand: an `async` route and a dot product."""

import math

import numpy as np
from fastapi import FastAPI
from pydantic import create_model

saved = np.load("function.npz")
weights, intercept = saved["weights"], float(saved["intercept"])
names = [f"x{index}" for index in range(len(weights))]
Features = create_model("Features", **dict.fromkeys(names, (float, ...)))
Applicant = create_model("Applicant", features=(Features, ...))
Answer = create_model("Answer", label=(str, ...), posteriors=(list[float], ...))
app = FastAPI()


@app.get("/ready")
async def ready() -> bool:
    return True


@app.post("/score")
async def score(applicant: Applicant) -> Answer:
    w = float(weights.dot(list(vars(applicant.features).values()))) + intercept
    bad = 1 / (1 + math.exp(-w))
    return Answer(label="bad" if w > 0 else "good", posteriors=[bad, 1 - bad])

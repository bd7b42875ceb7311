"""The service that a team would write by hand: FastAPI around scikit-learn, on an `async` route."""

import numpy as np
from fastapi import FastAPI
from pydantic import create_model
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

data = np.load("training.npz")
model = LinearDiscriminantAnalysis(priors=[0.5, 0.5]).fit(data["x"], data["y"])
names = [f"x{index}" for index in range(data["x"].shape[1])]
Features = create_model("Features", **dict.fromkeys(names, (float, ...)))
Applicant = create_model("Applicant", features=(Features, ...))
Answer = create_model("Answer", label=(str, ...), posteriors=(list[float], ...))
app = FastAPI()


@app.get("/ready")
async def ready() -> bool:
    return True


@app.post("/score")
async def score(applicant: Applicant) -> Answer:
    (posteriors,) = model.predict_proba([list(vars(applicant.features).values())])
    return Answer(label=model.classes_[posteriors.argmax()], posteriors=posteriors.tolist())

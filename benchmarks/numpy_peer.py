"""The quickest service that a team would write by hand: an `async` route and a dot product."""

import math

import numpy as np
from peer_parts import Answer, Applicant, app

saved = np.load("function.npz")
weights, intercept = saved["weights"], float(saved["intercept"])


@app.post("/score")
async def score(applicant: Applicant) -> Answer:
    w = float(weights.dot(list(vars(applicant.features).values()))) + intercept
    bad = 1 / (1 + math.exp(-w))
    return Answer(label="bad" if w > 0 else "good", posteriors=[bad, 1 - bad])

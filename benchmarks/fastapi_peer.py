"""The service that a team would write by hand: FastAPI around scikit-learn, on an `async` route."""

import numpy as np
from peer_parts import Answer, Applicant, app
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

data = np.load("training.npz")
model = LinearDiscriminantAnalysis(priors=[0.5, 0.5]).fit(data["x"], data["y"])


@app.post("/score")
async def score(applicant: Applicant) -> Answer:
    (posteriors,) = model.predict_proba([list(vars(applicant.features).values())])
    return Answer(label=model.classes_[posteriors.argmax()], posteriors=posteriors.tolist())

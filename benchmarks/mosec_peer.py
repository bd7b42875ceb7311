"""The same dot product behind Mosec's Rust front end."""

from operator import itemgetter

import numpy as np
import orjson
from mosec import Server, Worker

saved = np.load("function.npz")
weights, intercept = saved["weights"], float(saved["intercept"])
in_order = itemgetter(*(f"x{index}" for index in range(len(weights))))


class Batched(Worker):
    deserialize, serialize = staticmethod(orjson.loads), staticmethod(orjson.dumps)

    def forward(self, applicants):
        w = np.array([in_order(each["features"]) for each in applicants]) @ weights + intercept
        return [
            {"label": "bad" if bad > 0.5 else "good", "posteriors": [bad, 1 - bad]}
            for bad in (1 / (1 + np.exp(-w))).tolist()
        ]


class Alone(Batched):
    """For a lone caller, whom the wait for a batch would only delay."""

    def forward(self, applicant):
        return super().forward([applicant])[0]


if __name__ == "__main__":
    server = Server()
    server.append_worker(Batched, max_batch_size=16, max_wait_time=1, route="/score")
    server.append_worker(Alone, route="/alone")
    server.run()

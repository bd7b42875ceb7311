"""Time one step with pandas and scikit-learn, in the peers' environment: STEP FILE.csv.

Prints the seconds, without imports, the peak memory in MiB, and the first rows' posteriors.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis


def main():
    step, path = sys.argv[1], Path(sys.argv[2])
    model = LinearDiscriminantAnalysis(solver="lsqr")
    saved, posteriors = path.with_suffix(".npy"), []
    start = time.perf_counter()
    table = pd.read_csv(path, engine="pyarrow")
    if step == "upload":
        table.to_parquet(path.with_suffix(".parquet"))
    elif step == "train":
        labels = table.pop("y")
        model.fit(table, labels)
        np.save(saved, np.append(model.coef_, model.intercept_))
    else:
        weights = np.load(saved)
        model.coef_, model.intercept_ = weights[None, :-1], weights[-1:]
        model.classes_ = np.array(["bad", "good"])
        w = -model.decision_function(table.drop(columns="y").to_numpy())
        bad = 1 / (1 + np.exp(-w))
        table = table.assign(decided=np.where(w > 0, "bad", "good"), w=w, bad=bad, good=1 - bad)
        if step == "score":
            pyarrow.csv.write_csv(pa.Table.from_pandas(table), path.with_suffix(".out"))
        else:
            table.to_csv(path.with_suffix(".out"), index=False)
        posteriors = bad[:1000].tolist()
    seconds = time.perf_counter() - start
    # Not getrusage, whose figure includes what the parent held when it started this process.
    peak = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1024
    print(json.dumps([seconds, peak, posteriors]))


if __name__ == "__main__":
    main()

"""optbinning's scorecard on the folds that `benchmarks.credit` sends, one line for each."""

import json
import sys
import time

import pandas as pd
from optbinning import BinningProcess, Scorecard
from sklearn.linear_model import LogisticRegression


def main():
    for line in sys.stdin:
        job = json.loads(line)
        train, test = pd.read_parquet(job["train"]), pd.read_parquet(job["test"])
        is_bad = train.pop(job["target"]) == job["bad"]
        text = [name for name in train if not pd.api.types.is_numeric_dtype(train[name])]
        train, test = (frame.astype(dict.fromkeys(text, object)) for frame in (train, test))
        card = Scorecard(
            BinningProcess(list(train), categorical_variables=text),
            LogisticRegression(max_iter=1000),
        )
        start = time.perf_counter()
        # By default a gap counts as average; "empirical" gives it its own evidence, as ours does.
        card.fit(train, is_bad.astype(int), metric_missing="empirical")
        seconds = time.perf_counter() - start
        risk = card.predict_proba(test)[:, 1]
        print(json.dumps({"seconds": seconds, "risk": risk.tolist()}), flush=True)


if __name__ == "__main__":
    main()

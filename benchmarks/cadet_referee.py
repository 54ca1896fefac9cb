"""Referee scores of trees and forests: python benchmarks/cadet_referee.py [set ...]."""

import sys
import time

import pandas as pd
import reference

from condens import cadet, cadet_forest

MODELS = {
    "tree": lambda data: cadet("y ~ .", data),
    "auto tree": lambda data: cadet("y ~ .", data, "auto"),
    "pooled": lambda data: cadet_forest("y ~ .", data),
    "mixture": lambda data: cadet_forest("y ~ .", data, combine="mixture"),
    "auto mixture": lambda data: cadet_forest("y ~ .", data, "auto", combine="mixture"),
}


def main(names):
    rows = []
    for task in reference.tasks(names):
        for model, fit in MODELS.items():
            start = time.process_time()
            cdf = fit(task.train).predict(task.test, "cdf", at=task.edges)
            spent = time.process_time() - start
            rows.append({"data": task.name, "peer": model, **task.score(cdf), "cpu_s": spent})
    own, peers = pd.DataFrame(rows), reference.peers()
    scores = pd.concat([own, peers[(peers["peer"] == "rfcde") & peers["data"].isin(own["data"])]])
    logs = scores.pivot(index="data", columns="peer", values="log")[[*MODELS, "rfcde"]]
    print("Log loss", logs.round(3).to_string(), sep="\n")
    means = scores.groupby("peer", sort=False)[["log", "cde", "crps", "cpu_s"]].mean()
    means["beats rfcde on"] = logs.lt(logs["rfcde"], axis=0).sum()
    print("\nMeans (RFCDE's are recorded, its time too)", means.round(4).to_string(), sep="\n")


if __name__ == "__main__":
    main(sys.argv[1:])

"""Referee scores of regression leaves: python benchmarks/regression_referee.py [set ...]."""

import sys
import time

import pandas as pd
import reference

from condens import cadet, cadet_forest, ocde

MODELS = {
    "tree": lambda data: cadet("y ~ . | .", data, "auto"),
    "ocde": lambda data: ocde("y ~ .", data),
    "forest": lambda data: cadet_forest("y ~ . | .", data, "auto", combine="mixture"),
}


def main(names):
    rows, tasks = [], reference.tasks(names)
    for fit in MODELS.values():
        fit(tasks[0].train[:300])  # compiles
    for task in tasks:
        for model, fit in MODELS.items():
            start = time.process_time()
            fitted = fit(task.train)
            fit_s = time.process_time() - start
            scores = task.score(fitted.predict(task.test, "cdf", at=task.edges))
            times = {"fit_s": fit_s, "cpu_s": time.process_time() - start}
            leaves = {"leaves": len(fitted.leaves())} if model == "tree" else {}
            rows.append({"data": task.name, "model": model, **scores, **times, **leaves})
    table = pd.DataFrame(rows)
    by_set = table.pivot(index="data", columns="model", values="log")[list(MODELS)].round(3)
    by_set["leaves"] = table.groupby("data")["leaves"].max()
    print("Log loss", by_set.to_string(), sep="\n")
    means = table.groupby("model", sort=False)[["log", "cde", "crps", "leaves", "fit_s", "cpu_s"]]
    print("\nMeans (cpu_s includes prediction)", means.mean().round(4).to_string(), sep="\n")


if __name__ == "__main__":
    main(sys.argv[1:])

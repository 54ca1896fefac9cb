"""Censored times against the recorded peers: python benchmarks/survival_referee.py [name ...].

A name is that of a model or of a set. By default every model is scored on every set.
"""

import sys
import time

import catboost  # noqa: F401  (so that no set's time includes the import)
import pandas as pd
import reference
from threadpoolctl import threadpool_limits

from condens import cadet, cadet_forest, ocde

FORMULA = "Surv(time, event) ~ ."
MODELS = {
    "ocde": lambda data: ocde(FORMULA, data),
    "forest": lambda data: cadet_forest(FORMULA, data, "auto", combine="mixture"),
    "tree": lambda data: cadet(FORMULA, data, "auto"),
}


def measure(model, path):
    """The mean losses over the rows of all folds."""
    start = time.process_time()
    losses = []
    for task in reference.referee("survival").SurvivalTask.folds(path):
        fit = MODELS[model](task.train)
        losses.append(task.losses(fit.predict(task.test, "cdf", at=task.edges)))
    seconds = time.process_time() - start
    return {"data": task.name, "peer": model, **pd.concat(losses).mean(), "cpu_s": seconds}


def main(arguments):
    models = [name for name in MODELS if name in arguments] or list(MODELS)
    files = reference.data_files("survival", [name for name in arguments if name not in MODELS])
    with threadpool_limits(1):
        own = pd.DataFrame([measure(model, path) for model in models for path in files.values()])
    peers = reference.peers("survival_peers")
    scores = pd.concat([own, peers[peers["data"].isin(files)]])
    for score in ("log", "brier", "cpu_s"):
        table = scores.pivot(index="peer", columns="data", values=score).rename_axis(None)
        table["mean"] = table.mean(axis=1)
        print(f"{score}\n{table.sort_values('mean').round(4).to_string()}\n")


if __name__ == "__main__":
    main(sys.argv[1:])

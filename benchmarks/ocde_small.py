"""The paper's toy problem, and small real tables: python benchmarks/ocde_small.py.

A table's figure is the referee's log loss over five folds. The script uses only the public
interface, so that it also runs on an earlier release.
"""

import time
import warnings
from functools import partial

import catboost  # noqa: F401  (so that no fit's time includes the import)
import numpy as np
import pandas as pd
import reference
from scipy import signal, stats

from condens import cadet_forest, ocde
from condens.errors import CondensWarning


def toy():
    print("Toy problem: 10,000 training rows and 10,000 test rows")
    for seed in range(4):
        rng = np.random.default_rng(seed)
        angle = rng.uniform(0, 2 * np.pi, 20_000)
        centre, x = 5 * np.sin(angle), 5 * np.cos(angle)
        y = centre + rng.normal(size=len(angle))
        data = pd.DataFrame({"x": x, "y": y})
        fit = ocde("y ~ x", data[:10_000], seed=seed)
        truth = -np.log((stats.norm.pdf(y, centre) + stats.norm.pdf(y, -centre)) / 2)[
            10_000:
        ].mean()
        curves = fit.predict({"x": [0, 5]}, at=np.linspace(-10, 10, 2001)).to_numpy()
        peaks = [len(signal.find_peaks(curve)[0]) for curve in curves]
        print(
            f"  seed {seed}: log loss {fit.score(data[10_000:], 'log'):.3f}, true {truth:.3f}; "
            f"local maxima: {peaks[0]} at x = 0, {peaks[1]} at x = 5"
        )


def small_tables(*uses):
    print("Tables:", ", ".join(uses))
    models = {
        "ocde": ocde,
        "forest": partial(cadet_forest, combine="mixture"),
    }
    found = []
    for task in reference.small_tasks(*uses):
        for model, fit_of in models.items():
            start = time.process_time()
            cdf = fit_of("y ~ .", task.train).predict(task.test, "cdf", at=task.edges)
            seconds = time.process_time() - start
            found.append((task.name, model, task.score(cdf)["log"], seconds))
    scores = pd.DataFrame(found, columns=["table", "model", "log", "seconds"])
    losses = scores.pivot_table("log", "table", "model")
    losses["behind"] = losses["ocde"] - losses["forest"]
    losses.loc["mean"] = losses.mean()
    print(losses.round(3).to_string())
    print(scores.groupby("model")["seconds"].agg(["mean", "max"]).round(2).to_string())


if __name__ == "__main__":
    warnings.simplefilter("ignore", CondensWarning)
    toy()
    small_tables("regression", "development")
    small_tables("fresh")

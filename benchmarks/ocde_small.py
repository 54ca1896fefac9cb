"""The paper's toy problem and Engel's 235 households: python benchmarks/ocde_small.py."""

import time

import catboost  # noqa: F401  (so that no fit's time includes the import)
import numpy as np
import pandas as pd
from scipy import signal, stats
from statsmodels.datasets import engel

from condens import ocde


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


def households():
    data = engel.load_pandas().data
    folds, found = np.random.default_rng(0).permutation(len(data)) % 5, []
    for fold in range(5):
        train, test = data[folds != fold], data[folds == fold]
        start = time.process_time()
        fit = ocde("foodexp ~ income", train)
        spent = time.process_time() - start
        logs = np.log(train)
        line = np.polynomial.Polynomial.fit(logs["income"], logs["foodexp"], 1)
        sd = np.std(logs["foodexp"] - line(logs["income"]))
        law = stats.lognorm(sd, scale=np.exp(line(np.log(test["income"]))))
        found.append((fit.score(test, "log"), -law.logpdf(test["foodexp"]).mean(), spent))
    own, linear, spent = np.transpose(found)
    print(
        f"Engel, 5 folds: log loss {own.mean():.3f}, log-linear lognormal {linear.mean():.3f}; "
        f"slowest fit {spent.max():.2f} CPU seconds"
    )


if __name__ == "__main__":
    toy()
    households()

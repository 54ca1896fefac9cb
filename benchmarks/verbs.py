"""What the verbs cost, as ratios of CPU times in one run: python benchmarks/verbs.py [part ...]."""

import sys
import time
from functools import partial

import numpy as np
import pandas as pd

from condens import cadet, cadet_forest, ocde

REPEATS = 3
DRAWS = 200


def table(n, family, seed=1):
    """Ten predictors, of which the first three move the response."""
    rng = np.random.default_rng(seed)
    x = rng.random((n, 10))
    signal = 2 * x[:, 0] + np.sin(6 * x[:, 1]) * x[:, 2]
    responses = {
        "gaussian": rng.normal(signal, 0.5 + x[:, 0]),
        "gamma": rng.gamma(3, np.exp(signal) / 3),
        "lognormal": rng.lognormal(signal, 0.6),
        "poisson": rng.poisson(np.exp(signal)),
        "zero_gamma": rng.gamma(3, np.exp(signal) / 3) * (rng.random(n) < 0.4 + x[:, 0] / 2),
    }
    return pd.DataFrame(x).add_prefix("x").assign(y=responses[family])


def seconds(call, prepare=tuple):
    """The median CPU time of ``call(*prepare())``."""
    times = []
    for _ in range(REPEATS):
        arguments = prepare()
        start = time.process_time()
        call(*arguments)
        times.append(time.process_time() - start)
    return np.median(times)


def report(title, fit, verbs):
    """Print each verb's time over the fit's. Each run has a new fit, with nothing cached."""
    fit()
    base = seconds(fit)
    ratios = {name: seconds(verb, lambda: [fit()]) / base for name, verb in verbs.items()}
    listed = ", ".join(f"{name} {ratio:.2f}" for name, ratio in ratios.items())
    print(f"{title} (fit {base:.2f} s): {listed}", flush=True)


def trees():
    for family in ("gaussian", "gamma", "poisson", "zero_gamma"):
        data, new = table(10_000, family), table(10_000, family, seed=2)
        types = ("hdr", "mode", "quantile")
        verbs = {each: lambda fit, type=each, new=new: fit.predict(new, type) for each in types}
        for rule in ("crps", "cde"):
            verbs[rule] = lambda fit, rule=rule, new=new: fit.score(new, rule)
        verbs["conformalize"] = lambda fit, new=new: fit.conformalize(new)
        verbs["with its hdr"] = lambda fit, new=new: fit.conformalize(new).predict(new, "hdr")
        verbs["importance"] = lambda fit: fit.importance()
        report(f"{family} tree, 10,000 rows", partial(cadet, "y ~ .", data, family), verbs)


def draws():
    fit = cadet("y ~ .", table(10_000, "poisson"), "poisson")
    means, rng = fit.predict(type="mean").to_numpy(), np.random.default_rng(1)
    own = seconds(lambda: fit.simulate(nsim=DRAWS))
    numpy = seconds(lambda: rng.poisson(means, (DRAWS, len(means))))
    print(f"poisson tree, {DRAWS} draws for 10,000 rows: {own / numpy:.2f} times NumPy's")


def forests():
    for family in ("gaussian", "gamma", "lognormal", "poisson"):
        data, new = table(2000, family), table(2000, family, seed=2)
        verbs = {
            "crps": lambda fit, new=new: fit.score(new, "crps"),
            "conformalize": lambda fit, new=new: fit.conformalize(new),
        }
        fit = partial(cadet_forest, "y ~ .", data, family, combine="mixture")
        report(f"{family} mixture forest, 2,000 rows", fit, verbs)


def vectors():
    data, new = (table(1000, "gaussian", seed) for seed in (1, 2))
    for rows in (data, new):
        rows["z"] = rows.y + rows.x3 + np.random.default_rng(3).normal(size=len(rows))
    verbs = {"summary": lambda fit: fit.summary(), "calibration": lambda fit: fit.calibration(new)}
    report("OCDE of two responses, 1,000 rows", partial(ocde, "cbind(y, z) ~ .", data), verbs)


if __name__ == "__main__":
    parts = {each.__name__: each for each in (trees, draws, forests, vectors)}
    for name in sys.argv[1:] or parts:
        parts[name]()

"""Time and memory as the rows grow: python benchmarks/ocde_scale.py [rows ...]."""

import multiprocessing
import resource
import sys
import time

import catboost  # noqa: F401  (so that the time leaves out the import)
import numpy as np
import pandas as pd

from condens import ocde


def measure(rows):
    """CPU seconds to fit and to predict as many rows' quantiles, and the peak memory in MB."""
    rng = np.random.default_rng(0)
    x = rng.uniform(size=(rows, 20))
    # Friedman's function, with skewed noise whose scale changes.
    centre = (
        10 * np.sin(np.pi * x[:, 0] * x[:, 1]) + 20 * (x[:, 2] - 0.5) ** 2 + x[:, 3:5] @ [10, 5]
    )
    y = centre + (0.5 + x[:, 5]) * rng.gamma(2, size=rows)
    data = pd.DataFrame(x).add_prefix("x").assign(y=y)
    start = time.process_time()
    fit = ocde("y ~ .", data)
    fitted = time.process_time()
    fit.predict(data, "quantile")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return (
        fitted - start,
        time.process_time() - fitted,
        peak / 1024 ** (1 + (sys.platform == "darwin")),
    )


def main(sizes):
    first = None
    for rows in sizes:
        # A fresh process each, since a process's peak memory never falls.
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            fitting, predicting, peak = pool.apply(measure, (rows,))
        first = first or fitting + predicting
        print(
            f"{rows:9,} rows: fit {fitting:.1f} s, quantiles {predicting:.1f} s, "
            f"{(fitting + predicting) / first:.1f} times the first; peak {peak:,.0f} MB"
        )


if __name__ == "__main__":
    main([int(each) for each in sys.argv[1:]] or [10_000, 100_000])

"""Time of trees with regressions, as ratios in one run: python benchmarks/regression_speed.py."""

from functools import partial

import numpy as np
import pandas as pd
from cadet_speed import ratio, show

from condens import cadet

ROWS = 100_000
REGRESSORS = " + ".join(f"x{j}" for j in range(10))
TO_SPLIT_ON = " + ".join(f"z{j}" for j in range(10))


def table(n):
    """Slopes that change in steps, and slopes and a spread that change smoothly."""
    rng = np.random.default_rng(1)
    x, z = rng.normal(size=(n, 10)), rng.random((n, 10))
    data = pd.concat([pd.DataFrame(x).add_prefix("x"), pd.DataFrame(z).add_prefix("z")], axis=1)
    linear = x @ np.linspace(0, 0.5, 10)
    steps = linear + x[:, 0] * (z[:, 0] > 0.5) - x[:, 1] * (z[:, 1] > 0.3) * (z[:, 2] > 0.6)
    smooth = (
        linear + 3 * np.sin(np.pi * z[:, 0] * z[:, 1]) + 2 * x[:, 0] * z[:, 2] + x[:, 1] * z[:, 3]
    )
    return data.assign(
        steps=rng.normal(steps),
        smooth=rng.normal(smooth, 0.3 + z[:, 4]),
        count=rng.poisson(np.exp(smooth / 4)),
    )


def main():
    data = table(ROWS)
    for response, family in [("steps", "gaussian"), ("smooth", "gaussian"), ("count", "poisson")]:
        regression = partial(cadet, f"{response} ~ {REGRESSORS} | {TO_SPLIT_ON}", family=family)
        constant = partial(cadet, f"{response} ~ {TO_SPLIT_ON}", family=family)
        regression(data[:2000]), constant(data[:2000])  # compiles
        times = ratio(partial(regression, data), partial(constant, data))
        show(f"Regressions over constant leaves: {response}, {family}", times, "at most 10")


if __name__ == "__main__":
    main()

"""How often the 95% bootstrap band of a median covers the truth, at each of five points.

Usage: bootstrap.py [tables] [designs, with commas]
"""

import sys

import numpy as np
import pandas as pd

from condens import cadet, cadet_forest, ocde

ROWS, GROUPS, REFITS = 300, 30, 100
POINTS = pd.DataFrame({"x": [0.1, 0.3, 0.6, 0.75, 0.9]})


def line(x):
    return 1 + 2 * x


def step(x):
    return 2.0 * (x > 0.45)


# By name: the true median, and a model that can express it.
DESIGNS = {
    "line": (line, lambda d, **rows: cadet("y ~ x | 1", d, prune=None, **rows)),
    "tree": (step, lambda d, **rows: cadet("y ~ x", d, **rows)),
    "forest": (step, lambda d, **rows: cadet_forest("y ~ x", d, n_trees=30, **rows)),
    "ocde": (line, lambda d, **rows: ocde("y ~ x", d, **rows)),
}


def table(median, grouped, seed):
    """In grouped rows, half of the variance is the group's, and its rows have much the same x."""
    rng = np.random.default_rng(seed)
    group = np.arange(ROWS) % GROUPS
    x, noise = rng.random(ROWS), rng.normal(size=ROWS)
    if grouped:
        x = (rng.random(GROUPS)[group] + 0.3 * x) % 1
        noise = (noise + rng.normal(size=GROUPS)[group]) / np.sqrt(2)
    return pd.DataFrame({"x": x, "group": group, "y": median(x) + noise})


def main(tables="100", designs=None):
    print("model   rows         covered  least  width")
    for name in designs.split(",") if designs else DESIGNS:
        median, model = DESIGNS[name]
        for rows in ("independent", "grouped"):
            covered, widths = [], []
            for seed in range(int(tables)):
                d = table(median, rows == "grouped", seed)
                fit = model(d, groups="group" if rows == "grouped" else None).bootstrap(REFITS)
                band = fit.predict(POINTS, "median", conf=0.95)
                covered.append(median(POINTS.x).between(band["lower"], band["upper"]))
                widths.append(band["upper"] - band["lower"])
            by_point = np.mean(covered, axis=0)
            print(
                f"{name:7} {rows:12} {by_point.mean():7.1%} {by_point.min():6.0%} "
                f"{np.mean(widths):6.2f}",
                flush=True,
            )


if __name__ == "__main__":
    main(*sys.argv[1:])

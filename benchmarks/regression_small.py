"""Regression leaves on small real tables: python benchmarks/regression_small.py.

No default was chosen on these tables. Each figure is a log loss over five folds, under "auto".
"""

import warnings

import numpy as np
import pandas as pd
import reference

from condens import cadet
from condens.errors import CondensWarning

FOLDS = 5


def losses(table):
    folds = np.random.default_rng(0).permutation(len(table)) % FOLDS
    by_fold = []
    for fold in range(FOLDS):
        train, test = table[folds != fold], table[folds == fold]
        tree = cadet("y ~ . | .", train, "auto", response=response_of(table))
        fits = {
            "constant": cadet("y ~ .", train, "auto", response=response_of(table)),
            "root": tree.prune(leaves=1),
            "tree": tree,
        }
        scores = {name: fit.score(test) for name, fit in fits.items()}
        by_fold.append(scores | {"leaves": len(tree.leaves())})
    return pd.DataFrame(by_fold).mean()


def response_of(table):
    """One measure for all fits, so that their losses compare."""
    y = table["y"]
    if not pd.api.types.is_numeric_dtype(y) or ((y % 1 == 0).all() and y.max() < 200):
        return "discrete"
    return "continuous"


def main():
    warnings.simplefilter("ignore", CondensWarning)
    rows = {}
    for name, table in reference.small_tables("regression").items():
        rows[name] = {"rows": len(table), **losses(table)}
    results = pd.DataFrame(rows).T
    print(results.round(3).to_string())
    for other in ("constant", "root"):
        gains = results[other] - results["tree"]
        print(
            f"Gain over {other}: {gains.mean():.3f} (SE {gains.sem():.3f}); "
            f"better on {(gains > 1e-3).sum()}, worse on {(gains < -1e-3).sum()}"
        )


if __name__ == "__main__":
    main()

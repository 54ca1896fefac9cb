"""Every registered family, with data inside its support."""

import numpy as np
import pandas as pd

from condens import families
from condens.families.checks import example
from condens.families.registry import REGISTRY, is_built_in

# A product has no meaning without its parts, so it is here by example.
FAMILIES = [
    each() for each in REGISTRY.values() if is_built_in(each) and each is not families.Product
]
FAMILIES += [families.Gaussian(sd=1), families.Product("uniform", "gamma")]
WITH_STATISTICS = [each for each in FAMILIES if each.has_statistics]


def labelled(family):
    return family.label


def log_density(frozen, y):
    return frozen.logpmf(y) if hasattr(frozen, "logpmf") else frozen.logpdf(y)


def table(family, n=300, seed=0):
    """A table whose response is partly sorted along `x`, and the formula's left side."""
    y = example(family, n, seed).y
    rng = np.random.default_rng(seed)
    rank = np.argsort(np.argsort(y if y.ndim == 1 else y[:, 0])) / n
    data = pd.DataFrame(y).add_prefix("y")
    left = "cbind(y0, 1 - y0)" if family.takes_trials else " + ".join(data)
    data["x"] = (rank + rng.normal(0, 0.4, n)).round(1)
    data["z"] = rng.integers(0, 8, n).astype(float)
    data["g"] = np.array(list("abcde"))[(rng.integers(0, 3, n) + 3 * rank).astype(int) * 2 % 5]
    return data, left, y

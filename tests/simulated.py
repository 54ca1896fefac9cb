"""Simulated tables whose conditional distributions are known."""

import numpy as np
import pandas as pd


def table(n, seed=1):
    """Every response depends on `x > 0.5` alone; `z` and `g` are noise."""
    rng = np.random.default_rng(seed)
    x, e = rng.random(n), rng.uniform(0.5, 2, n)
    size = np.where(x > 0.5, 3.0, 1.0)
    columns = {
        "x": x,
        "z": rng.normal(size=n),
        "g": rng.choice(["a", "b", "c"], n),
        "e": e,
        "normal": rng.normal(size, size / 2),
        "gamma": rng.gamma(2, size),
        "lognormal": size * rng.lognormal(0, 0.8, n),
        "count": rng.poisson(size),
        "claims": rng.poisson(size * e),
        "rain": rng.gamma(2, size) * (rng.random(n) < size / 4),
        "kind": np.where(rng.random(n) < size / 4, "yes", rng.choice(["no", "maybe"], n)),
    }
    return pd.DataFrame(columns, index=pd.Index(rng.permutation(n) + 1000 * seed, name="id"))

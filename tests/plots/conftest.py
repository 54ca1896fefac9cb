import matplotlib
import numpy as np
import pandas as pd
import pytest

matplotlib.use("agg")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    from matplotlib import pyplot

    pyplot.close("all")


@pytest.fixture(scope="session")
def rows():
    """Every response depends on `x > 0.5` alone."""
    rng, n = np.random.default_rng(5), 600
    x, e = rng.random(n), rng.uniform(0.2, 4, n)
    size = np.where(x > 0.5, 3.0, 1.0)
    shares = np.array([rng.dirichlet([3 * each, 5, 2]) for each in size])
    normal = rng.normal(3 * size, size)
    return pd.DataFrame(
        {
            "x": x,
            "z": rng.lognormal(size=n),
            "g": rng.choice(["p", "q", "r", None], n, p=[0.2, 0.5, 0.2, 0.1]),
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta((900 * x).astype(int), "D"),
            "e": e,
            "w": np.where(normal > 3 * size, 5, 1),
            "normal": normal,
            "other": normal + rng.normal(size=n),
            "cost": 100 * size * rng.lognormal(0, 1.3, n),
            "claims": rng.poisson(size * e),
            "rain": rng.gamma(3, size) * (rng.random(n) < size / 4),
            "kind": np.where(rng.random(n) < size / 4, "yes", rng.choice(["no", "maybe"], n)),
            "angle": rng.vonmises(size, 3) % (2 * np.pi),
            **dict(zip("abc", shares.T, strict=True)),
        }
    )

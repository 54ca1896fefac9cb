"""Simulated tables whose true conditional distributions are known."""

import numpy as np
import pandas as pd
from scipy import stats


def table(rows, seed=0):
    """One table with a response of every kind. `g` and `noise` have no effect on any."""
    rng = np.random.default_rng(seed)
    x = rng.uniform(size=rows)
    data = pd.DataFrame(
        {"x": x, "noise": rng.normal(size=rows), "g": rng.choice(list("abc"), rows)}
    )
    for name, distribution in TRUTHS.items():
        data[name] = distribution(x).rvs(random_state=rng)
    side = np.where(rng.random(rows) < 0.2 + 0.6 * x, 1, -1)
    return data.assign(
        bimodal=3 * side + rng.normal(0, 0.5, rows),
        zeros=data["gamma"] * (rng.random(rows) >= probability_of_zero(x)),
        capped=np.minimum(data["normal"], 1.5),
        heaped=np.where(rng.random(rows) < 0.15, 0.25, data["normal"]),
        rounded=(data["normal"] * 4).round() / 4,
        kind=np.where(side > 0, "up", np.where(rng.random(rows) < 0.5, "down", "flat")),
    )


def probability_of_zero(x):
    return 0.7 - 0.6 * x


TRUTHS = {
    "normal": lambda x: stats.norm(np.sin(4 * x), 0.3 + x),
    "gamma": lambda x: stats.gamma(3, scale=np.exp(2 * x)),
    "share": lambda x: stats.beta(1 + 4 * x, 1.2),
    "count": lambda x: stats.poisson(np.exp(3 * x - 0.5)),
    "heavy": lambda x: stats.t(2, 4 * x),
}


def circle(rows, seed):
    """The toy problem of Okuno and Polo, with each row's true log density."""
    rng = np.random.default_rng(seed)
    angle = rng.uniform(0, 2 * np.pi, rows)
    centre = 5 * np.sin(angle)
    y = centre + rng.normal(size=rows)
    truth = np.log((stats.norm.pdf(y, centre) + stats.norm.pdf(y, -centre)) / 2)
    return pd.DataFrame({"x": 5 * np.cos(angle), "y": y, "truth": truth})


def log_density(distribution, y):
    return distribution.logpmf(y) if hasattr(distribution, "logpmf") else distribution.logpdf(y)

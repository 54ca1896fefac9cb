"""Simulated rows that are not independent, or not equally weighted."""

from functools import partial

import numpy as np
import pandas as pd

from condens import cadet, cadet_forest, ocde

MODELS = {"tree": cadet, "forest": partial(cadet_forest, n_trees=40), "ocde": ocde}


def visits(n_subjects, each, seed):
    """Subjects with their own predictors and their own level, which no predictor tells."""
    rng = np.random.default_rng(seed)
    subjects = pd.DataFrame(rng.random((n_subjects, 3)), columns=list("abc"))
    subjects["id"] = [f"s{seed}-{k}" for k in range(n_subjects)]
    subjects["y"] = 2 * subjects.a + rng.normal(size=n_subjects)
    rows = subjects.loc[subjects.index.repeat(each)].reset_index(drop=True)
    return rows.assign(y=rows.y + 0.2 * rng.normal(size=len(rows)))


def random_walk(n, seed):
    """A response and two predictors that wander, and have nothing to do with one another."""
    walks = np.random.default_rng(seed).normal(size=(n, 3)).cumsum(axis=0)
    return pd.DataFrame(walks, columns=list("yab")).assign(t=np.arange(n))


def steps(n, seed):
    """Independent rows, with sampling weights that the response's spread depends on."""
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame({"x": rng.random(n), "g": rng.choice(list("abc"), n)})
    rows["w"] = rng.lognormal(0, 0.6, n)
    return rows.assign(y=4 * (rows.x > 0.5) + np.sqrt(rows.w) * rng.normal(size=n))


def counts(n, seed):
    """Rows of two factors and a small count, and the same as a table of frequencies."""
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame({"g": rng.choice(list("abc"), n), "h": rng.choice(["u", "v"], n)})
    rows["y"] = rng.poisson(rows.g.map({"a": 0.1, "b": 0.4, "c": 1.0}) * (1 + (rows.h == "v")))
    return rows, rows.value_counts().reset_index(name="n")


def coverage(fit, rows):
    band = fit.predict(rows, "interval")
    return rows.y.between(band.lower, band.upper).mean()


def reported(fit):
    """The summary's log loss out of sample."""
    return fit.summary().tables["fit"].iloc[0, 2]

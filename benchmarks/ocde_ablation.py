"""What each part of OCDE gains and costs: python benchmarks/ocde_ablation.py [kind ...].

Each variant changes one thing. Its figures are the rise in the referee's log loss over the
default's, as a mean over the tables of a kind and at its largest, and its CPU time over the
default's. The 13 sets give only their training rows.
"""

import sys
import time
import warnings
from contextlib import nullcontext
from unittest.mock import patch

import catboost  # noqa: F401  (so that no fit's time includes the import)
import numpy as np
import pandas as pd
import reference
from scipy.sparse.csgraph import connected_components
from sklearn.neighbors import radius_neighbors_graph
from threadpoolctl import threadpool_limits

from condens import ocde
from condens.errors import CondensWarning
from condens.learners import gaussian_process
from condens.learners.uncertainty import Uncertainty
from condens.models.ocde import defaults, numeric
from condens.models.ocde.instrument import location, transform_selection
from condens.models.ocde.instrument.tail import Tail

NEVER = np.inf
# Rows are near copies if their predictors' ranks are within this distance, as fractions of 1.
NEAR = 0.05


def setting(**values):
    return patch.multiple(defaults, **values)


def without_regression(name):
    """It is still fitted, so the time says nothing."""
    fit_regressions = location._fit_regressions

    def others(*arguments):
        fits, *rest = fit_regressions(*arguments)
        del fits[name]
        return fits, *rest

    return patch.object(location, "_fit_regressions", others)


def without_transforms():
    candidates = transform_selection.candidate_transforms
    return patch.object(transform_selection, "candidate_transforms", lambda *a: candidates(*a)[:1])


PARTS = {
    "default": nullcontext,
    "no transform": without_transforms,
    "no linear model": lambda: without_regression("linear"),
    "no Gaussian process": lambda: without_regression("Gaussian process"),
    "no shear": lambda: patch.object(gaussian_process, "MOST_SHEARED_INPUTS", 0),
    "no boosted trees": lambda: setting(ROWS_FOR_BOOSTING=NEVER),
    "no location network": lambda: setting(ROWS_FOR_A_NETWORK=NEVER),
    "no neighbours": lambda: setting(ROWS_FOR_NEIGHBOURS=NEVER),
    "one scale for all rows": lambda: setting(ROWS_FOR_A_VARYING_SCALE=NEVER),
    "no learners for the scale": lambda: setting(SCALE_BAR=(0, NEVER)),
    "no process for the scale": lambda: setting(MOST_ROWS_FOR_A_SCALE_PROCESS=0),
    "no weighted refit": lambda: setting(MOST_ROWS_TO_REWEIGHT=0),
    "no tobit": lambda: setting(VALUES_FOR_A_TOBIT=NEVER),
    "no uncertainty": lambda: patch.object(Uncertainty, "_log_ratio", lambda _, v: 0 * v),
    "no fitted tails": lambda: patch.object(Tail, "fit", return_value=None),
    "no network for the odds": lambda: setting(ROWS_FOR_MIXTURE_DENSITY=NEVER),
    "no trees for the odds": lambda: setting(ROWS_FOR_ODDS_TREES=NEVER),
    "no last check": lambda: patch.object(numeric, "checked", lambda stages, *_: (stages, None)),
    "steps are free": lambda: setting(PRICE_OF_STEPS=0.0),
}
# The switches by size, each thrown from 20 rows on.
SWITCHES = {
    "location network always": lambda: setting(ROWS_FOR_A_NETWORK=20),
    "neighbours always": lambda: setting(ROWS_FOR_NEIGHBOURS=20),
    "varying scale always": lambda: setting(ROWS_FOR_A_VARYING_SCALE=20),
    "network for the odds always": lambda: setting(ROWS_FOR_MIXTURE_DENSITY=20),
    "trees for the odds always": lambda: setting(ROWS_FOR_ODDS_TREES=20),
}
NEIGHBOURS = {name: PARTS[name] for name in ("default", "no neighbours")}


def large():
    """2,000 of the training rows of each of the 13 sets, judged on the others."""
    return [reference.task(t.name, t.train[:2000], t.train[2000:]) for t in reference.tasks()]


def small():
    return reference.small_tasks("regression", folds=2)


def simulated():
    rng = np.random.default_rng(0)
    x = pd.DataFrame(rng.random((4000, 5)), columns=list("abcde"))
    a, b, c = x["a"], x["b"], x["c"]
    e, sign = rng.normal(size=len(x)), rng.choice([-1, 1], len(x))
    responses = {
        "line": a + b + e / 2,
        "surface": 10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + e,
        "steps": 2.0 * (a > 0.3) * (b > 0.5) + e * (0.2 + (c > 0.6)),
        "two modes": 4 * sign * a + b + e / 2,
        "changing skew": np.where(a > 0.5, 1, -1) * np.exp(0.7 * e) + b,
        "comb": rng.integers(6, size=len(x)) * (1 + (a > 0.5)) + e / 10,
        "heavy tail": np.exp(a) * rng.standard_t(2, len(x)),
        "noise": np.exp(e),
    }
    return [
        reference.task(f"{name}, {rows}", x.assign(y=y)[:rows], x.assign(y=y)[2000:])
        for name, y in responses.items()
        for rows in (150, 1500)
    ]


def with_near_copies(together):
    """Tables that have near copies, halved at random, or with each set of them in one half."""
    found = []
    for folder, name in (("ocde", "winequality"), ("uci", "concrete"), ("uci", "protein")):
        table = pd.read_csv(reference.data_files(folder)[name])
        table = table.rename(columns={table.columns[-1]: "y"})
        sets = np.arange(len(table))
        if together:
            # Concrete's copies are one mix, tested at several ages, which are its last predictor.
            ranks = table.iloc[:, : -2 if name == "concrete" else -1].rank(pct=True)
            _, sets = connected_components(radius_neighbors_graph(ranks, NEAR))
        is_test = np.random.default_rng(0).random(len(table))[sets] < 0.5
        train, test = (table[rows].sample(frac=1, random_state=0) for rows in (~is_test, is_test))
        found.append(reference.task(name, train[:5000], test[:3000]))
    return found


KINDS = {
    "large": (large, PARTS),
    "small": (small, PARTS | SWITCHES),
    "simulated": (simulated, PARTS | SWITCHES),
    "copies-apart": (lambda: with_near_copies(together=False), NEIGHBOURS),
    "copies-together": (lambda: with_near_copies(together=True), NEIGHBOURS),
}


def measure(tasks, variants):
    found = []
    for task in tasks:
        for variant, change in variants.items():
            start = time.process_time()
            with change():
                cdf = ocde("y ~ .", task.train).predict(task.test, "cdf", at=task.edges)
            found.append((task.name, variant, task.score(cdf)["log"], time.process_time() - start))
    scores = pd.DataFrame(found, columns=["table", "variant", "log", "seconds"])
    losses = scores.pivot_table("log", "table", "variant", sort=False)
    rises = losses.sub(losses["default"], axis=0)
    seconds = scores.groupby("variant")["seconds"].sum()
    figures = {"rise": rises.mean(), "se": rises.sem(), "most": rises.max(), "on": rises.idxmax()}
    table = pd.DataFrame(figures).assign(least=rises.min(), time=seconds / seconds["default"])
    return table.drop(index="default")


if __name__ == "__main__":
    warnings.simplefilter("ignore", CondensWarning)
    for kind in sys.argv[1:] or KINDS:
        tasks, variants = KINDS[kind]
        with threadpool_limits(1):
            print(kind, measure(tasks(), variants).round(4).to_string(), sep="\n", flush=True)

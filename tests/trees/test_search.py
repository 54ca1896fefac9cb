"""The compiled search against brute force and rpart."""

import json
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from condens import cadet, cadet_forest, families
from condens.trees import depth_first, grower
from tests.families.cases import WITH_STATISTICS, labelled, table


def log_density(distribution, y):
    if hasattr(distribution, "logpmf"):
        return distribution.logpmf(y)
    return distribution.logpdf(y)


def every_split(data):
    """Each way to part the rows by one predictor, with missing values on either side."""
    for name in data:
        column, missing = data[name], data[name].isna().to_numpy()
        values = sorted(column.dropna().unique())
        if column.dtype == float:
            sides = [column <= value for value in values]
        else:
            subsets = (c for k in range(1, len(values) + 1) for c in combinations(values, k))
            sides = [column.isin(subset) for subset in subsets]
        for side in sides:
            yield side.to_numpy()
            if missing.any():
                yield side.to_numpy() | missing


def best_by_brute_force(data, loglik, min_leaf, weights):
    sides = [s for s in every_split(data) if min(weights[s].sum(), weights[~s].sum()) >= min_leaf]
    return max([loglik(np.ones(len(data), bool)), *(loglik(s) + loglik(~s) for s in sides)])


@pytest.mark.parametrize("family", WITH_STATISTICS, ids=labelled)
def test_the_best_split_is_brute_force_s_and_leaves_hold_their_mle(family):
    data, left, y = table(family, 200)
    data.loc[::9, "x"] = np.nan
    weights = np.random.default_rng(0).integers(1, 4, len(data))
    if family.fixed and not family.options().get(family.fixed[0]):
        family = type(family)(1.3)  # brute force would estimate it anew on each side

    if family.name == "piecewise_exponential":
        family = type(family)([0.5])  # and so it would the cuts

    def loglik(rows):
        mle = family.mle(y[rows], weights[rows])
        return weights[rows] @ log_density(mle.distribution, y[rows])

    fit = cadet(f"{left} ~ .", data, family, weights=weights, min_leaf=70, max_depth=1, prune=None)
    best = best_by_brute_force(data[["x", "z", "g"]], loglik, 70, weights)
    assert fit.loglik == pytest.approx(best, rel=1e-8)
    nodes, parameters = fit.predict(type="node"), fit.predict(type="parameters")
    assert nodes.nunique() == 2
    for node in nodes.unique() if family.name != "categorical" else ():
        rows = (nodes == node).to_numpy()
        expected = list(family.mle(y[rows], weights[rows]).parameters.values())
        assert parameters[rows].iloc[0].tolist() == pytest.approx(expected, rel=1e-8)


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(
    seed=st.integers(0, 10**6),
    n=st.integers(4, 40),
    min_leaf=st.integers(1, 6),
    holes=st.booleans(),
)
def test_least_squares_on_any_small_table(seed, n, min_leaf, holes):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame({"x": rng.integers(0, 5, n) * 0.1, "g": rng.choice(list("abc"), n)})
    data = data.mask(holes & (rng.random((n, 2)) < 0.25) & (np.arange(n) > 1)[:, None])
    y = rng.normal(size=n)

    def loglik(rows):
        return -(rows.sum() * np.log(2 * np.pi) + rows.sum() * y[rows].var()) / 2

    options = {"min_leaf": min_leaf, "max_depth": 1, "prune": None}
    fit = cadet("y ~ .", data.assign(y=y), families.Gaussian(sd=1), **options)
    assert fit.loglik == pytest.approx(best_by_brute_force(data, loglik, min_leaf, np.ones(n)))
    # The rule routes the rows as the search parted them.
    assert fit.predict(type="log_density", at="observed").sum() == pytest.approx(fit.loglik)


as_in_rpart = pytest.mark.parametrize(
    ("name", "family"), [("regression", families.Gaussian(sd=1)), ("classification", "categorical")]
)


@as_in_rpart
def test_the_partition_of_simulated_rows_is_rpart_s(name, family):
    answers = json.loads((Path(__file__).parent / "rpart_simulated.json").read_text())
    r, data = answers[name], pd.DataFrame(answers["rows"])
    assert set(r["variables"]) == {"x", "z", "g", "h"}
    limits = {"min_leaf": answers["min_leaf"], "max_depth": answers["max_depth"]}
    fit = cadet(r["formula"], data, family, prune=None, **limits)
    pairs = set(zip(fit.predict(type="node"), r["leaf"], strict=True))
    assert len(pairs) == len(fit.leaves()) == len(set(r["leaf"]))
    gains = fit.summary().tables["splits"]["log-lik gain"]
    assert sorted(gains) == pytest.approx(sorted(r["gains"]))


@as_in_rpart
@pytest.mark.filterwarnings('ignore:"cylinders" is read as a factor')
def test_the_partition_is_rpart_s(shared, name, family):
    r = json.loads((shared / "oracle/rpart.json").read_text())["trees"][name]
    data, control = pd.read_csv(shared / "oracle" / r["data"]), r["control"]
    limits = {"min_leaf": control["minbucket"], "max_depth": control["maxdepth"]}
    fit = cadet(r["formula"], data, family, prune=None, **limits)
    pairs = set(zip(fit.predict(type="node"), r["leaf_id"], strict=True))
    assert len(pairs) == len(fit.leaves()) == len(set(r["leaf_id"]))
    gains = [node["split"]["gain"] for node in r["nodes"] if not node["is_leaf"]]
    assert sorted(fit.summary().tables["splits"]["log-lik gain"]) == pytest.approx(sorted(gains))


@pytest.mark.parametrize("levels", [30, 300])
def test_many_levels_are_parted_by_their_spread(levels):
    rng = np.random.default_rng(1)
    code = rng.integers(0, levels, 100 * levels)
    wide = code % 3 == 0
    data = {"g": [f"level {c}" for c in code], "y": rng.normal(0, np.where(wide, 9, 1))}
    nodes = cadet("y ~ g", data, max_depth=1, prune=None).predict(type="node")
    # Beyond 255 levels the rarest go into one bin, and so to one side.
    assert abs(np.corrcoef(nodes, wide)[0, 1]) > (0.9999 if levels < 255 else 0.75)


def test_one_compilation_serves_every_fit():
    data, left, _ = table(families.Gamma())
    for formula in (f"{left} ~ .", f"{left} ~ x", f"{left} ~ 1"):
        cadet(formula, data, "auto", min_leaf=np.int32(2), max_depth=np.int8(2), prune=None)
        cadet_forest(formula, data, "uniform", n_trees=1, min_leaf=30.5, weights=data["z"])
    assert len(depth_first.grow_nodes.signatures) == len(grower._fit_leaves.signatures) == 1

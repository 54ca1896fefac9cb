"""What a tree's output says in the cases that could mislead."""

import re

import numpy as np
import pandas as pd
import pytest

from condens import Report, cadet, compare
from condens.errors import CondensWarning, InputError

X = np.linspace(0, 1, 400)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def text(report):
    return " ".join(str(report).split())


def test_a_boundary_leaf_shows_its_mle_and_says_that_predictions_differ(rng):
    fit = cadet("y ~ x", {"x": X, "y": rng.poisson(100 * (X > 0.5))}, "poisson")
    assert fit.leaves()["mean"].iloc[0] == 0 < fit.predict({"x": [0]}, "mean").item()
    assert "one row's weight of the root" in text(fit)


def test_a_floored_spread_is_noted(rng):
    fit = cadet("y ~ x", {"x": X, "y": np.where(X < 0.5, 1, rng.normal(9, 1, 400))})
    assert "leaf 2 barely vary" in text(fit.summary())
    assert "barely" not in text(cadet("y ~ x", {"x": X, "y": rng.normal(9 * X)}).summary())


def test_a_row_that_decides_the_log_loss_is_named(rng):
    y = rng.normal(np.where(X < 0.5, 1, 3))
    y[7] = 9999
    summary = text(cadet("y ~ x", {"x": X, "y": y}).summary())
    assert "Row 7 alone" in summary and "say little" not in summary


def test_compare_keeps_the_groups_that_the_fits_were_given(rng):
    site = np.repeat(np.arange(20), 20)
    y = 2 * rng.normal(size=20)[site] + rng.normal(size=400)
    pruned = cadet("y ~ .", {"site": site, "z": rng.normal(size=20)[site], "y": y}, folds="site")
    ranked = compare(pruned=pruned, whole=pruned.prune(None)).tables["comparison"]
    assert ranked["model"].iloc[-1] == "whole"


@pytest.mark.parametrize("decimals", [2, 3, 5])
def test_rounded_shares_are_shares(rng, decimals):
    shares = pd.DataFrame(rng.dirichlet([8, 8, 8], 300), columns=list("abc"))
    exact, rounded = (cadet("a + b + c ~ 1", d, "auto") for d in (shares, shares.round(decimals)))
    assert rounded.score() == pytest.approx(exact.score(), abs=0.02)


def test_huge_counts_are_not_forced_to_be_overdispersed(rng):
    fit = cadet("y ~ 1", {"y": rng.poisson(1e7, 500)}, "negative_binomial")
    assert fit.leaves()["sd"].item() == pytest.approx(1e7**0.5, rel=0.06)


def test_the_default_grid_is_one_turn_and_warns_of_an_exposure_beyond_it(rng):
    density = cadet("y ~ 1", {"y": rng.vonmises(3.1, 4, 400)}, "von_mises").predict().iloc[0]
    assert np.trapezoid(density, density.index) == pytest.approx(1)
    fit = cadet("y ~ offset(log(e))", {"e": 1, "y": rng.poisson(3, 400)}, "poisson")
    with pytest.warns(CondensWarning, match="wider grid"):
        fit.predict({"e": [10]})


def test_levels_are_named_and_long_lists_cut_short(rng):
    fate = np.where(rng.random(400) < X, "died", "alive")
    assert "died" in text(cadet("fate ~ x", {"x": X, "fate": fate}, "bernoulli"))
    code = rng.integers(0, 100, 3000)
    fit = cadet(
        "y ~ g", {"g": [f"g{c}" for c in code], "y": rng.normal(9 * (code % 2))}, max_depth=1
    )
    assert "and 30 more" in text(fit)
    assert fit.leaves()["rule"].str.count(",").tolist() == [49, 49]


def test_a_wide_tree_stays_in_one_block(rng):
    y = rng.wald(np.where(X < 0.3, 1e3, np.where(X < 0.6, 1e4, 1e5)), 1e6)
    printed = str(cadet("y ~ income", {"income": 1e4 * X, "y": y}, "auto"))
    assert printed.count("node") == 1 and max(map(len, printed.splitlines())) <= 80


def test_advice_suits_the_response(rng):
    counts = {"k": rng.poisson(3, 200), "m": rng.poisson(3, 200)}
    with pytest.raises(InputError, match="negative_binomial"):
        cadet("k ~ 1", counts, "binomial")
    with pytest.raises(InputError, match='family="binomial"'):
        cadet("cbind(k, m) ~ 1", counts, "bernoulli")
    with pytest.raises(InputError, match="zero_one_beta"):
        cadet("y ~ 1", {"y": X}, "beta")
    with pytest.raises(InputError, match="as at="):
        cadet("y ~ 1", {"y": X}).predict(type="quantile", level=0.5)


def untidy(rng, n, levels, holes):
    table = pd.DataFrame({"x": rng.normal(size=n), "w": rng.normal(size=n)})
    table["g"] = rng.choice(list(levels), n)
    return table.mask(rng.random(table.shape) < holes)


def meets(condition, row, unsaid):
    """Whether a row meets one printed condition, given the predictors that a footnote names."""
    name = re.search(r"\b[xwg]\b", condition)[0]
    if pd.isna(row[name]) or row[name] == "n":
        return "or missing" in condition or "is missing" in condition or name in unsaid
    if " is " in condition:
        return "not missing" in condition
    code = condition.replace(" or missing", "").replace(" = ", " == ")
    return eval(code, {**row, **{level: level for level in "abcde"}})


@pytest.mark.parametrize("holes", [0, 0.01])
@pytest.mark.filterwarnings("ignore::condens.errors.CondensWarning")
def test_the_printed_rules_and_their_footnotes_route_untidy_rows(rng, holes):
    data = untidy(rng, 300, "abcde", holes).assign(y=rng.normal(size=300))
    fit = cadet("y ~ .", data, prune=None, max_depth=5, min_leaf=8)
    new = untidy(rng, 200, "abcden", 0.25)
    rules, footnote = fit.leaves()["rule"], fit.leaves().attrs["footnote"]
    assert footnote in text(fit.summary()) and "A new level counts as missing" in footnote
    leaves_of = dict(re.findall(r"(\w) in lea\w+ ([^;.]+)", footnote))
    unsaid = {
        leaf: [name for name, ids in leaves_of.items() if str(leaf) in re.findall(r"\d+", ids)]
        for leaf in rules.index
    }
    printed = Report(fit._model.brief()).tables["tree"]
    steps = dict(zip(printed["node"].astype(int), printed["split"].str.strip("|`* "), strict=True))
    steps = {node: step.removeprefix("-- ") for node, step in steps.items()}
    takes_missing = re.findall(r"\d+", re.search(r"to node [^.]+", text(fit))[0])

    for row, leaf in zip(new.to_dict("records"), fit.predict(new, "node"), strict=True):
        met = [
            node
            for node, rule in rules.items()
            if all(meets(each, row, unsaid[node]) for each in rule.split(" and "))
        ]
        assert met == [leaf]
        for node in (leaf >> up for up in range(leaf.bit_length() - 1)):
            assert meets(steps[node], row, "xwg" if str(node) in takes_missing else "")
            assert not meets(steps[node ^ 1], row, "xwg" if str(node ^ 1) in takes_missing else "")


def test_a_tree_of_one_complete_number_leaves_missing_values_to_its_summary(rng):
    fit = cadet("y ~ x", {"x": X, "y": rng.normal(9 * (X > 0.3))})
    assert "missing" not in text(fit)
    assert "A missing value meets only the conditions on x in leaf 3." in text(fit.summary())

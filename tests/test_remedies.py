"""The remedies of models and verbs run as printed. Those for tables are in tests/formula."""

import re

import matplotlib.pyplot as plt
import pytest

from condens import cadet, cadet_forest, ocde
from condens.errors import InputError
from condens.models.base import MISFITS
from tests.simulated import table

ROWS, NEW = table(120, seed=1), table(30, seed=2)
ROWS["site"] = ROWS.index % 20
# An argument with a literal value, as in prune="cv", folds=5 or which=["mean"].
KEYWORD = re.compile(r"""\b(\w+)=("[^"]*"|\[[^\]]*\]|\d+(?:\.\d+)?|None|range\(len\(data\)\))""")

TREE = cadet("gamma ~ x", ROWS, "gamma")
MIXTURE = cadet_forest("gamma ~ x", ROWS, n_trees=3, combine="mixture")
FACTOR = cadet("kind ~ x", ROWS, "categorical")
VECTOR = cadet("cbind(normal, gamma) ~ x", ROWS, "multivariate_gaussian")
ROOT = cadet("gamma ~ 1", ROWS)
GROUPED = cadet("gamma ~ x", ROWS, groups="site")


def model(function, formula):
    return lambda **arguments: function(formula, ROWS, **arguments)


# A call, arguments that it refuses, and the one of them that the remedy replaces or completes.
REFUSED = [
    (model(cadet, "gamma ~ x"), {"groups": "site", "prune": "bic"}, "prune"),
    (model(cadet, "gamma ~ x"), {"groups": "site", "folds": "g"}, "folds"),
    (model(cadet, "gamma ~ x"), {"time": "z", "folds": "g"}, "folds"),
    (
        model(cadet, "gamma ~ x"),
        {"weights": 1e16 * ROWS.e, "weight_type": "frequency"},
        "weight_type",
    ),
    (model(cadet, "rain ~ x"), {"family": "gamma"}, "family"),
    (model(cadet, "normal ~ x"), {"family": "poisson"}, "family"),
    (model(cadet, "kind ~ x"), {}, "family"),
    (model(cadet, "cbind(e, gamma) ~ x"), {"family": "dirichlet"}, "family"),
    (model(cadet, "count ~ x"), {"family": "poisson", "response": "continuous"}, "family"),
    (model(ocde, "gamma ~ 1"), {"response": "discrete"}, "response"),
    (model(ocde, "gamma ~ 1"), {"smooth": True}, "method"),
    (TREE.predict, {"type": "response"}, "type"),
    (TREE.predict, {"type": "interval", "level": 90}, "level"),
    (TREE.score, {"rule": "log", "at": 0.5}, "rule"),
    (TREE.plot, {"kind": "contour"}, "kind"),
    (MIXTURE.predict, {"type": "parameters"}, "type"),
    (FACTOR.predict, {"type": "mean"}, "type"),
    (FACTOR.plot, {"kind": "worm"}, "kind"),
    (FACTOR.plot, {"kind": "quantiles"}, "kind"),
    (VECTOR.predict, {"type": "quantile"}, "margin"),
    (VECTOR.plot, {"kind": "simplex"}, "kind"),
    (ROOT.plot, {"kind": "importance"}, "kind"),
    (ROOT.plot, {"kind": "quantiles"}, "kind"),
    (GROUPED.conformalize, {"data": NEW}, "groups"),
]


@pytest.mark.parametrize(("call", "arguments", "name"), REFUSED)
def test_a_refusal_s_argument_is_accepted(call, arguments, name):
    with pytest.raises(InputError) as refusal:
        call(**arguments)
    texts = [text for each, text in KEYWORD.findall(str(refusal.value)) if each == name]
    remedy = eval(texts[-1], {"data": NEW})
    assert call(**arguments | {name: remedy}) is not None
    plt.close("all")


@pytest.mark.parametrize(
    "make",
    [
        lambda: cadet("normal ~ x", ROWS, prune=None),
        lambda: cadet("gamma ~ x", ROWS, groups="site", prune=None),
        lambda: cadet("gamma ~ x", ROWS, "gamma", time="z"),
        lambda: cadet("rain ~ x", ROWS, "zero_gamma", weights="e"),
        lambda: cadet("claims ~ x + offset(log(e))", ROWS, "poisson"),
        lambda: cadet("claims ~ x + offset(log(e))", ROWS, "negative_binomial"),
        lambda: cadet("gamma ~ x", ROWS, "gamma", response="continuous"),
        lambda: cadet_forest("count ~ x", ROWS, "poisson", n_trees=3),
        lambda: FACTOR,
        lambda: VECTOR,
        lambda: ocde("gamma ~ x", ROWS[:30], instrument="gamma"),
    ],
)
def test_every_call_in_a_summary_s_advice_runs(make):
    fit = make()
    advice = " ".join(fit._model.suggest(misfit) for misfit in MISFITS)
    for call in set(re.findall(r"fit\.\w+\([^)]*\)", advice)):
        assert eval(call, {"fit": fit}).nobs == fit.nobs, call

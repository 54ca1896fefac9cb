"""Work that is skipped, shared or cut short gives the answers of the long way."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from condens import cadet, cadet_forest
from condens.distributions import Concatenated, Measure, regions
from condens.distributions.chain import Chain
from condens.distributions.distinct import distinct_rows
from condens.distributions.quick_moments import quick_moments
from condens.evaluation import importance
from tests.scipy_distributions import FromScipy
from tests.simulated import table

DATA = table(200).assign(constant=1.0, t=np.arange(200) // 10)
RIGHT = "x + z + g + constant"


def test_rows_of_a_leaf_get_what_each_would_alone():
    data = DATA.assign(count=DATA["count"] * (DATA.x > DATA.x.median()))
    fit = cadet("count ~ x", data, "poisson", max_depth=2, prune=None)
    rows = fit.predict(type="distribution")
    pairs = set(zip(distinct_rows(rows)[1], fit.predict(type="node"), strict=True))
    assert len(pairs) == len(fit.leaves())
    found = fit.predict(type="hdr")
    assert found.tolist() == regions.highest_density(rows, 0.9)
    assert len(set(map(id, found))) == len(data)
    assert fit.predict(type="mode").tolist() == regions.mode(rows).tolist()


@pytest.mark.parametrize(
    "fit",
    [
        lambda: cadet(f"normal ~ {RIGHT}", DATA, max_depth=3, prune="aic"),
        lambda: cadet(f"normal ~ {RIGHT}", DATA, time="t", folds=3),
        lambda: cadet(f"count ~ {RIGHT} + e + offset(log(e))", DATA, "poisson"),
        lambda: cadet("normal ~ x + I(x^2) | e | z + g + constant", DATA, prune="bic"),
        lambda: cadet_forest(f"normal ~ {RIGHT}", DATA, n_trees=4, max_depth=1, mtry=1),
        lambda: cadet_forest(f"normal ~ {RIGHT}", DATA, n_trees=2, max_depth=2, folds=3),
    ],
)
def test_importance_skips_only_what_is_never_used(fit, monkeypatch):
    fit, asked = fit(), (None, DATA[:80])
    found = [fit.importance(rows, repeats=1) for rows in asked]
    assert len(importance._used_predictors(fit._model, held_out=True)) < len(
        fit._model.design.predictors
    )
    monkeypatch.setattr(importance, "_used_predictors", lambda *_, **__: set(range(99)))
    for rows, each in zip(asked, found, strict=True):
        assert each.loc["constant"].tolist() == [0, 0]
        pd.testing.assert_frame_equal(each, fit.importance(rows, repeats=1), check_exact=True)


@pytest.mark.parametrize(
    ("rate", "tolerance"), [(None, 1e-3), (20, 5e-3), (0.1, 1e-9)], ids=["gamma", "many", "few"]
)
def test_quick_moments_of_a_later_margin(rate, tolerance):
    def next_column(rows, earlier):
        if earlier.shape[1] == 0:
            return FromScipy(stats.norm, rows / 10, 1)
        mean = np.exp(earlier[:, 0] / 2)
        return FromScipy(stats.poisson, mean * rate) if rate else FromScipy(stats.gamma, 2, 0, mean)

    measure = Measure(margins=(Measure(), Measure(step=1.0 if rate else None)))
    chain = Chain(next_column, np.arange(20), measure)
    margin = Concatenated([chain, chain], np.arange(39, 0, -3)).margin(1)
    expected = np.array([margin.mean(), margin.var()])
    assert quick_moments(margin) == pytest.approx(expected, rel=tolerance)

"""Frequencies count rows, and of sampling weights only the ratios matter."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

from condens import cadet, cadet_forest, families
from condens.errors import CondensWarning
from tests.rows.tables import MODELS, counts, steps

ROWS = steps(300, seed=0)


@pytest.mark.parametrize("model", MODELS)
def test_a_table_of_counts_gives_the_rates_of_its_rows(model):
    rows, table = counts(2000, seed=0)
    cells = rows.groupby(["g", "h"]).y
    options = {} if model == "ocde" else {"family": "poisson"}
    fit = MODELS[model]("y ~ .", table, weights="n", **options)
    rates = fit.predict(cells.mean().reset_index(), "mean").to_numpy()
    assert (np.abs(rates - cells.mean()) < 2 * cells.sem()).all()
    assert "read as frequencies" in str(fit)
    assert fit.score() == pytest.approx(fit.score(rows), abs=0.02)


def test_whole_weights_on_individuals_are_not_shared_out_unless_asked():
    rng = np.random.default_rng(0)
    rows = ROWS.round(1).assign(y=rng.poisson(1, 300), n=rng.integers(1, 9, 300))
    whole, shared = (
        cadet_forest("y ~ x + w", rows, "poisson", n_trees=40, weights="n", weight_type=kind)
        for kind in ("auto", "frequency")
    )
    # Independent draws that all agree would be real evidence, though the predictors are noise.
    assert shared.score() < cadet("y ~ 1", rows, "poisson", weights="n").score(rows) < whole.score()


def test_a_cross_table_of_a_rounded_response_fits_like_its_rows():
    x, noise = np.random.default_rng(0).normal(size=(2, 900))
    rows = pd.DataFrame({"x": (2 * x).round(), "y": (x + 2 * noise).round() + 0.2})
    of_table = cadet("y ~ x", rows.value_counts().reset_index(name="n"), weights="n")
    assert of_table.score() == pytest.approx(cadet("y ~ x", rows).score(), abs=0.02)
    assert of_table.score() < cadet("y ~ 1", rows).score() - 0.05


def test_a_table_is_still_one_if_the_formula_leaves_out_a_column():
    rows, _ = counts(3000, seed=0)
    table = rows.assign(site=rows.index % 3).value_counts().reset_index(name="n")
    individuals = rows[:300].assign(n=1 + rows.index[:300] % 5)
    for data, is_shared_out in ((table.reset_index(), True), (individuals, False)):
        resampling = cadet("y ~ g + h", data, "poisson", weights="n")._model.rows.resampling
        assert (resampling.draws.sum() == data.n.sum()) == is_shared_out


def test_a_count_s_standard_error_is_that_of_its_rows():
    rows, table = counts(500, seed=1)
    of_rows = cadet("y ~ g", rows, "poisson", prune=None).leaves()
    of_table = cadet("y ~ g", table, "poisson", prune=None, weights="n").leaves()
    columns = ["n", "mean", "mean_se"]
    np.testing.assert_allclose(of_table[columns], of_rows[columns])


@pytest.mark.parametrize("model", MODELS)
def test_the_unit_of_sampling_weights_changes_nothing(model):
    rows = ROWS[:150]
    small, large = (
        MODELS[model]("y ~ x + g", rows.assign(w=unit * rows.w), weights="w")
        for unit in (1e-4, 5e3)
    )
    np.testing.assert_allclose(small.predict(rows, "quantile"), large.predict(rows, "quantile"))
    assert str(small.summary()) == str(large.summary())
    assert small.summary().tables["calibration"]["n"].tolist() == [150]


def test_the_error_under_sampling_weights_is_the_sandwich():
    leaf = cadet("y ~ 1", ROWS, weights="w").leaves().iloc[0]
    wls = sm.WLS(ROWS.y, np.ones(300), ROWS.w).fit(cov_type="HC1")
    assert leaf.n == 300
    assert [leaf["mean"], leaf.mean_se] == pytest.approx([*wls.params, *wls.bse], rel=0.01)


def test_whole_weights_that_look_like_a_survey_s_ask_which_they_are():
    rows = ROWS.assign(w=(3000 * ROWS.w).round())
    with pytest.warns(CondensWarning, match='weight_type="sampling"') as caught:
        cadet("y ~ x", rows, weights="w").summary()
    assert len(caught) == 1
    fit = cadet("y ~ x", rows, weights="w", weight_type="sampling")
    assert fit.leaves().n.sum() == 300
    assert "sampling weights" in str(fit.update(data=rows[:100]))


@pytest.mark.parametrize("model", MODELS)
def test_one_heavy_row_does_not_make_the_choices(model):
    rows = ROWS.assign(w=np.where(np.arange(300) == ROWS.x.argmax(), 1000.5, 1))
    fit = MODELS[model]("y ~ x + g", rows, weights="w")
    assert fit.predict({"x": [0.1], "g": "a"}, "median").iloc[0] == pytest.approx(0, abs=1)


def test_a_pooled_forest_keeps_rare_events():
    rng = np.random.default_rng(0)
    rows = dict(zip("abc", rng.random((3, 5000)), strict=True))
    rows["y"] = rng.poisson(0.01 * np.exp(2 * rows["a"]))
    fit = cadet_forest("y ~ .", rows, "poisson", min_leaf=20, n_trees=40)
    assert fit.predict(rows, "mean").sum() == pytest.approx(rows["y"].sum(), rel=0.04)


def test_a_least_squares_tree_has_one_size_in_any_unit():
    sizes = [
        len(cadet("y ~ x + g", ROWS.assign(y=unit * ROWS.y), families.Gaussian(sd=1)).leaves())
        for unit in (1, 1e5)
    ]
    assert sizes == [2, 2]

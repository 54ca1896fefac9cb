"""Densities integrate to 1 on the default grid, or a warning says that they do not."""

import re

import numpy as np
import pandas as pd
import pytest

from condens import cadet, cadet_forest, load, ocde
from condens.errors import CondensWarning

pytestmark = pytest.mark.filterwarnings("error:The default grid")

rng = np.random.default_rng(0)
X, Z = rng.random(200), rng.normal(size=200)
NEW = {"x": [0.1, 0.9]}
OUTLIER = np.r_[999_999, (4 * (X > 0.5) + Z)[1:]]
RESPONSES = {
    "an outlier": (OUTLIER, "gaussian"),
    "two narrow clusters": (1e4 * (X > 0.5) + 0.01 * Z, "gaussian"),
    "a pole": (rng.gamma(0.3, 1 + X), "gamma"),
    "a long tail": (np.exp(3 * Z), "lognormal"),
    "counts far apart": (rng.poisson(np.where(X > 0.5, 1e7, 3)), "poisson"),
}


def integrals(density):
    return np.trapezoid(density, density.columns.to_numpy(float))


@pytest.mark.parametrize(("y", "family"), RESPONSES.values(), ids=RESPONSES)
@pytest.mark.filterwarnings("ignore:.*code")
def test_a_tree_s_density_integrates_to_one(y, family):
    density = cadet("y ~ x", {"x": X, "y": y}, family, max_depth=2, prune=None).predict(NEW)
    # The rule halves the probability of a lattice's first point.
    first = density.iloc[:, 0].to_numpy() / 2 if family == "poisson" else 0
    assert integrals(density) + first == pytest.approx(1, abs=0.025)


@pytest.mark.parametrize("model", [cadet_forest, ocde])
def test_other_models_and_their_saved_copies(model, tmp_path):
    fit = model("y ~ x", {"x": X, "y": OUTLIER})
    density = fit.predict(NEW)
    assert integrals(density) == pytest.approx(1, abs=0.025)
    fit.save(tmp_path / "fit", data=False)
    pd.testing.assert_frame_equal(load(tmp_path / "fit").predict({"x": [0.1]}), density[:1])


def test_a_vector_s_density_integrates_to_one(tmp_path):
    fit = cadet("cbind(y, u) ~ x", {"x": X, "y": OUTLIER, "u": Z[::-1]}, max_depth=2, prune=None)
    density = fit.predict(NEW)
    for row in range(2):
        table = density.iloc[row].unstack()
        assert np.trapezoid(integrals(table), table.index) == pytest.approx(1, abs=0.05)
    fit.save(tmp_path / "fit", data=False)
    pd.testing.assert_frame_equal(load(tmp_path / "fit").predict(NEW), density)


def test_a_grid_that_serves_is_even_over_the_range_and_a_tenth():
    ends = Z.min() - np.ptp(Z) / 10, Z.max() + np.ptp(Z) / 10
    columns = cadet("y ~ 1", {"y": Z}).predict(NEW).columns
    assert columns.to_numpy() == pytest.approx(np.linspace(*ends, 256))


def test_a_grid_that_is_only_too_short_stays_even():
    density = cadet("y ~ 1", {"y": [0.1, 0.5, 2.3]}).predict(NEW)
    assert np.ptp(np.diff(density.columns)) < 1e-12
    assert integrals(density) == pytest.approx(1, abs=0.003)


def test_a_row_beyond_the_grid_is_given_one_that_suits_it():
    fit = cadet("y ~ offset(log(e))", {"e": 1, "y": np.rint(5 * X)}, "poisson")
    with pytest.warns(CondensWarning, match="default grid") as caught:
        fit.predict({"e": [100]})
    at = eval(re.search(r"at=(np.*\))", str(caught[-1].message))[1])
    assert fit.predict({"e": [100]}, at=at).iloc[0].sum() == pytest.approx(1, abs=0.003)

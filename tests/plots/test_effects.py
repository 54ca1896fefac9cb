"""The "effects" plot draws the numbers of `effects`."""

import numpy as np
import pytest

from condens import cadet
from condens.errors import InputError
from tests.plots.drawn import assert_no_tick_label_overprints, words


@pytest.fixture(scope="module")
def fit(rows):
    return cadet("normal ~ x + g", rows.assign(half=rows["x"] > rows["x"].median()))


def test_quantile_effects_run_along_their_levels(fit):
    asked = {"x": "g", "type": "quantile", "at": [0.75, 0.25, 0.5], "contrast": True}
    table, ax = fit.effects(**asked).sort_values("at"), fit.plot("effects", **asked)
    first = table[table.g == fit.effects(**asked).g[0]]
    np.testing.assert_array_equal(ax.lines[0].get_xydata(), first[["at", "estimate"]])
    band = ax.collections[0].get_paths()[0].vertices[:, 1]
    assert set(band) == {*first.lower, *first.upper}
    assert "against g = " in words(ax.figure) and "95% confidence" in words(ax.figure)


def test_levels_have_a_dot_and_a_bar_for_each_subgroup(fit):
    table, ax = fit.effects("g", by="half"), fit.plot("effects", x="g", by="half")
    np.testing.assert_array_equal(
        np.hstack([line.get_xdata() for line in ax.lines]), table.estimate
    )
    bars = np.vstack([each.get_segments() for each in ax.collections])
    np.testing.assert_array_equal(bars[:, :, 0], table[["lower", "upper"]])
    assert_no_tick_label_overprints(ax.figure)


def test_a_continuous_predictor_has_a_curve_of_the_model_s_own(fit):
    x, y = fit.plot("effects", x="x").lines[0].get_xydata().T
    assert len(x) > 20 and y.tolist() == fit.effects("x", values=x).estimate.tolist()
    with pytest.raises(InputError, match='as in x="x"'):
        fit.plot("effects")

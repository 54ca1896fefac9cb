"""Many levels run up the panel, sorted, and no tick labels overprint."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from condens import cadet
from tests.plots.drawn import assert_no_tick_label_overprints, curves, points, tick_labels

NAMES = [f"The district of long name number {k}" for k in range(30)]


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(3)
    codes = np.arange(600) % len(NAMES)
    y = rng.normal(rng.permutation(len(NAMES))[codes], 0.3)
    return pd.DataFrame({"place": np.array(NAMES)[codes], "y": y, "x": y + rng.random(600)})


@pytest.fixture(scope="module")
def fit(data):
    return cadet("y ~ place", data, prune=None, min_leaf=5)


def names_from_bottom(ax):
    assert_no_tick_label_overprints(ax.figure)
    labels = sorted(tick_labels(ax, "y"), key=lambda label: label.get_position()[1])
    return [label.get_text() for label in labels]


def test_each_level_has_its_own_curve_and_rows_in_the_order_of_its_effect(fit, data):
    ax = fit.plot("quantiles", at=[0.5])
    names = names_from_bottom(ax)
    medians = fit.predict({"place": names}, "median").to_numpy()
    assert sorted(names) == sorted(NAMES) and (np.diff(medians) > 0).all()
    across, up = curves(ax)[0]
    np.testing.assert_allclose(across[::3], medians[np.rint(up[::3]).astype(int)])
    y, place = points(ax).get_offsets().T
    np.testing.assert_allclose(y, data["y"])
    assert list(np.array(names)[np.rint(place).astype(int)]) == list(data["place"])


def test_a_heat_maps_rows_are_sorted_with_their_labels(fit):
    ax = fit.plot("heatmap")
    mesh = ax.collections[0]
    peaks = mesh.get_coordinates()[0, :, 0][mesh.get_array().argmax(axis=1)]
    means = fit.predict({"place": names_from_bottom(ax)}, "mean")
    np.testing.assert_allclose(peaks, means, atol=0.3)


def test_ordered_levels_keep_their_order(data):
    ordered = data.assign(place=pd.Categorical(data["place"], NAMES, ordered=True))
    ax = cadet("y ~ place", ordered, max_depth=1, prune=None).plot("mean")
    assert names_from_bottom(ax) == NAMES[::-1]


def test_labels_thin_out_in_a_small_figure_and_return_in_a_large_one(fit):
    ax = fit.plot("mean", ax=Figure(figsize=(5, 2.5)).subplots())
    assert 2 < len(names_from_bottom(ax)) < len(NAMES)
    ax.figure.set_size_inches(5, 12)
    assert len(names_from_bottom(ax)) == len(NAMES)


@pytest.mark.parametrize("kind", ["tree", "density", "heatmap"])
def test_a_response_with_many_levels_has_no_overprinted_label(data, kind):
    fit = cadet("place ~ x", data, family="categorical", max_depth=1, prune=None)
    ax = fit.plot(kind)
    assert_no_tick_label_overprints(ax.figure)
    assert len(tick_labels(ax, "y" if kind == "heatmap" else "x")) == len(NAMES)

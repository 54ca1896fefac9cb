"""Contours hold the probability that they claim."""

import numpy as np
import pytest
from matplotlib.contour import ContourSet

from condens import cadet
from condens.plots.simplex import CORNERS
from tests.plots.drawn import curves, points, words

ROW = {"x": [0.8]}


def proportions_inside(ax, draws):
    sets = [each for each in ax.collections if isinstance(each, ContourSet)]
    rings = [each.get_paths()[0] for each in sets if not each.filled]
    return [ring.contains_points(draws).mean() for ring in rings]


@pytest.mark.parametrize(
    ("response", "family", "pair"),
    [
        ("normal, other", "multivariate_gaussian", ["other", "normal"]),
        ("cost, z", "multivariate_lognormal", ["cost", "z"]),
        ("a, b, c", "dirichlet", ["c", "a"]),
        ("normal, z, other", "multivariate_gaussian", ["normal", "other"]),
    ],
)
def test_contours_hold_their_levels(rows, response, family, pair):
    fit = cadet(f"cbind({response}) ~ x", rows, family=family, max_depth=1)
    ax = fit.plot("contour", newdata=ROW, margin=pair)
    draws = fit.predict(ROW, "distribution").rvs(5000)[:, 0]
    draws = draws[:, [response.split(", ").index(name) for name in pair]]
    assert proportions_inside(ax, draws) == pytest.approx([0.5, 0.9], abs=0.03)
    assert [ax.get_xlabel(), ax.get_ylabel()] == pair
    np.testing.assert_allclose(points(ax).get_offsets(), rows[pair])


@pytest.mark.parametrize("family", ["dirichlet", "logistic_normal", "multivariate_gaussian"])
def test_regions_in_the_triangle_hold_their_level(rows, family):
    fit = cadet("cbind(a, b, c) ~ x", rows, family=family, max_depth=1)
    ax = fit.plot("simplex", newdata=ROW, level=0.7)
    draws = fit.predict(ROW, "distribution").rvs(5000)[:, 0]
    assert proportions_inside(ax, draws @ CORNERS) == pytest.approx([0.7], abs=0.03)
    assert "hold 70% of" in words(ax)


def test_the_triangles_ticks_read_the_share_that_names_their_side(rows):
    ax = cadet("cbind(a, b, c) ~ 1", rows, family="dirichlet").plot("simplex")
    to_shares = np.linalg.inv(np.column_stack([CORNERS, np.ones(3)]))
    for k, name in enumerate("abc"):
        *ticks, title = ax.texts[5 * k : 5 * k + 5]
        side = np.append(title.xy, 1) @ to_shares
        assert title.get_text() == name
        for tick in ticks:
            shares = np.append(tick.xy, 1) @ to_shares
            assert tick.get_text() == f"{shares[k]:.0%}"
            assert shares.argmin() == side.argmin()


def test_a_vector_response_has_a_panel_for_each_margin(rows):
    fit = cadet("cbind(a, b, c) ~ x", rows, family="dirichlet", max_depth=1)
    for ax, name in zip(fit.plot("density", newdata=ROW).axes, "abc", strict=True):
        y, heights = curves(ax)[0]
        assert ax.get_xlabel() == name
        np.testing.assert_allclose(heights, fit.predict(ROW, at=y, margin=name).iloc[0])
    assert fit.plot(margin="b").get_xlabel() == "b"

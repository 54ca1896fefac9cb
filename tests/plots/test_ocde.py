"""The plots are written once, so they show an odds estimator's predictions too."""

import numpy as np
import pytest
from scipy.signal import find_peaks

from condens import ocde
from tests.plots.drawn import curves


def test_curves_are_the_predictions(rows):
    fit, row = ocde("rain ~ x", rows[:200]), {"x": [0.8]}
    x, heights = curves(fit.plot(at=[0.9]))[0]
    np.testing.assert_allclose(heights, fit.predict({"x": x}, "quantile", at=[0.9])[0.9], 1e-5)
    ax = fit.plot("density", newdata=row)
    y, heights = curves(ax)[0]
    np.testing.assert_allclose(heights, fit.predict(row, at=y).iloc[0], 1e-5)
    assert ax.figure.axes[1].lines[0].get_ydata() == pytest.approx(fit.predict(row, at=[0])[0][0])


def test_the_circle_has_two_modes_in_the_middle_and_one_at_its_edge():
    rng = np.random.default_rng(7)
    t = rng.uniform(0, 2 * np.pi, 10_000)
    fit = ocde("y ~ x", {"x": 5 * np.cos(t), "y": 5 * np.sin(t) + rng.normal(size=len(t))})
    drawn = curves(fit.plot("density", newdata={"x": [0, 5]}))
    for (y, heights), expected in zip(drawn, [[-5, 5], [0]], strict=True):
        modes = y[find_peaks(heights, prominence=heights.max() / 10)[0]]
        assert list(modes) == pytest.approx(expected, abs=0.75)

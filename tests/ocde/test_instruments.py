"""Given instruments, custom classifiers and the published recipe."""

import pickle

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import signal, stats
from sklearn.ensemble import HistGradientBoostingClassifier as Boosted
from sklearn.neighbors import KNeighborsClassifier

from condens import cadet, cadet_forest, ocde
from condens.errors import InputError
from tests.ocde.problems import TRUTHS, circle, log_density


@pytest.mark.parametrize(
    ("name", "instrument"),
    [
        ("gamma", "lognormal"),
        ("count", "poisson"),
        ("normal", stats.norm(3, 50)),
    ],
)
def test_the_odds_make_up_for_an_instrument_that_ignores_x(name, instrument, train, test):
    fit = ocde(f"{name} ~ x", train, instrument=instrument)
    assert fit.score(test, "log") + log_density(TRUTHS[name](test["x"]), test[name]).mean() < 0.07


def test_a_tree_that_is_right_leaves_nothing_unexplained():
    rng = np.random.default_rng(0)
    x = rng.integers(10, size=360)
    data = {"x": x, "y": rng.normal(3 * (x > 4), 1)}
    fit = ocde("y ~ x", data, instrument=cadet("y ~ x", data))
    assert abs(fit._model.unexplained().mean()) < 0.02
    assert "leaves nothing unexplained" in " ".join(str(fit.summary()).split())


def test_a_wrong_tree_is_measured_and_the_plot_shows_where():
    rng = np.random.default_rng(0)
    x = rng.uniform(size=1200)
    # Above 0.5 there are two modes with the same mean and variance as the one below.
    y = np.where(
        x > 0.5, rng.choice([-0.96, 0.96], 1200) + rng.normal(0, 0.28, 1200), rng.normal(size=1200)
    )
    data = {"other": rng.normal(size=1200), "x": x, "y": y}
    fit = ocde("y ~ other + x", data, instrument=cadet("y ~ x", data))
    bimodal = (stats.norm.pdf(y, 0.96, 0.28) + stats.norm.pdf(y, -0.96, 0.28)) / 2
    truth = np.mean((x > 0.5) * (np.log(bimodal) - stats.norm.logpdf(y)))
    gain = fit._model.unexplained().mean()
    assert truth - 0.08 < gain < truth
    assert f"leaves {gain:.3f} nats a row (standard error" in " ".join(str(fit.summary()).split())
    panel = fit.plot("unexplained", ax=Figure().subplots(1, 2)).axes[0]
    at, heights = panel.containers[0][0].get_data()
    assert (
        panel.get_xlabel() == "x" and heights[at < 0.4].max() < 0.15 < 0.3 < heights[at > 0.6].min()
    )


@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("kind", lambda data: cadet("kind ~ x", data, "categorical")),
        ("count", lambda data: cadet("count ~ offset(x)", data, "poisson", folds="g")),
        ("gamma", lambda data: cadet_forest("gamma ~ log(x)", data, "gamma", n_trees=5)),
    ],
)
def test_other_cadet_models_serve_too(name, make, few, test):
    given = make(few)
    fit = ocde(f"{name} ~ x + noise", few, instrument=given)
    assert fit._model.measure == given._model.measure
    assert fit.score(test, "log") < given.score(test, "log") + 0.05
    assert np.isfinite(fit._model.unexplained()).all()


def test_a_custom_classifier_is_copied_and_learns_the_modes():
    data, mine = (
        circle(2500, 0),
        Boosted(max_iter=30, max_depth=4, learning_rate=0.2),
    )
    fit, test = ocde("y ~ x", data[:1500], classifier=mine), data[1500:]
    assert fit.score(test, "log") + test["truth"].mean() < 0.15
    assert not hasattr(mine, "classes_") and mine.random_state is None
    assert pickle.loads(pickle.dumps(fit)).score(test, "log") == fit.score(test, "log")


def test_a_classifier_without_weights_refuses_them(few):
    with pytest.raises(InputError, match="no sample_weight"):
        ocde("normal ~ x", few, classifier=KNeighborsClassifier(), weights="gamma")


@pytest.mark.parametrize("smooth", [False, True])
def test_the_published_recipe_solves_the_papers_toy_problem(smooth):
    data = circle(6000, 0)
    fit = ocde("y ~ x", data[:3000], method="published", smooth=smooth, support=(-10, 10))
    grid = np.linspace(-11, 11, 881)
    density = fit.predict({"x": [0]}, at=grid).to_numpy()[0]
    truth = (stats.norm.pdf(grid, 5) + stats.norm.pdf(grid, -5)) / 2
    assert np.trapezoid(np.abs(density - truth), grid) < 0.35
    assert (density[np.abs(grid) > 10] == 0).all()
    if smooth:
        assert len(signal.find_peaks(density, prominence=0.02)[0]) == 2
    else:
        assert len(np.unique(density.round(9))) <= 2 * 100


def test_debiasing_helps_where_the_mean_moves_far(train, test):
    train, test = (
        each.assign(y=each["noise"] + 300 * each["x"]) for each in (train[:250], test[:300])
    )
    raw, debiased = (
        ocde("y ~ x", train, method="published", debias=each) for each in (False, True)
    )
    assert debiased.score(test, "crps") < 0.5 * raw.score(test, "crps")

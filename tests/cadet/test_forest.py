import numpy as np
import pandas as pd
import pytest
from scipy import stats

from condens import cadet, cadet_forest
from condens.errors import InputError


def smooth(n, seed):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.random((n, 3)), columns=["x", "z", "noise"])
    truth = stats.norm(3 * np.sin(5 * data["x"]), 0.4 + data["z"])
    return data.assign(y=truth.rvs(random_state=rng)), truth


TRAIN, TEST = smooth(2000, 1)[0], smooth(2000, 2)


@pytest.fixture(scope="module", params=["pooled", "mixture"])
def forest(request):
    return cadet_forest("y ~ .", TRAIN, n_trees=50, combine=request.param)


def test_it_nears_the_true_density_and_out_of_bag_is_honest(forest):
    data, truth = TEST
    loss = forest.score(data)
    assert loss < -truth.logpdf(data["y"]).mean() + 0.08
    assert loss < cadet("y ~ .", TRAIN).score(data)
    assert forest.score(TRAIN) + 0.1 < forest.score() == pytest.approx(loss, abs=0.06)


def test_threads_change_nothing_and_the_seed_does(forest):
    expected = forest.predict(TEST[0], "mean")
    assert forest.update(n_jobs=2).predict(TEST[0], "mean").equals(expected)
    assert not forest.update(seed=1).predict(TEST[0], "mean").equals(expected)


def test_predictions_are_those_of_each_tree_s_own_rows(forest):
    model, row, y = forest._model, TEST[0][:1], TRAIN["y"].to_numpy()
    x, new = TRAIN.to_numpy()[:, :3].copy(), row.to_numpy()[:, :3].copy()
    bags = np.unpackbits(model.ensemble.in_bag, axis=1, count=len(TRAIN)).astype(bool)
    leaves = [
        y[bag & (t.route(x) == t.route(new))]
        for t, bag in zip(model.ensemble.trees, bags, strict=True)
    ]
    moments = np.array([[each.mean(), np.mean(each**2)] for each in leaves])
    if model.options.combine == "pooled":
        moments = [moments.mean(axis=0)]
    at = np.array([-1, 0.5, 2])
    expected = np.mean([stats.norm.pdf(at, m, np.sqrt(square - m**2)) for m, square in moments], 0)
    assert forest.predict(row, at=at).iloc[0].tolist() == pytest.approx(expected)
    assert np.isfinite(forest.predict(TEST[0][:3], "log_density", at=[1e4])).all(axis=None)


def test_pooling_takes_the_extremes_of_the_leaves():
    fit = cadet_forest("y ~ .", TRAIN, "uniform", n_trees=5)
    assert fit.predict(TEST[0], "parameters").isin(TRAIN["y"].tolist()).all(axis=None)


def test_a_mixture_has_no_parameters():
    with pytest.raises(InputError, match='combine="pooled"'):
        cadet_forest("y ~ .", TRAIN, n_trees=2, combine="mixture").predict(type="parameters")


@pytest.mark.parametrize("combine", ["pooled", "mixture"])
def test_exposure_scales_the_mean(combine):
    data = TRAIN.assign(n=np.random.default_rng(3).poisson(TRAIN["x"] ** 4 * TRAIN["z"]))
    fit = cadet_forest("n ~ x + offset(log(z))", data, "poisson", n_trees=10, combine=combine)
    doubled = fit.predict(data.assign(z=2 * data["z"]), "mean")
    assert doubled.to_numpy() == pytest.approx(2 * fit.predict(data, "mean").to_numpy())
    assert np.isfinite(fit.score())


def test_one_tree_still_predicts_every_row_out_of_bag():
    fit = cadet_forest("y ~ .", TRAIN, n_trees=1)
    means = fit.predict(type="mean", out_of_sample=True)
    assert np.isclose(means, TRAIN["y"].mean()).mean() == pytest.approx(0.632, abs=0.001)


@pytest.mark.parametrize("weight", [1, 100])
@pytest.mark.filterwarnings("ignore:The weights are whole numbers")
def test_by_default_weak_signal_gets_large_leaves(weight):
    rng = np.random.default_rng(4)
    train, test = (d.assign(n=rng.poisson(0.1 * np.exp(d["x"]))) for d in (TRAIN, TEST[0]))
    fit = cadet_forest("n ~ x + z", train, "poisson", n_trees=30, weights=np.full(2000, weight))
    assert fit.score(test) < cadet("n ~ 1", train, "poisson").score(test) + 0.005
    assert fit.score(test) < fit.update(min_leaf=5).score(test) - 0.03

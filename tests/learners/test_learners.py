"""Each learner by itself, against scikit-learn, scipy or brute force."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import special, stats
from sklearn import gaussian_process as sklearn_process
from sklearn import linear_model
from sklearn.neighbors import NearestNeighbors

from condens.learners import class_stacking, gaussian_process, neighbours
from condens.learners.gaussian_process import GaussianProcess, tuned_kernels
from condens.learners.kernel import Kernel, matern, trend_terms
from condens.learners.network_training import NetworkSettings, fit_regression_network
from condens.learners.ridge import PENALTIES, Ridge, design_matrix
from condens.learners.selection import select_regressions
from condens.learners.uncertainty import Uncertainty


@pytest.fixture
def kernel(inputs, rng):
    sheared = Kernel.prior(np.array([3.0, 2.0, 1.0]), len(inputs)).sheared()
    return replace(sheared, shear=rng.normal(size=9))


def test_the_ridge_is_scikit_learn_s(inputs, target, task):
    curved = np.array([0, 2])
    fit, design = Ridge.fit(inputs.x, target, task, curved), design_matrix(inputs.x, curved)
    expected = linear_model.RidgeCV(PENALTIES).fit(design, target, task.weights)
    np.testing.assert_allclose(fit.learner.predict(inputs.x), expected.predict(design))
    without_first = linear_model.Ridge(expected.alpha_).fit(
        design[1:], target[1:], task.weights[1:]
    )
    assert fit.held_out[0] == pytest.approx(without_first.predict(design[:1])[0])


def test_the_matern_kernel_is_scikit_learn_s(inputs):
    expected = sklearn_process.kernels.Matern(nu=2.5)(inputs.x[:7], inputs.x)
    np.testing.assert_allclose(matern(inputs.x[:7], inputs.x), expected, atol=1e-7)


def test_the_marginal_likelihood_is_a_normal_density(kernel, inputs, target, task):
    n = len(target)
    covariance = kernel.covariance(inputs, inputs) + np.diag(kernel.noise / task.weights)
    variance = target @ np.linalg.solve(covariance, target) / n
    log_density = stats.multivariate_normal(cov=variance * covariance).logpdf(target)
    loss, _ = kernel.marginal_loss(inputs, trend_terms(inputs), target, task.weights)
    assert loss == pytest.approx(-log_density - n * (1 + np.log(2 * np.pi)) / 2)


def posterior(kernel, train, z, weights, new):
    """The textbook mean and variance of a Gaussian process."""
    covariance = kernel.covariance(train, train) + np.diag(kernel.noise / weights)
    cross = kernel.covariance(new, train)
    solved = np.linalg.solve(covariance, cross.T).T
    return solved @ z, np.diag(kernel.covariance(new, new) - solved @ cross.T)


@pytest.mark.parametrize("sparse", [False, True])
def test_the_process_gives_the_posterior_mean(sparse, kernel, inputs, target, task, monkeypatch):
    """With every row as a centre, the sparse approximation is exact."""
    kernels = [kernel] * len(task.folds)
    if sparse:
        monkeypatch.setattr(gaussian_process, "MOST_EXACT_ROWS", 10)
        kernels = [kernel]
    fit, mean = GaussianProcess.fit(inputs, target, task, kernels), task.mean(target)
    new = replace(inputs, x=1.5 * inputs.x[::-1])
    expected, _ = posterior(kernel, inputs, target - mean, task.weights, new)
    np.testing.assert_allclose(fit.learner.predict(new), mean + expected, atol=1e-4)
    others, first = slice(1, None), inputs.take([0])
    left_out, _ = posterior(
        kernel, inputs.take(others), target[others] - mean, task.weights[others], first
    )
    assert fit.held_out[0] == pytest.approx(mean + left_out[0], abs=1e-4)


def test_the_uncertainty_is_the_posterior_variance(kernel, inputs, target, task):
    fit, new = Uncertainty.fit([kernel], inputs, task), replace(inputs, x=2 * inputs.x)
    noise = fit.learner.noise
    _, variance = posterior(kernel, inputs, target, task.weights, new)
    np.testing.assert_allclose(np.exp(2 * fit.learner.predict(new)), 1 + variance / noise)
    _, left_out = posterior(
        kernel, inputs.take(slice(1, None)), target[1:], task.weights[1:], inputs.take([0])
    )
    assert np.exp(2 * fit.held_out[0]) == pytest.approx(1 + left_out[0] / noise)


def test_tuning_finds_the_input_that_matters(inputs, task, rng):
    target = np.sin(2 * inputs.x[:, 0]) + rng.normal(0, 0.1, len(inputs))
    for kernel in tuned_kernels(inputs, target, task, Kernel.prior(np.ones(3), 60), may_shear=True):
        assert kernel.scales[0] > 3 * kernel.scales[1:].max()


def test_a_network_learns_a_curve_and_holds_each_fold_out(inputs, task):
    x, settings = inputs.x[:, :1], NetworkSettings(hidden=(16, 16))
    fit = fit_regression_network(x, np.sin(x[:, 0]), task, np.ones(1), settings)
    assert np.abs(fit.held_out - np.sin(x[:, 0])).mean() < 0.1
    # The network of a fold cannot know noise that it never saw.
    noise = np.random.default_rng(1).normal(size=len(x))
    of_noise = fit_regression_network(inputs.x, noise, task, np.ones(3), settings)
    assert np.mean((of_noise.held_out - noise) ** 2) > 0.8 * noise.var()


def test_the_neighbours_are_scikit_learn_s(inputs, target, task, monkeypatch):
    monkeypatch.setattr(neighbours, "SEARCH_SLACK", 0)
    relevance = np.array([0.5, 1.0, 0.2])
    fit, found = neighbours.Neighbours.fit(
        inputs.x, target, task, relevance, np.arange(len(target))
    )
    search = NearestNeighbors(n_neighbors=neighbours.NEIGHBOURS).fit(inputs.x * relevance)
    distances, positions = search.kneighbors()
    np.testing.assert_array_equal(found.z, target[positions])
    np.testing.assert_allclose(found.distances * fit.unit, distances)


def test_stacked_classifiers_are_a_logistic_regression(inputs, task, rng, monkeypatch):
    for name in ("WEIGHT_PENALTY", "SPLINE_PENALTY", "PRIOR_COUNT"):
        monkeypatch.setattr(class_stacking, name, 0)
    x = inputs.x
    labels = 1 * (rng.random(len(x)) < special.expit(x[:, 0] - x[:, 1]))
    log_odds = np.column_stack([np.zeros(len(x)), x[:, 0]])[None]
    stack = class_stacking.stack_classifiers(log_odds, x[:, 1:], labels, task)
    expected = linear_model.LogisticRegression(C=1e12, tol=1e-9).fit(x, labels, task.weights)
    found = np.exp(stack.log_probabilities(log_odds, x[:, 1:]))
    np.testing.assert_allclose(found, expected.predict_proba(x), atol=1e-3)


def test_balanced_probabilities_have_the_observed_totals(task, rng):
    labels, probabilities = rng.choice(3, len(task), p=[0.6, 0.3, 0.1]), rng.dirichlet([2] * 3, 60)
    shifts = class_stacking.balancing_shifts(probabilities, labels, task)
    totals = task.weights @ special.softmax(np.log(probabilities) + shifts, axis=1)
    np.testing.assert_allclose(totals, np.bincount(labels, task.weights), atol=0.25)


def test_a_regression_with_steps_is_kept_only_if_it_pays_their_price(target, task, rng):
    rough, exact = target + rng.normal(0, [[0.3], [0.03]], (2, len(target)))
    predictions = np.column_stack([rough, exact, -target])
    has_steps = np.array([False, True, False])
    assert select_regressions(predictions, has_steps, target, task).kept[1]
    smooth = select_regressions(
        predictions[:, :2], has_steps[:2], target, replace(task, price_of_steps=np.inf)
    )
    assert smooth.kept.tolist() == [True, False]

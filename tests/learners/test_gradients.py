"""Every derivative that a learner is trained by, against finite differences."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from condens.learners import network_training
from condens.learners.kernel import Kernel, trend_terms
from condens.learners.losses import CrossEntropy, SquaredError
from condens.models.ocde.instrument import stacking
from condens.models.ocde.instrument.location import BasePredictions
from condens.models.ocde.odds import mixture_density
from condens.models.ocde.odds.pit_grid import PitIntervals

STEP = 1e-6


def assert_gradient(loss_and_gradient, point):
    steps = STEP * np.eye(len(point))
    rises = [loss_and_gradient(point + h)[0] - loss_and_gradient(point - h)[0] for h in steps]
    gradient = loss_and_gradient(point)[1]
    assert np.abs(gradient).max() > 0.01
    np.testing.assert_allclose(gradient, np.array(rises) / (2 * STEP), rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize("sheared", [False, True])
def test_the_kernel_s_marginal_likelihood(sheared, inputs, target, task, rng):
    kernel = Kernel.prior(np.ones(3), len(inputs))
    kernel = kernel.sheared() if sheared else kernel

    def loss(parameters):
        moved = kernel.with_parameters(parameters)
        return moved.marginal_loss(inputs, trend_terms(inputs), target, task.weights)

    assert_gradient(loss, kernel.parameters + rng.normal(0, 0.3, len(kernel.parameters)))


def network_losses(rows, rng):
    entry, lower, upper = np.sort(rng.uniform(0.02, 0.98, (3, rows)), axis=0)
    pits = PitIntervals(lower, np.where(rng.random(rows) < 0.3, 1, upper), entry)
    start = mixture_density._as_outputs(mixture_density.NEUTRAL_START)
    censored = mixture_density._CensoredMixtureLoss.of
    return {
        "squared": SquaredError(rng.normal(size=rows)),
        "classes": CrossEntropy(rng.integers(3, size=rows), np.log([0.2, 0.3, 0.5])),
        "mixture": mixture_density._MixtureLoss(rng.normal(size=(rows, 4)), start),
        "censored": censored(replace(pits, entry=np.zeros(rows)), start),
        "truncated": censored(pits, start),
    }


@pytest.mark.parametrize("name", ["squared", "classes", "mixture", "censored", "truncated"])
def test_a_network_under_each_loss(name, inputs, rng):
    loss = network_losses(len(inputs), rng)[name]
    sizes, rows = [3, 4, 3, loss.outputs], np.arange(len(inputs)).reshape(2, -1)

    def total(parameters):
        layers = network_training._Layers(parameters, sizes)
        adam = network_training._Adam(layers, network_training.NetworkSettings(hidden=(4, 3)))
        forward_pass = layers.forward(inputs.x[rows])
        losses, derivative = loss(forward_pass.output, rows)
        adam.backpropagate(forward_pass, derivative)
        return losses.sum(), adam.gradient.flat

    assert_gradient(total, rng.normal(0, 0.4, 2 * network_training._parameter_count(sizes)))


@pytest.fixture
def cells(target):
    """Exact values, narrow cells and open ones."""
    below, above = np.resize([[0, 0], [0.2, 0.2], [stacking.FAR, 0]], (len(target), 2)).T
    return stacking.TransformedCells(target - below, target + above, least_scale=0.01)


def test_the_stacking_s_likelihood(cells, inputs, task, rng):
    base = BasePredictions(inputs.x[:, :2], uncertainty=rng.random(len(inputs)))
    likelihood = stacking._StackingLikelihood(base, inputs.x[:, 1:], cells, task)
    assert_gradient(likelihood.loss_and_gradient, rng.normal(0, 0.3, 6))


def test_the_stacking_s_loss_is_scipy_s(cells, rng):
    centre, scale = rng.normal(size=len(cells.low)), rng.uniform(0.5, 2, len(cells.low))
    law = stats.logistic(centre, scale)
    probability = law.cdf(cells.high) - law.cdf(cells.low)
    expected = np.where(cells.low == cells.high, law.pdf(cells.low), probability)
    np.testing.assert_allclose(stacking.logistic_loss(cells, centre, scale)[0], -np.log(expected))

import numpy as np
import pytest

from condens.learners.inputs import EncodedPredictor, Inputs
from condens.learners.task import Task
from condens.learners.work import Work
from condens.resampling import Resampling, Sampling

ROWS = 60


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def task(rng):
    return Task.of(Resampling(rng.uniform(0.5, 2, ROWS), Sampling()), Work(seed=0))


@pytest.fixture
def inputs(rng):
    a, b, c = rng.normal(size=(3, ROWS))
    skewed = EncodedPredictor([b], raw=[np.exp(b) / 2])
    return Inputs.of([EncodedPredictor([a]), skewed, EncodedPredictor([c])], ROWS)


@pytest.fixture
def target(inputs, rng):
    a, b, _ = inputs.x.T
    return np.sin(2 * a) + a * b / 2 + rng.normal(0, 0.3, ROWS)

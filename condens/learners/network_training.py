"""Training one network without each fold, all side by side and in float32."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from condens.arrays import Array, Matrix, Vector
from condens.learners.losses import NetworkLoss, SquaredError
from condens.learners.network import ForwardPass, Network, forward
from condens.learners.task import CrossFit, Task

BATCH_ROWS = 128
# Hidden weights start with this variance over their fan-in, and the first biases with this sd.
INITIAL_VARIANCE = 1.5
INITIAL_BIAS_SD = 0.5
# The learning rate holds for the first half of the steps, and then falls to this fraction.
LEARNING_RATE = 0.01
FINAL_RATE_FRACTION = 0.02
# Adam's 1 - beta1, 1 - beta2 and epsilon.
MEAN_RATE = 0.1
SQUARE_RATE = 0.01
EPSILON = 1e-7
# At step t the running average moves by AVERAGE_START / (t + AVERAGE_START), or by the least rate.
AVERAGE_START = 8
LEAST_AVERAGE_RATE = 0.01
# The held-out loss is checked every so many epochs, within these limits in steps, on at most so
# many rows of each fold. Training stops after PATIENCE checks without progress.
EPOCHS_A_CHECK = 2
STEPS_A_CHECK_LIMITS = (10, 100)
MOST_VALIDATION_ROWS = 2500
PATIENCE = 4


@dataclass(frozen=True)
class NetworkSettings:
    """The hidden layers' widths, and how to train them.

    Training ends after `most_steps`, or once the held-out loss stops falling by `tolerance` of
    itself.
    """

    hidden: tuple[int, ...]
    weight_decay: float = 0.02
    most_steps: int = 2000
    tolerance: float = 0.003


def fit_network(
    x: Matrix, loss: NetworkLoss, task: Task, relevance: Vector, settings: NetworkSettings
) -> CrossFit[Network]:
    """`relevance` scales the inputs, so that those that matter are learned from first."""
    trained = _train((x * relevance).astype(np.float32), loss, task, relevance, settings)
    first, *later = trained.weights
    network = Network((first * relevance[:, None], *later), tuple(trained.biases))
    held_out = np.empty((len(x), loss.outputs))
    for fold, outputs in zip(task.folds, network.outputs(x), strict=True):
        held_out[fold.test] = outputs[fold.test]
    return CrossFit(network, held_out)


def fit_regression_network(
    x: Matrix, target: Vector, task: Task, relevance: Vector, settings: NetworkSettings
) -> CrossFit[Network]:
    """`fit_network` by least squares, with the held-out predictions as a vector."""
    fit = fit_network(x, SquaredError(target.astype(np.float32)), task, relevance, settings)
    return CrossFit(fit.learner, fit.held_out[:, 0])


class _Layers:
    """One vector of every network's parameters, with views of it as weights and biases."""

    def __init__(self, flat: Vector, sizes: list[int]) -> None:
        self.flat = flat
        self.sizes = sizes
        self.weights: list[Array] = []
        self.biases: list[Array] = []
        by_network = flat.reshape(-1, _parameter_count(sizes))
        start = 0
        for fan_in, fan_out in pairwise(sizes):
            stop = start + (fan_in + 1) * fan_out
            layer = by_network[:, start:stop].reshape(-1, fan_in + 1, fan_out)
            self.weights.append(layer[:, :-1])
            self.biases.append(layer[:, -1:])
            start = stop

    def forward(self, x: Array) -> ForwardPass:
        return forward(self.weights, self.biases, x)


def _parameter_count(sizes: list[int]) -> int:
    return sum((fan_in + 1) * fan_out for fan_in, fan_out in pairwise(sizes))


class _Adam:
    """Adam with weight decay. It updates `current` in place, and keeps its running `average`."""

    def __init__(self, start: _Layers, settings: NetworkSettings) -> None:
        self.settings = settings
        self.current = start
        self.average = _Layers(start.flat.copy(), start.sizes)
        self.gradient = _Layers(np.zeros_like(start.flat), start.sizes)
        self.mean = np.zeros_like(start.flat)
        self.square = np.zeros_like(start.flat)

    def backpropagate(self, forward_pass: ForwardPass, error: Array) -> None:
        """Set `gradient` from the loss's derivative in the outputs."""
        for k in reversed(range(len(self.current.weights))):
            np.matmul(forward_pass.inputs[k].swapaxes(1, 2), error, out=self.gradient.weights[k])
            self.gradient.biases[k][:, 0] = np.ones(error.shape[1], np.float32) @ error
            if k > 0:
                back = np.ascontiguousarray(self.current.weights[k].swapaxes(1, 2))
                # matmul has no fast path for an outer product.
                error = error * back if back.shape[1] == 1 else error @ back
                # The derivative of squareplus is its value over its root.
                error *= forward_pass.inputs[k]
                error /= forward_pass.roots[k - 1]

    def update(self, step: int) -> None:
        gradient = self.gradient.flat
        parameters = self.current.flat
        self.mean += MEAN_RATE * (gradient - self.mean)
        self.square += max(SQUARE_RATE, 1 / step) * (gradient * gradient - self.square)
        remaining = 1 - step / self.settings.most_steps
        rate = LEARNING_RATE * min(1, 2 * remaining + FINAL_RATE_FRACTION)
        direction = self.mean / (np.sqrt(self.square) + EPSILON)
        parameters -= rate * (direction + self.settings.weight_decay * parameters)
        average_rate = max(LEAST_AVERAGE_RATE, AVERAGE_START / (step + AVERAGE_START))
        self.average.flat += average_rate * (parameters - self.average.flat)


def _train(
    x: Matrix, loss: NetworkLoss, task: Task, relevance: Vector, settings: NetworkSettings
) -> _Layers:
    """The running average of the parameters, as it was when the held-out loss was least."""
    rng = task.work.rng("network", loss.outputs)
    resampling = replace(task.resampling, weights=task.weights.astype(np.float32))
    train = _shuffled_table([fold.train for fold in task.folds], rng)
    validation = _shuffled_table([fold.test for fold in task.folds], rng)[:, :MOST_VALIDATION_ROWS]
    sizes = [x.shape[1], *settings.hidden, loss.outputs]
    adam = _Adam(_initial_layers(sizes, len(task.folds), relevance, rng), settings)

    def held_out_loss() -> float:
        losses, _ = loss(adam.average.forward(x[validation]).output, validation)
        return resampling.take(validation.ravel()).mean(losses.ravel())

    epoch_rows = train.shape[1]
    batch = min(BATCH_ROWS, epoch_rows)
    steps_a_check = int(np.clip(epoch_rows // batch * EPOCHS_A_CHECK, *STEPS_A_CHECK_LIMITS))
    best = adam.average.flat.copy()
    least_loss = loss_to_beat = held_out_loss()
    last_progress = 0
    for step in range(1, settings.most_steps + 1):
        rows = train[:, ((step - 1) * batch + np.arange(batch)) % epoch_rows]
        forward_pass = adam.current.forward(x[rows])
        _, derivative = loss(forward_pass.output, rows)
        error = derivative * (resampling.weights[rows, None] / batch)
        adam.backpropagate(forward_pass, error.astype(np.float32, copy=False))
        adam.update(step)
        if step % steps_a_check != 0:
            continue

        latest = held_out_loss()
        if latest < least_loss:
            best = adam.average.flat.copy()
            least_loss = latest
        if latest < loss_to_beat:
            loss_to_beat = latest - settings.tolerance * abs(latest)
            last_progress = step
        elif step - last_progress >= PATIENCE * steps_a_check:
            break
        train = rng.permuted(train, axis=1)
    return _Layers(best.astype(float), sizes)


def _shuffled_table(groups: list[Vector], rng: np.random.Generator) -> Matrix:
    """Each group of positions as a row, in random order. A short one starts again to fill it."""
    longest = max(len(group) for group in groups)
    return np.array([np.resize(rng.permutation(group), longest) for group in groups])


def _initial_layers(
    sizes: list[int], networks: int, relevance: Vector, rng: np.random.Generator
) -> _Layers:
    """Random hidden layers under an output layer of 0. An input counts by its squared relevance."""
    layers = _Layers(np.zeros(networks * _parameter_count(sizes), np.float32), sizes)
    fan_ins = [(relevance**2).sum(), *sizes[1:-2]]
    for weight, fan_in in zip(layers.weights[:-1], fan_ins, strict=True):
        weight[:] = rng.normal(0, np.sqrt(INITIAL_VARIANCE / fan_in), weight.shape)
    layers.biases[0][:] = rng.normal(0, INITIAL_BIAS_SD, layers.biases[0].shape)
    return layers

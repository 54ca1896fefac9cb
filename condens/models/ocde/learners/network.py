"""Small neural networks in NumPy, one without each fold, trained side by side."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Protocol

import numpy as np

from condens.arrays import Array, Matrix, Vector
from condens.models.ocde.learners.task import Task
from condens.state import stored

CHECKED_ROWS = 2500
PATIENCE = 4
ROWS_AT_ONCE = 2048


class Loss(Protocol):
    @property
    def outputs(self) -> int: ...

    def __call__(self, output: Array, rows: Array) -> tuple[Array, Array]:
        """Each row's loss, and its derivative in the outputs, which are the last axis."""


@dataclass(frozen=True)
class Squares:
    target: Vector
    outputs: int = 1

    def __call__(self, output: Array, rows: Array) -> tuple[Array, Array]:
        error = output - self.target[rows, None]
        return error[..., 0] ** 2 / 2, error


@dataclass(frozen=True)
class Choice:
    """The cross-entropy of `labels` under the softmax of the outputs plus `log_shares`."""

    labels: Vector
    log_shares: Vector

    @property
    def outputs(self) -> int:
        return len(self.log_shares)

    def __call__(self, output: Array, rows: Array) -> tuple[Array, Array]:
        odds = np.exp(np.clip(output + self.log_shares, -30, 30))
        chances = odds / odds.sum(-1, keepdims=True)
        chosen = self.labels[rows, None] == np.arange(self.outputs)
        return -np.log((chances * chosen).sum(-1)), chances - chosen


@stored("ocde.network")
class Network:
    """Layers whose arrays have one network along the first axis. The output is their average."""

    weights: tuple[Array, ...]
    biases: tuple[Array, ...]

    @classmethod
    def learn(
        cls,
        x: Matrix,
        loss: Loss,
        task: Task,
        relevance: Vector,
        *,
        hidden: Sequence[int] = (48, 32),
        rate: float = 0.01,
        decay: float = 0.02,
        steps: int = 2000,
        batch: int = 128,
        tolerance: float = 0.003,
    ) -> tuple[Network, Matrix]:
        """Also return each row's outputs from the network that did not see it.

        `relevance` scales the inputs, so that those that matter are learned from first. Training
        ends once the held-out loss stops falling by `tolerance` of itself.
        """
        rng, folds = task.work.rng("network", loss.outputs), np.unique(task.folds)
        scaled, weights = (x * relevance).astype(np.float32), task.weights.astype(np.float32)
        train, check = (
            _padded([rng.permutation(np.flatnonzero((task.folds == k) == held)) for k in folds])
            for held in (False, True)
        )
        check, batch = check[:, :CHECKED_ROWS], min(batch, train.shape[1])
        sizes = [x.shape[1], *hidden, loss.outputs]
        flat, gradient, mean, square, average = np.zeros((5, len(folds) * _count(sizes)), "f4")
        live, slopes, smooth = (_unpack(each, sizes) for each in (flat, gradient, average))
        for layer, fan_in in zip(live.weights[:-1], [(relevance**2).sum(), *hidden], strict=False):
            layer[:] = rng.normal(0, np.sqrt(1.5 / fan_in), layer.shape)
        live.biases[0][:] = rng.normal(0, 0.5, live.biases[0].shape)

        def checked() -> float:
            values = loss(smooth._forward(scaled[check])[-1], check)[0]
            return float(np.average(values, weights=weights[check]))

        average[:] = flat
        best, least, best_step = average.copy(), checked(), 0
        to_beat = least
        interval = int(np.clip(train.shape[1] // batch * 2, 10, 100))
        for step in range(1, steps + 1):
            rows = train[:, ((step - 1) * batch + np.arange(batch)) % train.shape[1]]
            layers = live._forward(scaled[rows])
            error = loss(layers[-1], rows)[1] * (weights[rows, None] / batch)
            live._backward(layers, error.astype(np.float32, copy=False), slopes)
            # Adam with weight decay. The running average of the weights is what is kept.
            mean += 0.1 * (gradient - mean)
            square += max(0.01, 1 / step) * (gradient * gradient - square)
            pace = rate * min(1, 2 * (1 - step / steps) + 0.02)
            flat -= pace * (mean / (np.sqrt(square) + 1e-7) + decay * flat)
            average += max(0.01, 8 / (step + 8)) * (flat - average)
            if step % interval == 0:
                if (now := checked()) < least:
                    best, least = average.copy(), now
                if now < to_beat:
                    to_beat, best_step = now - tolerance * abs(now), step
                elif step - best_step >= PATIENCE * interval:
                    break
                train = rng.permuted(train, axis=1)

        found = _unpack(best.astype(float), sizes)
        network = cls((found.weights[0] * relevance[:, None], *found.weights[1:]), found.biases)
        return network, network.outputs(x)[np.searchsorted(folds, task.folds), np.arange(len(x))]

    def unscaled(self, mean: Vector, sd: Vector) -> Network:
        """The network of x that equals this one of ``(x - mean) / sd``."""
        first = self.weights[0] / sd[:, None]
        bias = self.biases[0] - (mean @ first)[:, None]
        return Network((first, *self.weights[1:]), (bias, *self.biases[1:]))

    def predict(self, x: Matrix) -> Matrix:
        return self.outputs(x).mean(axis=0)

    def outputs(self, x: Matrix) -> Array:
        starts = range(0, max(len(x), 1), ROWS_AT_ONCE)
        return np.concatenate([self._forward(x[i : i + ROWS_AT_ONCE])[-1] for i in starts], axis=1)

    def _forward(self, x: Array) -> list[Array]:
        """The input, then each hidden layer's slope and value, then the output."""
        layers = [x]
        for weight, bias in zip(self.weights[:-1], self.biases, strict=False):
            # Squareplus: as smooth as softplus, with no exponential.
            total = layers[-1] @ weight
            total += bias
            root = total * total
            root += 0.25
            np.sqrt(root, out=root)
            total += root
            total *= 0.5
            layers += [root, total]
        return [*layers, layers[-1] @ self.weights[-1] + self.biases[-1]]

    def _backward(self, layers: list[Array], error: Array, into: Network) -> None:
        for k in reversed(range(len(self.weights))):
            np.matmul(layers[2 * k].swapaxes(1, 2), error, out=into.weights[k])
            into.biases[k][:, 0] = np.ones(error.shape[1], np.float32) @ error
            if k:
                back = np.ascontiguousarray(self.weights[k].swapaxes(1, 2))
                # matmul has no fast path for an outer product.
                error = error * back if back.shape[1] == 1 else error @ back
                error *= layers[2 * k]
                error /= layers[2 * k - 1]


def _padded(groups: list[Vector]) -> Matrix:
    return np.array([np.resize(group, max(map(len, groups))) for group in groups])


def _count(sizes: list[int]) -> int:
    return sum((a + 1) * b for a, b in pairwise(sizes))


def _unpack(flat: Vector, sizes: list[int]) -> Network:
    """View one vector of parameters as layers, so that the optimiser can treat it whole."""
    table, start, layers = flat.reshape(-1, _count(sizes)), 0, []
    for a, b in pairwise(sizes):
        layers.append(table[:, start : start + (a + 1) * b].reshape(-1, a + 1, b))
        start += (a + 1) * b
    return Network(tuple(each[:, :-1] for each in layers), tuple(each[:, -1:] for each in layers))

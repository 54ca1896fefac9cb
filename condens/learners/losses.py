"""The losses that a network can be trained on."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from condens.arrays import Array, Vector

# Logits are clipped to this size, so that their exponentials fit in float32.
LARGEST_LOGIT = 30


class NetworkLoss(Protocol):
    @property
    def outputs(self) -> int:
        """How many outputs the network needs."""

    def __call__(self, output: Array, rows: Array) -> tuple[Array, Array]:
        """Each row's loss, and its derivative in the outputs, which are the last axis."""


@dataclass(frozen=True)
class SquaredError:
    """Half the squared difference between the output and the target."""

    target: Vector
    outputs: int = 1

    def __call__(self, output: Array, rows: Array) -> tuple[Array, Array]:
        error = output - self.target[rows, None]
        return error[..., 0] ** 2 / 2, error


@dataclass(frozen=True)
class CrossEntropy:
    """The log loss of `labels` under the softmax of the outputs plus `log_proportions`."""

    labels: Vector
    log_proportions: Vector

    @property
    def outputs(self) -> int:
        return len(self.log_proportions)

    def __call__(self, output: Array, rows: Array) -> tuple[Array, Array]:
        odds = np.exp(np.clip(output + self.log_proportions, -LARGEST_LOGIT, LARGEST_LOGIT))
        probabilities = odds / odds.sum(-1, keepdims=True)
        one_hot = (self.labels[rows, None] == np.arange(self.outputs)).astype(odds.dtype)
        return -np.log((probabilities * one_hot).sum(-1)), probabilities - one_hot

"""An ensemble of small neural networks in NumPy, evaluated side by side."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar, NamedTuple

import numpy as np

from condens.arrays import Array, Matrix, Vector, blocks
from condens.state import stored

# The activation is squareplus, (t + sqrt(t**2 + b)) / 2: as smooth as softplus, with no
# exponential. This is b.
SQUAREPLUS_SMOOTHING = 0.25
ROWS_AT_ONCE = 2048


@stored("network")
class Network:
    """Layers whose arrays have one network along the first axis. The output is their average."""

    weights: tuple[Array, ...]
    biases: tuple[Array, ...]

    label: ClassVar[str] = "network"

    def unscaled(self, mean: Vector, sd: Vector) -> Network:
        """The network of x that equals this one of ``(x - mean) / sd``."""
        first = self.weights[0] / sd[:, None]
        bias = self.biases[0] - (mean @ first)[:, None]
        return Network((first, *self.weights[1:]), (bias, *self.biases[1:]))

    def predict(self, x: Matrix) -> Matrix:
        """Rows by outputs."""
        return self.outputs(x).mean(axis=0)

    def outputs(self, x: Matrix) -> Array:
        """Networks by rows by outputs."""
        # With no rows, one empty block still gives the result its shape.
        runs = blocks(max(len(x), 1), ROWS_AT_ONCE)
        parts = [forward(self.weights, self.biases, x[rows]).output for rows in runs]
        return np.concatenate(parts, axis=1)


class ForwardPass(NamedTuple):
    """Each layer's input, each hidden layer's ``sqrt(t**2 + b)``, and the last layer's output."""

    inputs: list[Array]
    roots: list[Array]
    output: Array


def forward(weights: Sequence[Array], biases: Sequence[Array], x: Array) -> ForwardPass:
    inputs = [x]
    roots = []
    for weight, bias in zip(weights[:-1], biases[:-1], strict=True):
        # In place, since this is the inner loop of training.
        total = inputs[-1] @ weight
        total += bias
        root = total * total
        root += SQUAREPLUS_SMOOTHING
        np.sqrt(root, out=root)
        total += root
        total *= 0.5
        inputs.append(total)
        roots.append(root)
    return ForwardPass(inputs, roots, inputs[-1] @ weights[-1] + biases[-1])

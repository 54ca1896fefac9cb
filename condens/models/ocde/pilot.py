"""The choice of the response's scale, by a quick regression on a sample of the rows."""

from collections.abc import Callable
from functools import partial

import numpy as np

from condens.arrays import Matrix, Vector
from condens.distributions.monotone import Monotone
from condens.distributions.tails import between
from condens.distributions.warped import Warped
from condens.models.ocde.instrument import open_cells
from condens.models.ocde.learners.process import Kernel
from condens.models.ocde.learners.ridge import bends
from condens.models.ocde.learners.task import Task
from condens.models.ocde.location import ROWS_FOR_CURVES
from condens.models.ocde.mixtures import fit_normals
from condens.models.ocde.reading import Reading
from condens.models.ocde.transform import Candidate, candidates, middles

TUNING_ROWS, ROWS = 300, 1000
# A simpler scale is kept unless another gains this many nats in all, for each parameter.
PRICE = 2.0


def choose_transform(x: Matrix, y: Vector, reading: Reading, task: Task) -> Candidate:
    """The pilot is tuned on the most normal scale, and once more if it then prefers another."""
    offered = candidates(y, reading, task, conditional=x.shape[1] > 0)
    rows = task.sample(ROWS, "pilot")
    x, y, part = x[rows], y[rows], task.take(rows)
    if not x.shape[1] or len(y) < ROWS_FOR_CURVES:
        return _best(offered, y, reading, part, partial(_line_errors, x))
    few = slice(TUNING_ROWS)
    kernel = prior = Kernel.guess(np.full(x.shape[1], 1 / x.shape[1]))
    chosen = max(offered, key=lambda each: each.map.log_slope(y).mean())
    for _ in range(2):
        kernel = kernel.tuned(x[few], middles(chosen.map, reading, y[few]), prior)
        best = _best(offered, y, reading, part, partial(kernel.left_out_errors, x))
        if best is chosen:
            break
        chosen = best
    return chosen


def _line_errors(x: Matrix, targets: Matrix) -> Matrix:
    """The errors left out of a lightly penalised linear regression."""
    x = np.column_stack([np.full(len(x), 1e3), x])
    hat = x @ np.linalg.solve(x.T @ x + np.eye(x.shape[1]) / 2, x.T)
    return (targets - hat @ targets) / (1 - np.diag(hat))[:, None]


def _best(
    offered: list[Candidate],
    y: Vector,
    reading: Reading,
    task: Task,
    errors_of: Callable[[Matrix], Matrix],
) -> Candidate:
    """Pick by the likelihood of a pilot regression, whose left-out errors `errors_of` gives."""
    targets = np.column_stack([middles(each.map, reading, y) for each in offered])
    costs = [
        task.weights @ _losses(each.map, y, reading, z, errors, task)
        + PRICE * each.parameters
        + len(y) * each.price_a_row
        for each, z, errors in zip(offered, targets.T, errors_of(targets).T, strict=True)
    ]
    return offered[int(np.argmin(costs))]


def _losses(
    transform: Monotone, y: Vector, reading: Reading, z: Vector, errors: Vector, task: Task
) -> Vector:
    """Minus the log-likelihood of errors of any shape, whose scale may follow the fitted value."""
    fitted, size = z - errors, np.abs(errors) + 1e-9
    scale = np.full(len(z), size.mean())
    if len(z) >= 60 and fitted.std() > 0.1:
        basis = np.column_stack([np.ones(len(z)), bends(fitted[:, None])])
        gram = basis.T @ basis + np.diag([0] + [3] * (basis.shape[1] - 1))
        coefficients = np.zeros(basis.shape[1])
        for _ in range(8):
            score = basis.T @ np.minimum(size / scale - 1, 6)
            coefficients += np.linalg.solve(gram, score - 3 * np.r_[0, coefficients[1:]])
            scale = size.mean() * np.exp(basis @ coefficients)
    mixture = fit_normals(errors / scale, task.weights, len(z), least_sd=0.2, most=3)
    shape = mixture.guarded(len(z)).monotone()
    toll = 1.5 * PRICE * (len(mixture.weights) - 1) / len(z)
    law = Warped(transform, shape, fitted, scale)
    if not reading.resolution:
        return toll - np.maximum(law.logpdf(y), -1e3)
    low, high = (law.tails(end) for end in open_cells(reading, y))
    return toll - np.log(np.maximum(between(low, high), 1e-300))

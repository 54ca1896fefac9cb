"""Smooth odds from a network: a few normal humps in the instrument's normal score."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import special

from condens.arrays import Array, Matrix, Vector
from condens.models.ocde import nodes
from condens.models.ocde.draws import stratified
from condens.models.ocde.evidence import is_evident
from condens.models.ocde.learners.network import Network
from condens.models.ocde.learners.task import Task
from condens.models.ocde.mixtures import fit_normals
from condens.state import stored

COUNT = 3
# The narrowest hump that the nodes resolve, and the widest.
NARROWEST, WIDEST = 0.04, 1.6
SCORES = special.ndtri(nodes.LEVELS)
EVIDENCE, LEAST_GAIN = 1.5, 0.003
ROWS_AT_ONCE = 32


def _parameters(output: Array) -> tuple[Array, Array, Array, Array]:
    """The humps' weights, means and widths, and the logistic function behind the widths."""
    logits, means, widths = (output[..., k * COUNT : (k + 1) * COUNT] for k in range(3))
    weights = np.exp(np.clip(logits, -20, 20))
    gate = 1 / (1 + np.exp(-np.clip(widths, -20, 20)))
    return weights / weights.sum(-1, keepdims=True), means, NARROWEST + WIDEST * gate, gate


@dataclass(frozen=True)
class _Likelihood:
    """Minus the log of the mean odds at `scores`, which are some points of each row's cell."""

    scores: Matrix
    start: Vector
    outputs: int = 3 * COUNT

    def __call__(self, output: Array, rows: Array) -> tuple[Array, Array]:
        weights, means, sds, gate = _parameters(output + self.start)
        scores = np.moveaxis(self.scores[rows], -1, 0)[..., None]
        gaps = (scores - means) / sds
        odds = weights / sds * np.exp(np.maximum((scores**2 - gaps**2) / 2, -60))
        total = odds.sum(0).sum(-1, keepdims=True) + 1e-4
        odds /= total
        blame = odds.sum(0)
        gradient = (
            weights * blame.sum(-1, keepdims=True) - blame,
            -(odds * gaps).sum(0) / sds,
            (odds * (1 - gaps**2)).sum(0) / sds * WIDEST * gate * (1 - gate),
        )
        return -np.log(total[..., 0]), np.concatenate(gradient, -1)


@stored("ocde.humps")
class Humps:
    """`share` of the density is the networks' humps, and the rest is the instrument's."""

    network: Network
    start: Vector
    share: float

    @classmethod
    def learn(
        cls, x: Matrix, levels: Matrix, evidence: Matrix, task: Task, relevance: Vector
    ) -> tuple[Humps, Matrix] | None:
        """Also return the training rows' log odds out of fold; or None if they gain nothing."""
        width, rng = levels[1] - levels[0], task.work.rng("humps")
        spots = stratified(len(x), 4 if width.mean() > 0.02 else 1, rng)
        inside = np.clip(levels[0, :, None] + spots * width[:, None], *nodes.LEVELS[[0, -1]])
        scores = special.ndtri(rng.permuted(inside, axis=1))
        start = _start(scores[:, 0], task)
        mean, sd = x.mean(axis=0), np.maximum(x.std(axis=0), 0.3)
        loss = _Likelihood(scores.astype("f4"), start.astype("f4"))
        network, output = Network.learn(
            (x - mean) / sd, loss, task, relevance, hidden=(32, 24), tolerance=0.0005
        )
        odds = _odds(output[None] + start).astype("f4")
        shares = (0.5, 0.8, 0.95, 0.99, 1 - 1 / len(x))
        observed, integral = np.einsum("ij,ij->i", odds, evidence), odds @ nodes.MASSES
        gains = [np.log((1 - s + s * observed) / (1 - s + s * integral)) for s in shares]
        best = int(np.argmax([task.mean(each) for each in gains]))
        if not is_evident(gains[best], task.weights, EVIDENCE, LEAST_GAIN):
            return None
        share = shares[best]
        return cls(network.unscaled(mean, sd), start, share), np.log(1 - share + share * odds)

    def log_odds(self, x: Matrix) -> Matrix:
        return np.log(1 - self.share + self.share * _odds(self.network.outputs(x) + self.start))


def _start(scores: Vector, task: Task) -> Vector:
    """The outputs that give the humps of all rows together."""
    found = fit_normals(scores, task.weights, len(task), 2 * NARROWEST, most=COUNT)
    weights, means, sds = np.array([0.3, 0.4, 0.3]), np.array([-0.7, 0, 0.7]), np.full(3, 0.84)
    if len(found.weights) > 1:
        index = np.argsort(-found.weights, kind="stable")[np.arange(COUNT) % len(found.weights)]
        weights, means = found.weights[index] / np.bincount(index)[index], found.means[index]
        sds = np.minimum(found.sds[index], WIDEST - 0.1)
    return np.r_[np.log(weights), means, special.logit((sds - NARROWEST) / WIDEST)]


def _odds(outputs: Array) -> Matrix:
    """Rows by nodes, averaged over networks. Their humps need not come in the same order."""
    out, powers = np.empty((outputs.shape[1], len(SCORES))), SCORES ** np.arange(3)[:, None]
    weights, means, sds, _ = _parameters(outputs.swapaxes(0, 1))
    # The log of a hump over the standard normal is a quadratic in the score.
    level = np.log(weights / sds / len(outputs)) - (means / sds) ** 2 / 2
    quadratics = np.stack([level, means / sds**2, (1 - 1 / sds**2) / 2], axis=-1)
    for first in range(0, len(out), ROWS_AT_ONCE):
        some = quadratics[first : first + ROWS_AT_ONCE]
        table = some.reshape(-1, 3) @ powers
        np.exp(np.maximum(table, -60, out=table), out=table)
        out[first : first + ROWS_AT_ONCE] = table.reshape(len(some), -1, len(SCORES)).sum(axis=1)
    return out

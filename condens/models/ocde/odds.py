"""The classifier's log odds of a real row against a draw from the instrument."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from condens.arrays import Matrix, Vector
from condens.distributions.monotone import Monotone
from condens.distributions.tails import invert
from condens.models.ocde import nodes
from condens.models.ocde.draws import Custom, paired, stratified
from condens.models.ocde.evidence import is_evident
from condens.models.ocde.humps import Humps
from condens.models.ocde.instrument import Placed
from condens.models.ocde.learners.booster import Booster, as_pool, boost
from condens.models.ocde.learners.task import Task
from condens.state import stored

ROWS_FOR_HUMPS, ROWS_FOR_TREES, ROWS_FOR_CUSTOM = 80, 500, 8
MOST_DRAWS, DRAWS_IN_ALL = 8, 150_000
MOST_TREE_INPUTS = 12
FITS = 2
MOST_CHECKED_ROWS = 4000
SHARES = (0.4, 0.7, 1.0, 1.3)
BLURS = (10.0, 5.0, 2.5, 1.2)
# Trees roughen the density, so they must gain this many standard errors, and this many nats.
EVIDENCE, LEAST_GAIN = 2.0, 0.008
LARGEST = 15.0
ROWS_AT_ONCE = 1024
TREES = {
    "loss_function": "Logloss",
    "iterations": 300,
    "learning_rate": 0.15,
    "depth": 6,
    "border_count": 48,
    "rsm": 0.5,
    "l2_leaf_reg": 20,
    "bootstrap_type": "No",
    "leaf_estimation_iterations": 1,
    "early_stopping_rounds": 15,
}


@stored("ocde.odds")
class Odds:
    """A network's smooth log odds, plus a blurred share of those of trees or a user's classifier.

    The network's odds integrate to 1 by their form, so it needs no draws. The trees are trained
    on draws, and learn what the network left.

    Attributes
    ----------
    transform
        Puts a candidate response on the scale of the instrument's centre.
    columns
        The inputs that `classifier` sees.
    """

    transform: Monotone
    columns: Vector
    humps: Humps | None = None
    classifier: Booster | Custom | None = None
    share: float = 0.0
    blur: float = 1.0

    @classmethod
    def learn(
        cls,
        x: Matrix,
        placed: Placed,
        levels: Matrix,
        transform: Monotone,
        task: Task,
        relevance: Vector | None,
        custom: Any,
    ) -> Odds:
        """`levels` holds the ends of each row's response under its out-of-fold instrument."""
        features = placed.features(x, task.work.rng("blur", 1))
        added = np.arange(x.shape[1], features.shape[1])
        most = MOST_TREE_INPUTS if custom is None and relevance is not None else None
        relevance = np.full(x.shape[1], 0.7) if relevance is None else relevance
        top = np.argsort(-relevance, kind="stable")[:most]
        self = cls(transform, np.r_[np.sort(top), added])
        evidence, so_far = nodes.evidence(*levels), np.zeros((len(x), len(nodes.NODES)), "f4")
        if custom is None and x.shape[1] and len(x) >= ROWS_FOR_HUMPS:
            weights = np.r_[relevance, np.ones(len(added))]
            if found := Humps.learn(features, levels, evidence, task, weights):
                self, so_far = replace(self, humps=found[0]), found[1]
        task.work.advance(10)
        trees = x.shape[1] and len(x) >= ROWS_FOR_TREES
        if trees or (custom is not None and len(x) >= ROWS_FOR_CUSTOM):
            self = self._with_draws(features, placed, levels, evidence, so_far, task, custom)
        return self

    @property
    def is_flat(self) -> bool:
        return self.humps is None and self.classifier is None

    @property
    def label(self) -> str:
        if isinstance(self.classifier, Custom):
            return f"{self.classifier.label}, its log odds times {self.share:g}"
        parts = ["network"] * bool(self.humps) + ["CatBoost"] * bool(self.classifier)
        return " and ".join(parts) or "none improved on the instrument"

    def log_odds(self, x: Matrix, placed: Placed) -> Matrix:
        """Rows by `nodes.NODES`."""
        features, out = placed.features(x), np.zeros((len(x), len(nodes.NODES)))
        if self.humps is not None:
            out = self.humps.log_odds(features)
        if self.classifier is not None:
            table = self._table(self.classifier, features, placed, np.arange(len(x)))
            out += self.share * table @ nodes.smoother(self.blur)
        return np.clip(out, -LARGEST, LARGEST)

    def _with_draws(
        self,
        features: Matrix,
        placed: Placed,
        levels: Matrix,
        evidence: Matrix,
        so_far: Matrix,
        task: Task,
        custom: Any,
    ) -> Odds:
        fits, tables, checked = [], [], []
        for fold in range(FITS):
            fits.append(self._fit(features, placed, levels, so_far, task, fold, custom))
            checked.append(np.flatnonzero(task.folds == fold)[:MOST_CHECKED_ROWS])
            tables.append(self._table(fits[-1], features, placed, checked[-1]))
            rows = np.concatenate(checked)
            share, blur, gains = _tune(
                np.vstack(tables), so_far[rows], evidence[rows], task.take(rows)
            )
            needed = (each * (fold + 1) / FITS for each in (EVIDENCE, LEAST_GAIN))
            if custom is None and not is_evident(gains, task.weights[rows], *needed):
                return self
            task.work.advance(20 / FITS)
        joined = (
            Custom.joined(fits) if custom is not None else Booster(sum((f.blobs for f in fits), ()))
        )
        return replace(self, classifier=joined, share=share, blur=blur)

    def _fit(
        self,
        features: Matrix,
        placed: Placed,
        levels: Matrix,
        so_far: Matrix,
        task: Task,
        fold: int,
        custom: Any,
    ) -> Any:
        """Fit a classifier without one fold, to each real row and its stratified draws."""
        rng = task.work.rng("draws", fold)
        draws = int(np.clip(DRAWS_IN_ALL // len(task), 2, MOST_DRAWS))

        def examples(rows: Vector) -> tuple[Matrix, Vector, Vector, Vector]:
            real = levels[0, rows] + rng.random(len(rows)) * (levels[1, rows] - levels[0, rows])
            at = np.column_stack([real, stratified(len(rows), draws, rng)])
            labels = np.tile(np.arange(draws + 1) == 0, len(rows)).astype(int)
            nearest = np.rint(nodes.position(at)).astype(int)
            start = so_far[rows[:, None], nearest].ravel() - np.log(draws)
            weights = np.repeat(task.weights[rows], draws + 1)
            return self._pairs(features, placed, rows, at), labels, weights, start

        train = examples(np.flatnonzero(task.folds != fold))
        if custom is not None:
            fitted = Custom.fit(custom, *train[:3], int(rng.integers(2**31)))
            return replace(fitted, offset=float(np.log(draws)))
        check = examples(np.flatnonzero(task.folds == fold)[:MOST_CHECKED_ROWS])
        pools = [as_pool(x, y, weight=w, baseline=b) for x, y, w, b in (train, check)]
        return Booster.of([boost(pools[0], pools[1], task.work, fold, **TREES)])

    def _pairs(self, features: Matrix, placed: Placed, rows: Vector, at: Matrix) -> Matrix:
        """The classifier's inputs for each of these rows with each of its candidate levels."""
        at = np.clip(at, nodes.LEVELS[0], nodes.LEVELS[-1])
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            z = self.transform(invert(placed.distribution[rows], at.T, 1 - at.T)).T
        columns = [at, np.abs(at - 0.5), z]
        if placed.nearby is not None:
            nearby = placed.nearby.take(rows)
            scale = placed.scale[rows, None]
            columns += [nearby.log_density(z, width) + np.log(scale) for width in (0.05, 0.25)]
            columns.append(np.abs(z - nearby.z[:, :1]))
        return paired(features[np.ix_(rows, self.columns)], *columns)

    def _table(
        self, fit: Booster | Custom, features: Matrix, placed: Placed, rows: Vector
    ) -> Matrix:
        asked = nodes.LEVELS[nodes.ASKED]
        out = np.empty((len(rows), len(asked)))
        for start in range(0, len(rows), ROWS_AT_ONCE):
            part = out[start : start + ROWS_AT_ONCE]
            at = np.broadcast_to(asked, part.shape)
            pairs = self._pairs(features, placed, rows[start : start + ROWS_AT_ONCE], at)
            part[:] = fit.predict(pairs).reshape(part.shape)
        return out


def _tune(
    table: Matrix, so_far: Matrix, evidence: Matrix, task: Task
) -> tuple[float, float, Vector]:
    """The share and blur of a table of log odds, with their held-out gains.

    The blur is the widest whose gain is within a standard error of the best.
    """
    before, found = nodes.gains(so_far, evidence), []
    for blur in BLURS:
        smooth = table @ nodes.smoother(blur)
        trials = [
            (share, blur, nodes.gains(so_far + share * smooth, evidence) - before)
            for share in SHARES
        ]
        found.append(max(trials, key=lambda trial: task.mean(trial[2])))
    best = max(found, key=lambda trial: task.mean(trial[2]))[2]
    return next(each for each in found if not is_evident(best - each[2], task.weights, 1.0))

"""A factor as inputs: indicators of its levels, or their effects if there are many."""

from __future__ import annotations

import numpy as np

from condens.arrays import Matrix, Vector
from condens.learners.inputs import EncodedPredictor
from condens.resampling import Folds
from condens.state import stored

MOST_INDICATORS = 24
# The sizes of the inputs: an indicator's value, and an effect's for one sd of the target.
INDICATOR_SCALE = 1.5
EFFECT_SCALE = 2
# The limits on the estimated fraction of a target's variance that lies between the levels.
INTRACLASS_LIMITS = (0.01, 0.99)


@stored("factor_coding")
class FactorCoding:
    """`table` has a row of numbers for each level, and a last one for missing and unseen levels."""

    table: Matrix

    @classmethod
    def fit(cls, column: Vector, levels: int, targets: Matrix, weights: Vector) -> FactorCoding:
        """A factor with too many levels for indicators gets their effects on each of `targets`."""
        codes = _codes(column, levels)
        counts = np.bincount(codes, weights, levels + 1)
        seen = counts > 0
        if np.count_nonzero(seen) < 2:
            return cls(np.empty((levels + 1, 0)))
        if levels <= MOST_INDICATORS:
            indicators = np.eye(levels + 1)[:, seen]
            # A level without rows lies at the average of the others.
            indicators[~seen] = counts[seen] / counts.sum()
            return cls(INDICATOR_SCALE * indicators)
        effects = [_level_effects(codes, counts, target, weights) for target in targets.T]
        return cls(np.column_stack(effects))

    @property
    def levels(self) -> int:
        return len(self.table) - 1

    @property
    def has_effects(self) -> bool:
        return self.levels > MOST_INDICATORS and self.table.shape[1] > 0

    def encode(self, column: Vector) -> EncodedPredictor:
        return EncodedPredictor(list(self._look_up(column).T))

    def encode_held_out(
        self, column: Vector, targets: Matrix, weights: Vector, folds: Folds
    ) -> EncodedPredictor:
        """Encode the training rows, so that no level's effect includes the row's own target."""
        if not self.has_effects:
            return self.encode(column)
        effects = np.zeros(targets.shape)
        for fold in folds:
            train = fold.train
            coding = self.fit(column[train], self.levels, targets[train], weights[train])
            if coding.has_effects:
                effects[fold.test] = coding._look_up(column[fold.test])
        return EncodedPredictor(list(effects.T))

    def _look_up(self, column: Vector) -> Matrix:
        return self.table[_codes(column, self.levels)]


def _codes(column: Vector, levels: int) -> Vector:
    return np.where(np.isnan(column), levels, column).astype(int)


def _level_effects(codes: Vector, counts: Vector, target: Vector, weights: Vector) -> Vector:
    """Each level's mean of the centred target, shrunk as a random effect.

    A level of weight n and sum s gets ``s / (n + (1 - r) / r)``, where r is a moment estimate of
    the intraclass correlation.
    """
    centred = target - np.average(target, weights=weights)
    variance = np.average(centred**2, weights=weights)
    sums = np.bincount(codes, weights * centred, len(counts))
    seen = counts > 0
    between_squares = (sums[seen] ** 2 / counts[seen]).sum() - np.count_nonzero(seen) * variance
    intraclass = np.clip(between_squares / (counts.sum() * variance or 1), *INTRACLASS_LIMITS)
    return EFFECT_SCALE * sums / (counts + (1 - intraclass) / intraclass) / (np.sqrt(variance) or 1)

"""Keeping the mean monotone between and within leaves.

The *level* of a node is its linear predictor plus a `MeanScale.excess` that depends on its other
parameters alone, so that the mean is one monotone function of the level in every node.

A split on a monotone predictor makes a *face*: at the cut, the level of every leaf on one side is
at most some bound, and on the other at least that bound. For this to hold at any value of the
other regressors, the leaves below a face keep their slopes, except on the predictor itself.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from condens.arrays import Array, Matrix, Vector
from condens.families.location import Location
from condens.models.cadet.regression.newton import ByNode
from condens.models.cadet.regression.regressors import Regressors
from condens.trees.nodes import Tree

LOWER, UPPER = 0, 1
# Two rises of a mean that differ by less than this fraction are one, but for rounding.
SAME_RISE = 1e-6


@dataclass(frozen=True)
class MeanScale:
    """How a family's mean depends on its coordinates, of which `reference` is a typical row."""

    location: Location
    reference: Vector

    @np.errstate(all="ignore")
    def _of_the_mean(self, coordinates: Matrix) -> Vector:
        """The mean, on the scale to which coefficients add."""
        location = self.location
        mean = location.family.distributions(location.table(coordinates)).mean()
        return mean if location.scale == "identity" else np.log(mean)

    @property
    def sign(self) -> int:
        """1 if the response rises with the location, and otherwise -1."""
        return -1 if self.location.ratio == "hazard ratio" else 1

    @property
    def has_levels(self) -> bool:
        """Whether the other parameters change the mean as a shift of the location would."""
        location = self.location
        if location.scale == "logit":
            return not location.hurdles
        size = max(abs(self.reference[0]), 1) if location.scale == "identity" else 1
        step = size * np.eye(len(self.reference))[0]
        low, high = self._of_the_mean(np.array([self.reference, self.reference + step]))
        return bool(np.isfinite(low) and abs((high - low) / size - 1) < SAME_RISE)

    def excess(self, others: Matrix) -> Vector:
        """What turns a linear predictor into a level."""
        if self.location.scale == "logit":
            return np.zeros(len(others))
        at_reference = np.column_stack([np.full(len(others), self.reference[0]), others])
        return self._of_the_mean(at_reference) - self.reference[0]


@dataclass(frozen=True)
class Faces(ByNode):
    """Nodes by monotone predictors by (`LOWER`, `UPPER`).

    At the cut, which is at `anchors` of the predictor's own column if it has one, the intercept
    plus the excess plus the own slope's part lies within the `bounds`.
    """

    bounds: Array
    anchors: Array

    @classmethod
    def none(cls, count: int, regressors: Regressors) -> Faces:
        shape = count, int(np.count_nonzero(regressors.directions)), 2
        return cls(np.broadcast_to([-np.inf, np.inf], shape).copy(), np.zeros(shape))


@dataclass(frozen=True)
class Cuts(ByNode):
    """For each of some children: the face that its parent's split gives it.

    `predictor` is a position among the monotone ones, or -1 if there is no face.
    """

    predictor: Vector
    side: Vector
    anchor: Vector


@dataclass(frozen=True)
class Constraints:
    """The constraints on nodes' coefficients. `sign` is that of `MeanScale`."""

    regressors: Regressors
    sign: int

    @property
    def signs(self) -> Vector:
        """The sign that each coefficient must have, or 0."""
        return self.sign * self.regressors.signs

    @property
    def directions(self) -> Vector:
        """The way in which the level must move with each predictor to split on, or 0."""
        return self.sign * self.regressors.directions

    @property
    def _own_columns(self) -> Vector:
        """Those of the monotone predictors. The intercept's stands for none."""
        return np.maximum(self.regressors.own_columns[self.directions != 0], 0)

    def cuts(self, splits: Tree) -> Cuts:
        """The faces of the left and the right child of each split in turn."""
        feature, threshold = splits.feature, splits.threshold
        # A number's lower values go left. For False and True, the first two bits say which does.
        lower_goes_left = np.isfinite(threshold).astype(int)
        if splits.subset.shape[1]:
            bits = splits.subset[:, 0].astype(int)
            lower_goes_left += np.isnan(threshold) * ((bits & 1) - (bits >> 1 & 1))
        rise = self.directions[feature] * lower_goes_left
        position = np.cumsum(self.directions != 0) - 1
        own = self.regressors.own_columns[feature]
        anchor, has_own = np.zeros(len(feature)), (own > 0) & (rise != 0)
        anchor[has_own] = self.regressors.own_values(own[has_own], threshold[has_own])
        sides = np.where(rise[:, None] > 0, [UPPER, LOWER], [LOWER, UPPER])
        predictor = np.where(rise != 0, position[feature], -1)
        return Cuts(np.repeat(predictor, 2), sides.ravel(), np.repeat(anchor, 2))

    def frozen(self, cuts: Cuts) -> Matrix:
        """Children by local columns: the slopes that a new face keeps at the parent's."""
        columns, has_face = np.arange(self.regressors.n_local), cuts.predictor >= 0
        own = np.append(self._own_columns, 0)[cuts.predictor]
        return has_face[:, None] & (columns > 0) & (columns != own[:, None])

    def _slopes(self, coefficients: Matrix) -> Matrix:
        """Nodes by monotone predictors."""
        return np.where(self._own_columns > 0, coefficients[:, self._own_columns], 0)

    def levels_at(self, faces: Faces, coefficients: Matrix, excess: Vector) -> Array:
        """What the faces bound, laid out as their bounds are."""
        intercepts = (coefficients[:, 0] + excess)[:, None, None]
        return intercepts + self._slopes(coefficients)[:, :, None] * faces.anchors

    def with_cuts(self, faces: Faces, cuts: Cuts, coefficients: Matrix, excess: Vector) -> Faces:
        """Add each child's face, midway between its own level at the cut and its sibling's."""
        nodes = np.flatnonzero(cuts.predictor >= 0)
        predictor, side, anchor = cuts.predictor[nodes], cuts.side[nodes], cuts.anchor[nodes]
        slope = self._slopes(coefficients)[nodes, predictor]
        levels = coefficients[nodes, 0] + excess[nodes] + slope * anchor
        added = faces.take(slice(None))
        added.bounds[nodes, predictor, side] = np.repeat(levels.reshape(-1, 2).mean(axis=1), 2)
        added.anchors[nodes, predictor, side] = anchor
        return added

    def projected(
        self, coefficients: Matrix, excess: Vector, faces: Faces, is_held: Matrix, moments: Array
    ) -> Matrix:
        """The nearest coefficients within the faces, nearly. `moments` is each node's X'WX."""
        moved = coefficients.copy()
        for predictor, column in enumerate(self._own_columns):
            nodes = np.flatnonzero(~is_held[:, column]) if column else np.arange(0)
            mean = moments[nodes, 0, column] / moments[nodes, 0, 0]
            variance = moments[nodes, column, column] / moments[nodes, 0, 0] - mean**2
            moved[nodes, 0], moved[nodes, column] = _line_within(
                moved[nodes, 0],
                moved[nodes, column],
                (mean, np.maximum(variance, np.finfo(float).eps)),
                faces.bounds[nodes, predictor] - excess[nodes, None],
                faces.anchors[nodes, predictor],
                self.signs[column],
            )
        room = faces.bounds - self._slopes(moved)[:, :, None] * faces.anchors
        low = room[:, :, LOWER].max(axis=1, initial=-np.inf) - excess
        high = room[:, :, UPPER].min(axis=1, initial=np.inf) - excess
        moved[:, 0] = np.clip(moved[:, 0], low, high)
        return moved


def _line_within(
    intercept: Vector,
    slope: Vector,
    moments: tuple[Vector, Vector],
    bounds: Matrix,
    anchors: Matrix,
    sign: int,
) -> tuple[Vector, Vector]:
    """Move lines by least squares onto each face that they cross, and limit their steepness."""
    mean, variance = moments
    middle = intercept + slope * mean
    for side, beyond in ((LOWER, np.minimum), (UPPER, np.maximum)):
        lever = anchors[:, side] - mean
        crossed = beyond(middle + slope * lever - bounds[:, side], 0)
        change = crossed / (1 + lever**2 / variance)
        middle, slope = middle - change, slope - change * lever / variance
    with np.errstate(divide="ignore", invalid="ignore"):
        steepest = np.nan_to_num(np.diff(bounds)[:, 0] / np.abs(np.diff(anchors)[:, 0]))
    slope = sign * np.clip(sign * slope, 0, np.maximum(steepest, 0))
    return middle - slope * mean, slope

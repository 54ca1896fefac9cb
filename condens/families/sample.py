"""The responses that a family is fitted to."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from condens.arrays import Array, Rows, Vector


@dataclass(frozen=True, eq=False)
class Sample:
    """Responses with their weights and exposures.

    Attributes
    ----------
    y
        A vector, rows by responses, or positions in `levels` for a factor.
    names
        The user's name for each response.
    """

    y: Array
    weights: Vector
    exposure: Vector
    names: tuple[str, ...]
    levels: tuple[str, ...] = ()

    @classmethod
    def of(
        cls,
        y: Array,
        weights: Vector | None = None,
        exposure: Vector | None = None,
        names: tuple[str, ...] = (),
        levels: tuple[str, ...] = (),
    ) -> Sample:
        """Build a sample, filling in what is not given."""
        y = np.asarray(y, float)
        ones = np.broadcast_to(1.0, len(y))
        weights, exposure = (
            ones if v is None else np.asarray(v, float) for v in (weights, exposure)
        )
        unnamed = ("y",) if y.ndim == 1 else tuple(f"y{j + 1}" for j in range(y.shape[1]))
        return cls(y, weights, exposure, names or unnamed, levels)

    def take(self, rows: Rows) -> Sample:
        return replace(
            self, y=self.y[rows], weights=self.weights[rows], exposure=self.exposure[rows]
        )

    @cached_property
    def columns(self) -> tuple[Sample, ...]:
        """Each response of a vector, alone."""
        return tuple(replace(self, y=self.y[:, j], names=(n,)) for j, n in enumerate(self.names))

    @cached_property
    def distinct(self) -> Vector:
        return np.unique(self.y)

    @cached_property
    def centre(self) -> float:
        """A typical value, which no outlier moves, to centre or scale statistics by."""
        return float(self.distinct[len(self.distinct) // 2])

    @cached_property
    def resolution(self) -> float:
        """The smallest gap between different values, ignoring floating-point noise."""
        gaps = np.diff(self.distinct)
        gaps = gaps[gaps > 8 * np.spacing(np.abs(self.distinct[1:]))]
        return float(gaps.min()) if len(gaps) else 1e-3 * (abs(self.centre) or 1.0)

    @property
    def least_sd(self) -> float:
        """The standard deviation of rounding to the resolution: the floor on every spread."""
        return self.resolution / 12**0.5

    @property
    def is_vector(self) -> bool:
        return self.y.ndim == 2

    @cached_property
    def is_whole(self) -> bool:
        return bool((self.y == np.floor(self.y)).all())

    @cached_property
    def is_composition(self) -> bool:
        """Whether the rows sum to 1, as nearly as numbers of their resolution can."""
        if not self.is_vector or not sums_to_one(self.y).all():
            return False
        step = max(1e-4, *(column.resolution for column in self.columns))
        return bool(sums_to_one(self.y, step).all())


def sums_to_one(y: Array, step: float = 0.01) -> Array:
    """Whether each point's shares sum to 1, as far as shares rounded to `step` can."""
    return np.abs(y.sum(-1) - 1) <= 0.5001 * step * y.shape[-1]

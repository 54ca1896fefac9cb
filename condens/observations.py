"""What is known of each row's response: the data that a likelihood is evaluated on."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from condens.arrays import Array, Matrix, Rows, Vector
from condens.rounding import smallest_gap, sums_to_one
from condens.state import stored

# Shares are given the benefit of this much rounding, however many digits they show.
FINEST_SHARE_STEP = 1e-4
# Whole numbers that span fewer steps than this are discrete.
MOST_STEPS = 200
# A constant response has no gap to show its resolution, so this much of its size stands in.
CONSTANT_RESOLUTION = 1e-3


@stored("observations")
class Observations:
    """Responses with their bounds, weights and exposures.

    `Distribution.log_likelihood` and `Distribution.pit_bounds` are what a model makes of them.

    Attributes
    ----------
    y
        A vector, rows by responses, or positions in `levels` for a factor. In new data a missing
        response is NaN, and a level that training never had is -1.
    names
        The user's name for each response.
    given_weights, given_exposure
        None if there are none. `weights` and `exposure` are then ones.
    bounds
        Rows by 2, if a response is known only to lie above the first and at most the second.
        `y` is then the value that was recorded for it. Equal bounds mark an exact value, and an
        infinite one an open end.
    entry
        If there is left truncation: the value that each response had to exceed to be seen at all.
    is_censored
        Whether the bounds and entries come from Surv(), and not from rounding.
    """

    y: Array
    names: tuple[str, ...]
    levels: tuple[str, ...] = ()
    given_weights: Vector | None = None
    given_exposure: Vector | None = None
    bounds: Matrix | None = None
    entry: Vector | None = None
    is_censored: bool = False

    @classmethod
    def of(
        cls, y: ArrayLike, weights: ArrayLike | None = None, exposure: ArrayLike | None = None
    ) -> Observations:
        """Bare numbers as observations, named y, or y1, y2, ..."""
        y = np.asarray(y, float)
        return cls(
            y,
            names=("y",) if y.ndim == 1 else tuple(f"y{j + 1}" for j in range(y.shape[1])),
            given_weights=None if weights is None else np.asarray(weights, float),
            given_exposure=None if exposure is None else np.asarray(exposure, float),
        )

    def __len__(self) -> int:
        return len(self.y)

    @property
    def weights(self) -> Vector:
        return self._or_ones(self.given_weights)

    @property
    def exposure(self) -> Vector:
        """exp(offset)."""
        return self._or_ones(self.given_exposure)

    def _or_ones(self, given: Vector | None) -> Vector:
        return np.broadcast_to(1.0, len(self)) if given is None else given

    def take(self, rows: Rows) -> Observations:
        def taken(values: Array | None) -> Array | None:
            return None if values is None else values[rows]

        return replace(
            self,
            y=self.y[rows],
            given_weights=taken(self.given_weights),
            given_exposure=taken(self.given_exposure),
            bounds=taken(self.bounds),
            entry=taken(self.entry),
        )

    def weighted(self, weights: Vector) -> Observations:
        return replace(self, given_weights=weights)

    def within(self, lower: Vector, upper: Vector) -> Observations:
        """The same rows, each known only to lie above `lower` and at most `upper`.

        A row that is censored keeps its own bounds.
        """
        bounds = np.column_stack([lower, upper])
        if self.is_censored:
            bounds = np.where(self.is_exact[:, None], bounds, self.limits)
        return replace(self, bounds=bounds)

    @property
    def limits(self) -> Matrix:
        """The `bounds` of a response of one number, which for an exact row are its value."""
        return np.column_stack([self.y, self.y]) if self.bounds is None else self.bounds

    @property
    def is_exact(self) -> Vector:
        """Which rows have a value, and not only bounds. In survival analysis, the events."""
        if self.bounds is None:
            return np.ones(len(self), bool)
        return self.bounds[:, 0] == self.bounds[:, 1]

    @property
    def is_partial(self) -> bool:
        """Whether Surv() in fact censors or truncates any row."""
        if not self.is_censored:
            return False
        return self.entry is not None or bool((self.answered & ~self.is_exact).any())

    def rounded(self, step: float) -> Observations:
        """The same rows, each standing for all the values that round to it."""
        return self.within(self.y - step / 2, self.y + step / 2)

    @property
    def is_vector(self) -> bool:
        return self.y.ndim == 2

    @property
    def columns(self) -> tuple[Observations, ...]:
        """Each response of a vector, alone; or else the one response."""
        return self._vector_columns if self.is_vector else (self,)

    @cached_property
    def _vector_columns(self) -> tuple[Observations, ...]:
        return tuple(
            replace(self, y=self.y[:, j], names=(name,)) for j, name in enumerate(self.names)
        )

    @property
    def answered(self) -> Vector:
        """Which rows have a response."""
        missing = np.isnan(self.y)
        return np.logical_not(missing.any(axis=1) if self.is_vector else missing)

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
        return smallest_gap(self.distinct) or CONSTANT_RESOLUTION * (abs(self.centre) or 1.0)

    @property
    def least_sd(self) -> float:
        """The standard deviation of rounding to the resolution: the floor on every spread."""
        return self.resolution / 12**0.5

    @cached_property
    def is_whole(self) -> bool:
        return bool((self.y == np.floor(self.y)).all())

    @cached_property
    def is_discrete(self) -> bool:
        """Whether the values alone show a factor, or whole numbers that span few steps."""
        known = self.y[self.answered]
        if self.levels or not len(known):
            return bool(self.levels)
        return bool((known == np.floor(known)).all() and np.ptp(known, axis=0).max() < MOST_STEPS)

    @cached_property
    def is_composition(self) -> bool:
        """Whether the rows sum to 1, as nearly as numbers of their resolution can."""
        if not self.is_vector or not sums_to_one(self.y).all():
            return False
        step = max(FINEST_SHARE_STEP, *(column.resolution for column in self.columns))
        return bool(sums_to_one(self.y, step).all())

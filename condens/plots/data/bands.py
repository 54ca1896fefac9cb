"""Pointwise confidence bands, from a fit's bootstrap refits."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from condens.arrays import Array
from condens.errors import warning_once
from condens.models.base import Model
from condens.prediction.bootstrap import DEFAULT_CONF, Bootstrap, required
from condens.prediction.points import check_level

# The default of a plot's conf=: bands if the fit has refits, and none otherwise.
AUTO = "auto"


class BandedCurve(NamedTuple):
    """Some values of a fit; and their lower and upper limits, along a new first axis, or None."""

    value: Array
    limits: Array | None


@dataclass(frozen=True)
class Bands:
    """A model, and its refits if bands are to be drawn."""

    model: Model
    bootstrap: Bootstrap | None = None
    conf: float = DEFAULT_CONF

    @classmethod
    def of(cls, model: Model, bootstrap: Bootstrap | None, conf: Any) -> Bands:
        """Read a plot's ``conf=``."""
        if conf is None:
            return cls(model)
        if isinstance(conf, str) and conf == AUTO:
            return cls(model, bootstrap)
        check_level(conf, "conf", DEFAULT_CONF)
        return cls(model, required(bootstrap), conf)

    def estimates(self, statistic: Callable[[Model], Sequence[Array]]) -> list[BandedCurve]:
        """Estimate all of a plot's curves, which `statistic` computes from a model."""
        values = statistic(self.model)
        if self.bootstrap is None:
            return [BandedCurve(value, None) for value in values]

        def joined(curves: Sequence[Array]) -> Array:
            return np.concatenate([curve.ravel() for curve in curves])

        with warning_once({}):
            limits = self.bootstrap.limits(
                lambda refit: joined(statistic(refit)), joined(values), self.conf
            )
        stops = np.cumsum([value.size for value in values])
        parts = np.split(np.array(limits), stops[:-1], axis=1)
        return [
            BandedCurve(value, part.reshape(2, *value.shape))
            for value, part in zip(values, parts, strict=True)
        ]

    @property
    def are_drawn(self) -> bool:
        return self.bootstrap is not None

    def note(self, drawn_as: str = "Shaded") -> str:
        if self.bootstrap is None:
            return ""
        source = self.bootstrap.describe(self.model.design.roles)
        return f"{drawn_as}: pointwise {100 * self.conf:g}% confidence bands, from {source}."

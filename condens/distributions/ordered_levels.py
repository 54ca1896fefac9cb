"""The distribution of an ordered factor, which unlike other factors has a CDF and quantiles."""

from __future__ import annotations

import numpy as np

from condens.arrays import Vector
from condens.distributions.base import Distribution
from condens.distributions.concatenated import Concatenated


class OrderedLevels(Concatenated):
    """Its points and its quantiles are the positions of the levels."""

    @classmethod
    def of(cls, factor: Distribution) -> OrderedLevels:
        return cls([factor], np.arange(len(factor)))

    def _take(self, rows: Vector) -> OrderedLevels:
        return OrderedLevels(self.parts, self.index[rows])

    def _need_order(self) -> None:
        pass

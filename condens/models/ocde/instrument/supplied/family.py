"""A family as an instrument."""

from __future__ import annotations

import numpy as np

from condens.arrays import Vector
from condens.distributions import Distribution, Measure
from condens.families.base import Family, estimate
from condens.families.support_check import check_support
from condens.formula import Frame
from condens.observations import Observations
from condens.state import stored


@stored("ocde.family_instrument")
class FamilyInstrument:
    """A family at the maximum-likelihood estimate from all rows."""

    family: Family
    parameters: Vector

    @classmethod
    def fit(cls, family: Family, observations: Observations) -> FamilyInstrument:
        family = family.for_sample(observations)
        return cls(family, np.array(list(estimate(family, observations).parameters.values())))

    @property
    def label(self) -> str:
        pairs = zip(self.family.parameters, self.parameters, strict=True)
        return f"{self.family.name}({', '.join(f'{k}={v:.4g}' for k, v in pairs)})"

    def distribution(self, frame: Frame) -> Distribution:
        return self.family.distributions(np.tile(self.parameters, (len(frame), 1)))


def family_measure(family: Family, frame: Frame) -> Measure:
    """The family's measure, after checking that it can model the frame's one response column."""
    family = family.for_sample(frame.observations)
    check_support(family, frame.observations, frame, "instrument")
    return family.support.measure

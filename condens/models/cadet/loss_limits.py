"""How far one held-out row may sway the choice of a tree's size, or of a forest's leaves."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from condens.arrays import Vector

# A row loses at most this many nats against the simpler model. Otherwise one held-out row that
# falls on the wrong side of a sharp step would veto the step.
WORST_LOSS = 25.0
# Under a family that fits, the 95% point of the rows' losses is about 1.7 nats above their median.
# Under one whose spread is far too small, as a given sd or a Poisson's can be, it is any number.
# The limit is then this many times that gap, so that the response's unit does not matter.
GAPS_IN_THE_WORST_LOSS = 8
# A row that is this many worst losses above the median at the root is outside the root's support,
# or nearly so, and says nothing about the size.
HOPELESS = 4e7


@dataclass(frozen=True)
class LossLimits:
    """The `worst` loss against a simpler model, and the loss at which a row is `hopeless`."""

    worst: float
    hopeless: float

    @classmethod
    def of(cls, losses: Vector) -> LossLimits:
        """`losses` are those of held-out rows under the simpler model."""
        finite = losses[np.isfinite(losses)]
        median, high = np.quantile(finite, [0.5, 0.95], method="lower") if len(finite) else (0, 0)
        worst = max(WORST_LOSS, GAPS_IN_THE_WORST_LOSS * float(high - median))
        return cls(worst, median + HOPELESS * worst)

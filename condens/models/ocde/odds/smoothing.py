"""How far a classifier's log odds are smoothed along the response, and shrunk."""

from dataclasses import dataclass

from condens.arrays import Matrix, Vector
from condens.models.ocde.odds import pit_grid
from condens.resampling import Resampling

WEIGHTS = (0.4, 0.7, 1.0, 1.3)
# In points of the PIT grid, widest first.
BANDWIDTHS = (10.0, 5.0, 2.5, 1.2)
# The widest bandwidth is chosen whose gain is within this many standard errors of the best.
STANDARD_ERRORS = 1.0


@dataclass(frozen=True)
class Smoothing:
    """A weight and a bandwidth for log odds, and each held-out row's gain in log density."""

    weight: float
    bandwidth: float
    gains: Vector


def choose_smoothing(
    coarse_log_odds: Matrix, baseline: Matrix, pits: pit_grid.PitIntervals, resampling: Resampling
) -> Smoothing:
    """Choose how held-out log odds are added to the `baseline`."""
    before = pits.gains(baseline)

    def mean_gain(smoothing: Smoothing) -> float:
        return resampling.mean(smoothing.gains)

    def with_best_weight(bandwidth: float) -> Smoothing:
        smooth = coarse_log_odds @ pit_grid.smoother(bandwidth)
        trials = []
        for weight in WEIGHTS:
            after = pits.gains(baseline + weight * smooth)
            trials.append(Smoothing(weight, bandwidth, after - before))
        return max(trials, key=mean_gain)

    by_bandwidth = [with_best_weight(bandwidth) for bandwidth in BANDWIDTHS]
    best = max(by_bandwidth, key=mean_gain)
    return next(
        smoothing
        for smoothing in by_bandwidth
        if not resampling.is_significant(best.gains - smoothing.gains, STANDARD_ERRORS)
    )

"""Which one family a tree with regressions gets, when several are offered."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy import special, stats

from condens.arrays import Vector
from condens.distributions import Distribution
from condens.errors import InputError
from condens.families import Family
from condens.models.cadet.pilot import Pilot
from condens.models.cadet.prepare import LEAST_CELL_PROBABILITY
from condens.models.cadet.regression.criterion import RegressionCriterion
from condens.models.cadet.regression.leaves import RegressionLeaves
from condens.models.cadet.regression.problem import ROUGH
from condens.models.cadet.screening import ends_too_soon

# A family with an atom at 0 that follows its mean, as Tweedie's does, puts values near 0 too. It is
# not tried if the 5% point of the values above 0 exceeds this fraction of their median.
GAP_ABOVE_ZERO = 0.25
# A family that is this many nats a row behind another at the root is not tried in a tree.
FAR_BEHIND = 0.5
# Quantile residuals are taken to be at most this far out.
FARTHEST_RESIDUAL = 8.0


@dataclass(frozen=True)
class FamilyTrial:
    """Families fitted in the leaves of one pilot tree. `inflation` multiplies BIC's penalties."""

    pilot: Pilot
    criterion_of: Callable[[Family], RegressionCriterion]
    inflation: float
    _fits: dict[Family, tuple[float, RegressionLeaves | None]] = field(default_factory=dict)

    def best(self, families: Sequence[Family]) -> Family:
        return families[0] if len(families) == 1 else min(families, key=self._cost)

    def contenders(self, families: Sequence[Family]) -> list[Family]:
        """Those that are not far behind the best. One with a shared shape is not judged yet."""
        simple = {each: self._cost(each) for each in families if not each.fixed}
        margin = FAR_BEHIND * self.pilot.observations.weights.sum()
        limit = min(simple.values(), default=np.inf) + margin
        return [each for each in families if simple.get(each, limit) <= limit]

    def challenged(self, family: Family, densities: Sequence[Family], needed: float) -> Family:
        """The family; or the best of some slower ones, if that gains so many nats."""
        if not densities or not self._leaves_room(family, needed):
            return family
        best = self.best(densities)
        return best if self._cost(best) < self._cost(family) - needed else family

    def cell_log_probabilities(self, family: Family) -> Vector:
        """Of the whole numbers that the pilot's responses are."""
        least, observations = np.log(LEAST_CELL_PROBABILITY), self.pilot.observations
        if np.isinf(self._cost(family)):
            return np.full(len(observations), least)
        return np.fmax(self._predicted(family).log_likelihood(observations.rounded(step=1)), least)

    def _leaves_room(self, family: Family, needed: float) -> bool:
        """Whether another shape could gain half so much, by the quantile residuals' negentropy."""
        y, weights = self.pilot.observations.y, self.pilot.observations.weights
        if np.isinf(self._cost(family)):
            return True
        if family.support.atoms:
            low, median = np.quantile(y[y > 0], [0.05, 0.5])
            return bool(low < GAP_ABOVE_ZERO * median)
        z = np.clip(
            special.ndtri(self._predicted(family).cdf(y)), *FARTHEST_RESIDUAL * np.r_[-1, 1]
        )
        if not np.ptp(z) > 0:
            return False
        gain_a_row = stats.skew(z) ** 2 / 12 + stats.kurtosis(z) ** 2 / 48
        return bool(gain_a_row * weights.sum() > needed / 2)

    def _predicted(self, family: Family) -> Distribution:
        (observations, tree, x, _), leaves = self.pilot, self._fit(family)[1]
        assert leaves is not None
        rows = np.arange(len(x)), tree.route(x), observations.given_exposure
        return leaves.for_rows(x, *rows).predict()

    def _cost(self, family: Family) -> float:
        return self._fit(family)[0]

    def _fit(self, family: Family) -> tuple[float, RegressionLeaves | None]:
        if family not in self._fits:
            try:
                self._fits[family] = self._new_fit(family)
            except InputError:
                self._fits[family] = np.inf, None
        return self._fits[family]

    def _new_fit(self, family: Family) -> tuple[float, RegressionLeaves]:
        """The leaves and their cost, in which the parameters other than coefficients pay BIC."""
        observations, tree, x, _ = self.pilot
        criterion, sums, fits = self.criterion_of(family).fitted(observations, tree, x, ROUGH)
        leaves, fitter = criterion.leaves(sums), criterion.fitter
        if ends_too_soon(family, leaves.parameters[tree.is_leaf]):
            return np.inf, leaves
        logs = np.log(np.maximum(sums[:, 0], 1))
        penalty = len(fitter.free) * logs[tree.is_leaf].sum() + len(fitter.shared) * logs[0]
        cost = float((fits.cost + fits.optimism)[tree.is_leaf].sum() + self.inflation * penalty / 2)
        return (cost if np.isfinite(cost) else np.inf), leaves

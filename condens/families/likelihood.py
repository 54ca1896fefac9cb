"""A family's log-likelihood on some observations, and its maximum by numerical search."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

import numpy as np

from condens.arrays import Matrix, Vector
from condens.errors import InputError
from condens.families.density import Density
from condens.families.linked import links_of
from condens.families.links import LINKS, Link
from condens.observations import Observations

# The search first moves each linked parameter by this much, or by this much of the response's
# spread if its link is the identity. It ends when its moves are TOLERANCE of that.
FIRST_STEP, TOLERANCE = 0.2, 1e-7
EVALUATIONS_A_PARAMETER = 500
# A mean log loss that rises by less than this over a first step is flat, to within rounding.
LEAST_RISE = 1e-9


@dataclass(frozen=True)
class Likelihood:
    """`groups` numbers, from 0, the sets of rows that each have their own parameters."""

    family: Density
    observations: Observations
    groups: Vector

    @classmethod
    def of(cls, family: Density, observations: Observations) -> Likelihood:
        """The likelihood of one set of parameters for all rows."""
        return cls(family, observations, np.zeros(len(observations), int))

    def __call__(self, parameters: Matrix) -> Vector:
        """Each group's weighted mean log-likelihood, at its row of parameters."""
        logs, weights = self.by_row(parameters), self.observations.weights
        return np.bincount(self.groups, weights * logs) / np.bincount(self.groups, weights)

    def by_row(self, parameters: Matrix) -> Vector:
        """Each row's log-likelihood, at its group's row of parameters."""
        own = parameters[self.groups]
        if self.family.takes_exposure:
            own = self.family.exposed(own, self.observations.exposure)
        return self.family.distributions(own).log_likelihood(self.observations)

    def log_loss(self, parameters: Vector) -> float:
        """Minus the mean log-likelihood of the one group; infinite at invalid parameters."""
        with np.errstate(all="ignore"):
            loss = -float(self(parameters[None])[0])
        return np.inf if np.isnan(loss) else loss

    def maximum(self) -> Vector:
        """The MLE of the one group, by Nelder and Mead's search over the linked parameters."""
        from scipy.optimize import minimize

        links, y = links_of(self.family), self.observations.y
        centre = float(np.median(y))
        spread = float(np.mean(np.abs(y - centre))) or 1.0
        units = np.array([spread if link is LINKS["identity"] else 1.0 for link in links])

        def unlinked(linked: Vector) -> Vector:
            with np.errstate(over="ignore"):
                return np.array([link.inverse(x) for link, x in zip(links, linked, strict=True)])

        def loss(steps: Vector, start: Vector) -> float:
            return self.log_loss(unlinked(start + FIRST_STEP * units * steps))

        # Each parameter may be a location, a scale or a shape, so every such reading is tried.
        starts = map(np.array, product(*(_starts(link, centre, spread) for link in links)))
        best = min(starts, key=lambda start: self.log_loss(unlinked(start)))
        if not np.isfinite(self.log_loss(unlinked(best))):
            raise no_maximum(self.family, self.observations)
        origin = np.zeros(len(links))
        options = {
            "initial_simplex": np.vstack([origin, np.eye(len(links))]),
            "xatol": TOLERANCE,
            "fatol": np.inf,
            "maxfev": EVALUATIONS_A_PARAMETER * len(links),
        }
        # A simplex can collapse short of the maximum, so the search begins again where it ended.
        for _ in range(2):
            found = minimize(loss, origin, args=(best,), method="Nelder-Mead", options=options)
            best = best + FIRST_STEP * units * found.x
        if not found.success or not self._is_peak(unlinked, best, units):
            raise no_maximum(self.family, self.observations)
        return unlinked(best)

    def _is_peak(self, unlinked: Callable[[Vector], Vector], at: Vector, units: Vector) -> bool:
        """Whether a step either way in any parameter is worse, as it is not on an endless slope."""
        least = self.log_loss(unlinked(at))
        steps = np.diag(FIRST_STEP * units)
        nearby = [self.log_loss(unlinked(at + step)) for step in (*steps, *-steps)]
        return bool(np.isfinite(least) and min(nearby) > least + LEAST_RISE)


def no_maximum(family: Density, observations: Observations) -> InputError:
    return InputError(
        f'The search for the MLE of family "{family.name}" did not converge on '
        f"{', '.join(observations.names)}.\n"
        "Its likelihood may have no maximum on these rows. Try a family with fewer parameters."
    )


def _starts(link: Link, centre: float, spread: float) -> list[float]:
    """Linked values to begin from: 0, and the response's centre and spread if they are in range."""
    with np.errstate(divide="ignore", invalid="ignore"):
        linked = [0.0, link.function(centre), link.function(spread)]
    return [each for each in linked if np.isfinite(each)]

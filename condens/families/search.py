"""The MLE of one sample by search, for a family or a sample without sufficient statistics."""

from dataclasses import replace

import numpy as np

from condens.arrays import Vector
from condens.errors import InputError
from condens.families.likelihood import Likelihood, no_maximum
from condens.families.linked import LinkedLikelihood, from_linked, largest_log_density, to_linked
from condens.families.newton import Estimates, maximise_jointly
from condens.families.sufficient import SufficientStatistics
from condens.observations import Observations

# An estimate that is reported is within this many nats of the maximum.
EXACT = 1e-8
MOST_STEPS = 100
# Starting values come from at most this many rows, evenly spaced in the response's order.
ROWS_FOR_A_START = 500


def searched(family: SufficientStatistics, sample: Observations) -> Estimates:
    """The estimates of one group, which may not have converged."""
    groups = np.zeros(len(sample), int)
    likelihood = LinkedLikelihood(family, sample, groups, 1, largest_log_density(sample))
    first = first_estimates(family, sample)
    found = maximise_jointly(
        likelihood, first, np.zeros(1, bool), tolerance=EXACT, most_steps=MOST_STEPS
    )
    if not np.isfinite(found.cost[0]):
        raise InputError(
            f'family "{family.label}" gives some rows of {sample.names[0]} no probability at all.\n'
            'Check that their bounds lie in its support, or use family="auto".'
        )
    return found


def first_estimates(family: SufficientStatistics, sample: Observations) -> Estimates:
    """Where the search for one group begins."""
    recorded = _recorded_values(family, sample)
    spread = float(np.median(np.abs(recorded.y - np.median(recorded.y)))) or sample.resolution
    start = _start(family, recorded)
    for name, value in family.given.items():
        start[family.parameters.index(name)] = value
    # A parameter on the identity scale may be a location, or else a pure number.
    is_location = [
        link == "identity" and name not in family.fixed and family.support.contains(np.array(-1.0))
        for name, link in zip(family.parameters, family.links, strict=True)
    ]
    units = np.where(is_location, spread, 1.0)
    return Estimates.at(to_linked(family, start[None]), units[None])


def converged_mle(family: SufficientStatistics, sample: Observations) -> Vector:
    found = searched(family, sample)
    if not found.converged[0]:
        raise no_maximum(family, sample)
    return from_linked(family, found.linked[0])


def _recorded_values(family: SufficientStatistics, sample: Observations) -> Observations:
    """Some of the rows, as if each were exact."""
    inside = np.flatnonzero(family.support.contains(sample.y))
    ordered = inside[np.argsort(sample.y[inside], kind="stable")]
    picked = np.linspace(0, len(ordered) - 1, min(len(ordered), ROWS_FOR_A_START)).round()
    rows = sample.take(ordered[picked.astype(int)])
    return replace(rows, bounds=None, entry=None, is_censored=False)


def _start(family: SufficientStatistics, recorded: Observations) -> Vector:
    if family.has_statistics:
        terms = [term.with_constants(recorded) for term in family.terms()]
        start = np.hstack([term.solve(term.select(recorded)[1])[1] for term in terms])[0]
        # A rate of 0 or a probability of 1 has no link.
        return np.where(np.isfinite(to_linked(family, start)), start, 0.5)
    own = family.start(recorded.y)
    return Likelihood.of(family, recorded).maximum() if own is None else np.array(own, float)

"""The tests that every family must pass, for users to run on their own."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from condens.arrays import Array, Vector
from condens.distributions import Distribution
from condens.errors import InputError
from condens.families.base import CompositeFamily, Family, estimate, resolve
from condens.families.likelihood import Likelihood
from condens.families.linked import has_links, to_linked
from condens.families.links import LINKS
from condens.families.scalar import declare_to_numba
from condens.families.sufficient import Term
from condens.families.support_check import covers
from condens.observations import Observations
from condens.seeds import stream

# How far `fit`'s loss, the CDF at a quantile, and a density may be from what the others imply.
LOSS_TOLERANCE, CDF_TOLERANCE, DENSITY_TOLERANCE = 1e-7, 1e-8, 1e-4
# An estimate is no MLE if moving it by this fraction lowers the loss by more than rounding could.
NUDGE, LEAST_IMPROVEMENT = 1e-3, 1e-11
# A family's own formulas are compared with its distribution at these quantiles. They may differ by
# the first tolerance as a fraction, or by the second outright.
FORMULA_LEVELS = np.array([1e-6, 0.01, 0.2, 0.5, 0.8, 0.99, 1 - 1e-6])
FORMULA_TOLERANCES = 1e-6, 1e-14


def check(family: Any, y: ArrayLike | None = None) -> None:
    """Test a family, and raise an error that lists whatever is wrong with it.

    It checks that `fit` compiles, returns the mean log loss of the `distribution` that it
    describes, and maximises the likelihood, with weights and exposures; and that the density, the
    CDF and the quantiles agree. For a family that is only a density it checks the links, `fixed`,
    `ranges` and `start`, and that the search finds a maximum. `log_density` and `log_survival`
    must agree with `distribution`, whether a parameter is one number or one for each point.

    Parameters
    ----------
    family : str, Family or subclass of Family
        A `Family` class or instance, or a registered name.
    y : array-like, optional
        Typical responses. By default some are simulated inside the family's support.

    Raises
    ------
    InputError
        If anything is wrong. A family that passes gives no output.

    See Also
    --------
    register : Make the family available by name.

    Examples
    --------
    >>> from condens import families
    >>> families.check("gamma")
    """
    family = resolve(family)
    sample = example(family) if y is None else Observations.of(np.asarray(y))
    rng, n = stream(0, "family check"), len(sample.y)
    exposure = rng.uniform(0.5, 2, n) if family.takes_exposure else None
    if family.takes_trials:
        failures = rng.negative_binomial(3, 0.5, n) + 1
        if y is None:
            sample = Observations.of(rng.negative_binomial(1, 0.3, n))
        exposure = sample.y + failures
    sample = Observations.of(sample.y, rng.integers(1, 4, n), exposure)
    family = family.for_sample(sample)
    faults = list(_faults_of_form(family, sample)) or list(_faults_of_fit(family, sample))
    if faults:
        raise InputError(f'family "{family.name}" fails its check:\n- ' + "\n- ".join(faults))


def example(family: Family, n: int = 300, seed: int = 0) -> Observations:
    """A sample inside the family's support."""
    rng, width = stream(seed, "family example"), len(family.support.margins)
    shape = (n, width) if width else n
    shares, zero = rng.beta(2, 4, shape), rng.random(shape) < 0.3
    samples: list[Array] = [
        rng.normal(0.3, 1, shape),
        np.where(zero, 0, rng.gamma(3, 2, shape)),
        rng.gamma(3, 2, shape),
        np.where(zero, shares > 0.3, shares),
        np.where(zero, 0, shares),
        shares,
        shares / shares.sum(-1, keepdims=True),
        rng.negative_binomial(3, 0.5, shape),
        zero,
    ]
    # Without an exposure there is one trial.
    for sample in map(Observations.of, [zero] if family.takes_trials else samples):
        if covers(family.for_sample(sample), sample):
            return sample
    raise InputError(
        f'Pass some responses inside the support of "{family.name}": check(family, y).'
    )


def _faults_of_form(family: Family, sample: Observations) -> Iterator[str]:
    if not family.parameters or isinstance(family.parameters, str):
        yield 'parameters must be a tuple of names, such as ("scale",).'
    if family.has_statistics:
        for term in family.terms():
            yield from _faults_of_term(term, term.select(sample)[1])
    elif not sample.is_vector:
        yield from _faults_of_search(family, sample)


def _faults_of_search(family: Family, sample: Observations) -> Iterator[str]:
    """What would keep the search for the MLE from beginning, or send it astray."""
    if not has_links(family):
        yield f"without fit(), links needs one of {', '.join(LINKS)} for each parameter."
        return
    for attribute in ("fixed", "ranges"):
        if not set(getattr(family, attribute)) <= set(family.parameters):
            yield f"{attribute} must hold only names of parameters."
    start = family.start(sample.y)
    if start is None:
        return
    start = np.array(start, float)
    if start.shape != (len(family.parameters),) or not np.isfinite(to_linked(family, start)).all():
        yield "start() must return one value for each parameter, inside the range of its link."
    elif np.isinf(Likelihood.of(family, sample).log_loss(start)):
        yield "start() must return parameters at which every response has a density above 0."
    else:
        yield from _faults_of_formulas(family, start)


def _faults_of_term(term: Term, sample: Observations) -> Iterator[str]:
    import numba

    declare_to_numba()
    family = term.family
    constants = np.array(family.constants(sample), float)
    values = family.statistics(sample.y, sample.exposure, constants)
    if np.ndim(values) != 2 or len(values) != len(sample) or not np.isfinite(values).all():
        yield "statistics() must return a finite matrix with one row for each response."
        return
    out = np.full(len(family.parameters), np.nan)
    try:
        compiled = numba.njit(boundscheck=True, error_model="numpy")(family.fit)
        compiled(values.mean(0), constants, out)
    except IndexError:
        yield "fit() reads or writes past the end of means, constants or out."
    except (numba.core.errors.NumbaError, TypeError):
        yield (
            "numba cannot compile fit(). Make it a @staticmethod of (means, constants, out) "
            "that uses only arithmetic, loops and the math module."
        )
    else:
        if np.isnan(out).any():
            yield "fit() must write every parameter into out."


def _faults_of_fit(family: Family, sample: Observations) -> Iterator[str]:
    found, likelihood = estimate(family, sample), Likelihood.of(family, sample)
    values = np.array(list(found.parameters.values()))
    at_mle = likelihood.log_loss(values)
    if not np.isclose(found.impurity, at_mle, rtol=LOSS_TOLERANCE, atol=LOSS_TOLERANCE):
        yield (
            f"fit() returns {found.impurity:.8g}, but the mean of -log density at its parameters "
            f"is {at_mle:.8g}. Keep every constant, so that families compare."
        )
    # Probabilities that must sum to 1 cannot be moved one at a time.
    if family.has_statistics and family.n_free == len(family.parameters) - len(family.fixed):
        for name, nudge in zip(family.parameters, np.diag(NUDGE * values), strict=True):
            nearby = min(likelihood.log_loss(values + nudge), likelihood.log_loss(values - nudge))
            if name not in family.fixed and nearby < at_mle - LEAST_IMPROVEMENT:
                yield f"fit() does not give the MLE: another {name} has a higher likelihood."

    if not isinstance(family, CompositeFamily) and family.support.discrete != hasattr(
        found.distribution, "logpmf"
    ):
        yield "support and distribution() disagree on whether the response is discrete."
        return
    fitted = family.distributions(values[None])
    margins = [fitted.margin(j) for j in range(len(family.support.margins))]
    for distribution in margins or [fitted]:
        yield from _faults_of_distribution(distribution)
    if has_links(family) and fitted.measure.ordered:
        yield from _faults_of_formulas(family, values)


def _faults_of_formulas(family: Family, values: Vector) -> Iterator[str]:
    """Compare `log_density` and `log_survival` with `distribution`, as a search calls them."""
    one = family.distributions(values[None])
    inside = one.ppf(FORMULA_LEVELS)
    inside = inside[family.support.contains(inside)]
    # A bound or an entry may lie below the support, or between two counts.
    anywhere = np.r_[inside, inside + 0.5, inside.min() - 1, -1.0, 0.0]
    for name, y, expected, where in [
        ("log_density", inside, one.pdf(inside), "on the support"),
        ("log_survival", anywhere, one.sf(anywhere), "everywhere, below the support too"),
    ]:
        columns = np.tile(values[:, None], len(y))
        shared = np.isin(family.parameters, family.fixed)
        mixed = [
            column[0] if is_shared else column
            for column, is_shared in zip(columns, shared, strict=True)
        ]
        with np.errstate(all="ignore"):
            results = [np.exp(getattr(family, name)(y, *each)) for each in (columns, mixed)]
        if not all(
            np.shape(each) == y.shape and np.allclose(each, expected, *FORMULA_TOLERANCES)
            for each in results
        ):
            yield f"{name}() does not agree with distribution() {where}."


def _faults_of_distribution(one: Distribution) -> Iterator[str]:
    p = np.linspace(0.05, 0.95, 19)
    y = one.ppf(p)
    smooth, excess = ~one.measure.has_mass(y), one.cdf(y) - p
    if (excess < -CDF_TOLERANCE).any() or (excess[smooth] > CDF_TOLERANCE).any():
        yield "the distribution's cdf does not invert its ppf."
    if one.measure.discrete:
        step = np.full(len(y), 0.5)
    else:
        # A small part of the distance to the next quantile suits a density of any scale.
        y, step = y[smooth], 1e-5 * (one.ppf(p + 0.04) - y)[smooth]
    slope = (one.cdf(y + step) - one.cdf(y - step)) / (2 * step)
    if not np.allclose(slope, one.pdf(y), rtol=DENSITY_TOLERANCE, atol=0):
        yield "the distribution's density does not match its cdf."

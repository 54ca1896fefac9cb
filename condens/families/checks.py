"""The tests that every family must pass, for users to run on their own."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from condens.arrays import Array, Vector
from condens.errors import InputError
from condens.families.base import Family, Law, log_density
from condens.families.fitness import fits
from condens.families.registry import resolve
from condens.families.sample import Sample
from condens.families.scalar import declare_to_numba
from condens.families.terms import estimate
from condens.seeds import stream


def check(family: Any, y: ArrayLike | None = None) -> None:
    """Test a family, and raise an error that lists whatever is wrong with it.

    It checks that `fit` compiles, returns the mean log loss of the `distribution` that it
    describes, and maximises the likelihood, with weights and exposures; and that the density, the
    CDF and the quantiles agree.

    Parameters
    ----------
    family
        A `Family` class or instance, or a registered name.
    y
        Typical responses. By default some are simulated inside the family's support.

    Examples
    --------
    >>> check("gamma")
    """
    family = resolve(family)
    sample = example(family) if y is None else Sample.of(np.asarray(y))
    rng, n = stream(0, "family check"), len(sample.y)
    exposure = rng.uniform(0.5, 2, n) if family.takes_exposure else None
    sample = Sample.of(sample.y, rng.integers(1, 4, n), exposure)
    family = family.for_sample(sample)
    faults = list(_faults_of_form(family, sample)) or list(_faults_of_fit(family, sample))
    if faults:
        raise InputError(f'family "{family.name}" fails its check:\n- ' + "\n- ".join(faults))


def example(family: Family, n: int = 300, seed: int = 0) -> Sample:
    """A sample inside the family's support."""
    rng, width = stream(seed, "family example"), len(family.support.margins)
    shape = (n, width) if width else n
    shares, zero = rng.beta(2, 4, shape), rng.random(shape) < 0.3
    options: list[Array] = [
        rng.normal(0.3, 1, shape),
        np.where(zero, 0, rng.gamma(3, 2, shape)),
        rng.gamma(3, 2, shape),
        np.where(zero, 0, shares),
        shares,
        shares / shares.sum(-1, keepdims=True),
        rng.negative_binomial(3, 0.5, shape),
        zero,
    ]
    for sample in map(Sample.of, options):
        if fits(family.for_sample(sample), sample):
            return sample
    raise InputError(
        f'Pass some responses inside the support of "{family.name}": check(family, y).'
    )


def _faults_of_form(family: Family, sample: Sample) -> Iterator[str]:
    import numba

    declare_to_numba()
    if not family.parameters or isinstance(family.parameters, str):
        yield 'parameters must be a tuple of names, such as ("scale",).'
    for term in family.terms():
        seen = term.select(sample)[1]
        values = term.family.statistics(seen.y, seen.exposure, term.family.constants(seen))
        if np.ndim(values) != 2 or len(values) != len(seen.y) or not np.isfinite(values).all():
            yield "statistics() must return a finite matrix with one row for each response."
            continue
        means, constants = values.mean(0), np.array(term.family.constants(seen), float)
        out = np.full(len(term.family.parameters), np.nan)
        try:
            numba.njit(boundscheck=True, error_model="numpy")(term.family.fit)(
                means, constants, out
            )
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


def _faults_of_fit(family: Family, sample: Sample) -> Iterator[str]:
    found = estimate(family, sample)
    values = np.array(list(found.parameters.values()))

    def loss(values: Vector) -> float:
        rows = np.tile(values, (len(sample.y), 1))
        rows = family.exposed(rows, sample.exposure) if family.takes_exposure else rows
        with np.errstate(all="ignore"):
            logs = log_density(family.distribution(*rows.T), sample.y)
        return -float(np.average(logs, weights=sample.weights))

    at_mle = loss(values)
    if not np.isclose(found.impurity, at_mle, rtol=1e-7, atol=1e-7):
        yield (
            f"fit() returns {found.impurity:.8g}, but the mean of -log density at its parameters "
            f"is {at_mle:.8g}. Keep every constant, so that families compare."
        )
    # Probabilities that must sum to 1 cannot be moved one at a time.
    unconstrained = family.n_free == len(family.parameters) - len(family.fixed)
    for j, name in enumerate(family.parameters if unconstrained else ()):
        nudge = 1e-3 * values[j] * (np.arange(len(values)) == j)
        if (
            name not in family.fixed
            and np.fmin(loss(values + nudge), loss(values - nudge)) < at_mle - 1e-11
        ):
            yield f"fit() does not give the MLE: another {name} has a higher likelihood."
    law, margins = found.distribution, family.support.margins
    for j, support in enumerate(margins or (family.support,)):
        yield from _faults_of_law(
            law.margin(j) if margins else law, support.discrete, support.atoms
        )


def _faults_of_law(law: Law, discrete: bool, atoms: tuple[float, ...]) -> Iterator[str]:
    if discrete != hasattr(law, "logpmf"):
        yield "support and distribution() disagree on whether the response is discrete."
        return
    p = np.linspace(0.05, 0.95, 19)
    y = law.ppf(p)
    smooth = ~np.isin(y, atoms) & (not discrete)
    if (law.cdf(y) < p - 1e-8).any() or (law.cdf(y) > p + 1e-8)[smooth].any():
        yield "the distribution's cdf does not invert its ppf."
    step = np.full(len(y), 0.5) if discrete else 1e-5 * (law.ppf(p + 0.04) - y)
    y, step = (y, step) if discrete else (y[smooth], step[smooth])
    slope = (law.cdf(y + step) - law.cdf(y - step)) / (2 * step)
    if not np.allclose(slope, np.exp(log_density(law, y)), rtol=1e-4, atol=0):
        yield "the distribution's density does not match its cdf."

"""The class that a family is written as, and its fit to one sample."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from condens.arrays import Vector
from condens.distributions.parametric import ScipyFrozen
from condens.distributions.scipy_style import ScipyStyle
from condens.errors import InputError, suggestion
from condens.families.likelihood import Likelihood
from condens.families.registry import REGISTRY, find
from condens.families.search import converged_mle
from condens.families.sufficient import SufficientStatistics
from condens.families.support_check import check_support
from condens.observations import Observations


@dataclass(frozen=True)
class Estimate:
    """A maximum-likelihood fit. `impurity` is the mean of -log density at it."""

    parameters: dict[str, float]
    impurity: float
    distribution: ScipyFrozen


class Family(SufficientStatistics):
    """A parametric family: a density, and a way to its maximum-likelihood estimate (MLE).

    A subclass sets `name`, `parameters` and `support`, and defines `distribution`. For trees it
    also defines `statistics` and `fit`, which give the MLE from sums. Without those, `mle` finds
    it by a search that needs `links`. Everything else is optional. Its instance attributes are its
    options: they are saved with a fit, and passed back to the constructor by name.

    Attributes
    ----------
    name : str
        What ``family=`` calls it.
    aliases : tuple of str
        Other names for it.
    parameters : tuple of str
        Their names, in the order that `fit` writes them and `distribution` takes them.
    links : tuple of str
        For each parameter, "identity", "log" or "logit": what maps its range onto the line.
    support : Support
        The possible responses: ``families.REAL``, ``POSITIVE``, ``NON_NEGATIVE``, ``UNIT`` (between
        0 and 1) or ``COUNTS``.
    fixed : tuple of str
        The parameters that a leaf does not estimate for itself.
    ranges : dict
        By name, the least and the greatest value that a search may give a parameter.
    like_mean : str or None
        A parameter that says little beside the mean, which short reports leave out.
    maxima : int
        How many of the statistics, the last ones, combine by maximum instead of by sum.
    takes_exposure : bool
        Whether a formula may have an offset. If so, define `exposed`.
    takes_trials : bool
        Whether it models cbind(successes, failures). The exposure is then the number of trials.

    See Also
    --------
    check : Test a subclass.
    register : Make a subclass available by name.

    Examples
    --------
    >>> from condens import families
    >>> estimate = families.Gaussian().mle([1.0, 2.0, 6.0])
    >>> round(estimate.parameters["sd"], 3)
    2.16
    """

    @classmethod
    def automatic(cls) -> Family | None:
        """What ``family="auto"`` offers of this class, if anything."""
        return cls()

    def for_sample(self, sample: Observations) -> Family:
        """The family fitted to this kind of response: for a vector, one copy for each column."""
        if not sample.is_vector:
            return self
        copies = [self] * len(sample.names)
        return REGISTRY["product"](*copies).for_sample(sample)

    def mle(
        self, y: ArrayLike, weights: ArrayLike | None = None, exposure: ArrayLike | None = None
    ) -> Estimate:
        """Fit the family to one sample by maximum likelihood, with no predictors.

        Parameters
        ----------
        y : array-like
            The responses: numbers, or rows by columns for a family of vectors.
        weights : array-like, optional
            How many times each response counts.
        exposure : array-like, optional
            Each response's exposure, or for a binomial its number of trials.

        Returns
        -------
        Estimate
            Its ``parameters`` are a dict, its ``impurity`` is the mean of -log density, and its
            ``distribution`` is the fitted distribution, with scipy's methods.

        See Also
        --------
        condens.cadet : With the formula ``"y ~ 1"``, the same fit with standard errors and plots.

        Examples
        --------
        >>> from condens import families
        >>> families.Poisson().mle([2, 10], exposure=[1, 3]).parameters
        {'lambda': 3.0}
        """
        return estimate(self, Observations.of(y, weights, exposure))


class CompositeFamily(Family):
    """A family that scipy lacks. It defines `distributions`, and `distribution` follows."""

    def distribution(self, *parameters: Vector) -> ScipyStyle:
        columns = np.broadcast_arrays(*parameters)
        rows = np.column_stack([column.ravel() for column in columns]).astype(float)
        return ScipyStyle(self.distributions(rows), columns[0].shape)


def estimate(family: Family, sample: Observations) -> Estimate:
    family = family.for_sample(sample)
    check_support(family, sample)
    if family.has_statistics_for(sample):
        terms = [term.with_constants(sample) for term in family.terms()]
        losses, parts = zip(*(term.solve(term.select(sample)[1]) for term in terms), strict=True)
        values, impurity = np.hstack(parts)[0], sum(losses) / float(sample.weights.sum())
    else:
        likelihood = Likelihood.of(family, sample)
        values = likelihood.maximum() if sample.is_vector else converged_mle(family, sample)
        impurity = likelihood.log_loss(values)
    parameters = dict(zip(family.parameters, values.tolist(), strict=True))
    return Estimate(parameters, impurity, family.distribution(*values))


def resolve(family: Any, trials: bool = False) -> Family:
    """Return the family that a name, in any of its spellings, a class or an instance means.

    As in R, "binomial" means the Bernoulli, unless the response has `trials`.
    """
    if isinstance(family, Family):
        return family
    if isinstance(family, type) and issubclass(family, Family):
        return family()
    if not isinstance(family, str):
        raise InputError(f'A family is a name such as "gamma", or a Family, not {family!r}.')
    found = find(family)
    if found is None:
        raise InputError(
            f'There is no family "{family}".{suggestion(family, [*REGISTRY, "auto"])}\n'
            f"The families are {', '.join(sorted(REGISTRY))}."
        )
    return REGISTRY["bernoulli"]() if found.name == "binomial" and not trials else found()

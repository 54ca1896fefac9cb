"""What a family defines."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, ClassVar, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from condens.arrays import Array, Matrix, Vector
from condens.families.sample import Sample
from condens.families.support import REAL, Support

if TYPE_CHECKING:
    from condens.families.terms import Estimate, Term

# A frozen scipy distribution whose parameters are arrays, or anything with the same methods.
Law: TypeAlias = Any


class Family:
    """A parametric family with sufficient statistics.

    A subclass sets `name`, `parameters` and `support`, and defines `statistics`, `fit` and
    `distribution`. Everything else is optional. Its instance attributes are its options: they are
    saved with a fit, and passed back to the constructor by name.

    Attributes
    ----------
    name, aliases
        What ``family=`` calls it.
    parameters
        Their names, in the order that `fit` writes them and `distribution` takes them.
    support
        A `Support`, such as ``families.POSITIVE``.
    fixed
        The parameters that a leaf does not estimate for itself.
    like_mean
        A parameter that says little beside the mean, which short reports leave out.
    maxima
        How many of the statistics, the last ones, combine by maximum instead of by sum.
    takes_exposure
        Whether a formula may have an offset. If so, define `exposed`.

    Examples
    --------
    >>> from condens import families
    >>> estimate = families.Gaussian().mle([1.0, 2.0, 6.0])
    >>> round(estimate.parameters["sd"], 3)
    2.16
    """

    name: ClassVar[str]
    aliases: ClassVar[tuple[str, ...]] = ()
    maxima: ClassVar[int] = 0
    takes_exposure: ClassVar[bool] = False
    # Typed as Any because a family may also define them as properties.
    parameters: Any = ()
    support: Any = REAL
    fixed: Any = ()
    like_mean: Any = None

    def constants(self, sample: Sample) -> Vector:
        """Numbers worked out once from all rows, for `statistics` and `fit`.

        By default a typical value to centre by, and the floor on a standard deviation.
        """
        return np.array([sample.centre, sample.least_sd])

    def statistics(self, y: Vector, exposure: Vector, constants: Vector) -> Matrix:
        """Each row's sufficient statistics, rows by statistics."""
        raise NotImplementedError(f"{type(self).__name__} must define statistics().")

    @staticmethod
    def fit(means: Vector, constants: Vector, out: Vector) -> float:
        """Write the MLE into `out` and return the mean of -log density at it, constants and all.

        `means` holds the statistics' weighted means, or maxima. numba compiles this function, so
        keep to arithmetic, loops and the `math` module.
        """
        raise NotImplementedError("A family must define fit().")

    def distribution(self, *parameters: Any, **named: Any) -> Law:
        """A frozen scipy distribution with these parameters, which are arrays."""
        raise NotImplementedError(f"{type(self).__name__} must define distribution().")

    def on_boundary(self, parameters: Matrix) -> Array | bool:
        """Which rows of parameters give density 0 to a response that the family allows."""
        return False

    def exposed(self, parameters: Matrix, exposure: Vector) -> Matrix:
        """The parameters of rows with this exposure, from those for an exposure of 1."""
        return parameters * exposure[:, None]

    def shared_range(self, sample: Sample) -> tuple[float, float] | None:
        """Where to search for the last constant, if it is a parameter that all leaves share."""
        return None

    def standard_errors(self, parameters: Matrix, n: Vector) -> Matrix | None:
        """Standard errors in closed form, where the likelihood's curvature does not give them."""
        return None

    @classmethod
    def automatic(cls) -> Family | None:
        """What ``family="auto"`` offers of this class, if anything."""
        return cls()

    def for_sample(self, sample: Sample) -> Family:
        """The family fitted to this kind of response: for a vector, one copy for each column."""
        from condens.families.product import Product

        return Product(*[self] * len(sample.names)).for_sample(sample) if sample.is_vector else self

    def terms(self) -> tuple[Term, ...]:
        """The parts whose log-likelihoods add up to this family's."""
        from condens.families.terms import Term

        return (Term(self),)

    def mle(
        self, y: ArrayLike, weights: ArrayLike | None = None, exposure: ArrayLike | None = None
    ) -> Estimate:
        """Fit the family to one sample: its `parameters`, `impurity` and `distribution`."""
        from condens.families.terms import estimate

        return estimate(self, Sample.of(y, weights, exposure))  # type: ignore[arg-type]

    def options(self) -> dict[str, Any]:
        return dict(vars(self))

    @property
    def n_free(self) -> int:
        """The number of parameters that a leaf estimates."""
        return len(self.parameters) - len(self.fixed)

    @property
    def label(self) -> str:
        """The name in reports, with any option that is a number."""
        numbers = [f"{k}={v:g}" for k, v in self.options().items() if isinstance(v, float)]
        return f"{self.name}({', '.join(numbers)})" if numbers else self.name

    def __repr__(self) -> str:
        given = (f"{k}={v!r}" for k, v in self.options().items() if v not in (None, (), False))
        return f"{type(self).__name__}({', '.join(given)})"

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash(self.name)


def is_discrete(support: Support) -> bool:
    """Whether a response, or every column of it, gets probabilities."""
    return all(each.discrete for each in support.margins or (support,))


def log_density(law: Law, y: Array) -> Array:
    """A law's log density, which scipy calls by another name when it is a probability."""
    return law.logpmf(y) if hasattr(law, "logpmf") else law.logpdf(y)

"""A vector response whose columns are independent within a leaf."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from condens.arrays import Matrix, Vector
from condens.distributions import Distribution
from condens.distributions.joint import Independent
from condens.errors import InputError
from condens.families.base import CompositeFamily, Family, resolve
from condens.families.registry import register
from condens.families.sufficient import Term
from condens.families.support import Support, vector
from condens.observations import Observations


@register
class Product(CompositeFamily):
    """One family for each column of a vector response, independent within a leaf.

    Parameters
    ----------
    *each : str or Family
        The family of each column, in order.
    parts : tuple of str or Family, optional
        The same as one argument, which is how a saved fit gives them.
    names : tuple of str, optional
        The names of the columns. A model fills them in from the response.

    See Also
    --------
    MultivariateGaussian : For columns that are correlated within a leaf.

    Examples
    --------
    >>> from condens import families
    >>> estimate = families.Product("gaussian", "poisson").mle([[1.0, 0.0], [3.0, 5.0]])
    >>> {name: round(value, 2) for name, value in estimate.parameters.items()}
    {'mean[y1]': 2.0, 'sd[y1]': 1.0, 'lambda[y2]': 2.5}
    """

    name = "product"

    def __init__(
        self, *each: Any, parts: tuple[Any, ...] = (), names: tuple[str, ...] = ()
    ) -> None:
        self.parts = tuple(resolve(part) for part in each or parts)
        self.names = tuple(names) or tuple(f"y{j + 1}" for j in range(len(self.parts)))
        if len(self.parts) < 2 or any(p.support.margins or p.support.period for p in self.parts):
            raise InputError(
                "A product needs a family of one number, not an angle, for each response,\n"
                'such as families.Product("gamma", "poisson").'
            )
        if any(part.takes_trials for part in self.parts):
            raise InputError(
                "A product has no trials. Model cbind(successes, failures) on its own."
            )

    def for_sample(self, sample: Observations) -> Family:
        if len(sample.names) != len(self.parts):
            return self
        parts = (p.for_sample(column) for p, column in zip(self.parts, sample.columns, strict=True))
        return Product(*parts, names=sample.names)

    def _named(self, attribute: str) -> tuple[str, ...]:
        pairs = zip(self.parts, self.names, strict=True)
        return tuple(f"{each}[{name}]" for part, name in pairs for each in getattr(part, attribute))

    def _blocks(self) -> list[tuple[Family, slice]]:
        """Each part, and where its parameters are among the product's."""
        ends = np.cumsum([len(part.parameters) for part in self.parts])
        return [(p, slice(e - len(p.parameters), e)) for p, e in zip(self.parts, ends, strict=True)]

    @property
    def parameters(self) -> tuple[str, ...]:
        return self._named("parameters")

    @property
    def links(self) -> tuple[str, ...]:
        return tuple(link for part in self.parts for link in part.links)

    @property
    def fixed(self) -> tuple[str, ...]:
        return self._named("fixed")

    @property
    def n_free(self) -> int:
        return sum(part.n_free for part in self.parts)

    @property
    def support(self) -> Support:
        return vector(tuple(part.support for part in self.parts))

    @property
    def label(self) -> str:
        return " x ".join(part.label for part in self.parts)

    def terms(self) -> tuple[Term, ...]:
        return tuple(
            replace(t, column=j) for j, part in enumerate(self.parts) for t in part.terms()
        )

    def distributions(self, parameters: Matrix) -> Distribution:
        return Independent([part.distributions(parameters[:, at]) for part, at in self._blocks()])

    def on_boundary(self, parameters: Matrix) -> Vector:
        found = np.zeros(len(parameters), bool)
        for part, at in self._blocks():
            found |= part.on_boundary(parameters[:, at])
        return found

    @classmethod
    def automatic(cls) -> None:
        return None

    def __repr__(self) -> str:
        return f"Product({', '.join(map(repr, self.parts))})"

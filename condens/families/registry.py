"""Families by name."""

import re
from typing import Any, TypeVar

from condens.errors import InputError
from condens.families.density import Density

F = TypeVar("F", bound=type[Density])

# The values are subclasses of `Family`, which is built on this module.
REGISTRY: dict[str, type[Any]] = {}
# Those that are only a term of another family. A saved fit names them, but a user cannot.
TERMS: dict[str, type[Any]] = {}
# No user's family may have one of these names. It takes the place of any other built-in one, so
# that a release's new families cannot break a program that wrote its own.
_RESERVED_NAMES = (
    "auto gamma lognormal lnorm exponential exp inversegaussian invgauss wald rayleigh pareto "
    "weibull boxcox bccg lms categorical multinomial class vonmises poisson pois negativebinomial "
    "nbinom negbin nb geometric geom bernoulli binomial multivariategaussian multivariatenormal "
    "mvnorm mvn multivariatelognormal logisticnormal product gaussian normal norm uniform unif "
    "beta dirichlet zerogamma zaga zerolognormal zerobeta bezi"
)
RESERVED = frozenset(_RESERVED_NAMES.split())


def is_built_in(definition: Any) -> bool:
    return definition.__module__.startswith("condens.")


def register(family: F) -> F:
    """Make a `Family` subclass available by name, to ``family=``, ``"auto"`` and `load`.

    Use it as a class decorator. Registering a name again replaces your earlier class, as happens
    when a notebook cell is run twice.

    Parameters
    ----------
    family : subclass of Family
        The class. Its attribute ``name`` is what it will be called.

    Returns
    -------
    subclass of Family
        The same class.

    See Also
    --------
    check : Test the family before you use it.

    Examples
    --------
    >>> from condens import families
    >>> families.register(families.Gamma)
    <class 'condens.families.positive.Gamma'>
    """
    if not (isinstance(family, type) and issubclass(family, Density)):
        raise InputError(f"register needs a subclass of families.Family, not {family!r}.")
    if not isinstance(getattr(family, "name", None), str):
        raise InputError(f'{family.__name__} has no name. Set one, such as name = "my_family".')
    if _spelling(family.name) in RESERVED and not is_built_in(family):
        raise InputError(f'The family name "{family.name}" is built in. Choose another.')
    REGISTRY[family.name] = family
    return family


def register_term(family: F) -> F:
    TERMS[family.name] = family
    return family


def _spelling(name: str) -> str:
    return re.sub(r"[\s._-]", "", name.lower())


def find(name: str) -> type[Any] | None:
    """The class that a name means, in any of its spellings."""
    is_reserved = _spelling(name) in RESERVED
    for family in sorted(REGISTRY.values(), key=lambda each: is_built_in(each) != is_reserved):
        if _spelling(name) in map(_spelling, (family.name, *family.aliases)):
            return family
    return None


def restore(name: str, options: dict[str, Any]) -> Any:
    """Rebuild a saved family from its name and options."""
    if name in TERMS:
        return TERMS[name](**options)
    if name not in REGISTRY:
        raise InputError(
            f'This fit uses the family "{name}", which is not registered.\n'
            "Define its class and pass it to condens.families.register before loading."
        )
    return REGISTRY[name](**options)

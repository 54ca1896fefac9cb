"""Every public callable documents its parameters with their types, its result and an example.

pytest runs the examples, as doctests.
"""

import inspect

import pytest
from numpydoc.validate import validate

import condens
import condens.sklearn

# numpydoc's codes for: no docstring; a parameter that is left out, unknown, untyped, undescribed or
# malformed; no Returns; no See Also; no Examples.
FAULTS = {"GL08", "PR01", "PR02", "PR04", "PR07", "PR10", "RT01", "SA01", "EX01"}
# The package makes or raises these, so their constructors' parameters are not public.
NOT_CONSTRUCTED = [
    "condens.Fit",
    "condens.TreeFit",
    "condens.Report",
    "condens.distributions.Distribution",
    "condens.errors.InputError",
    "condens.errors.CondensWarning",
]
DISTRIBUTION_METHODS = ["pdf", "logpdf", "cdf", "sf", "ppf", "mass", "mean", "var", "rvs", "margin"]


def public_callables():
    names = [*NOT_CONSTRUCTED, "condens.families.Family.mle"]
    for module in (condens, condens.families, condens.sklearn):
        exported = [name for name in module.__all__ if callable(getattr(module, name))]
        names += [f"{module.__name__}.{name}" for name in exported]
    for kind in (condens.Fit, condens.TreeFit, condens.Report):
        methods = [name for name, member in vars(kind).items() if inspect.isfunction(member)]
        names += [f"condens.{kind.__name__}.{name}" for name in methods if name[0] != "_"]
    names += [f"condens.distributions.Distribution.{name}" for name in DISTRIBUTION_METHODS]
    names += [f"condens.sklearn.CadetRegressor.{name}" for name in ("fit", "predict", "score")]
    return sorted(set(names))


def faults(name):
    wanted = FAULTS - {"PR01"} if name in NOT_CONSTRUCTED else FAULTS
    return {code: message for code, message in validate(name)["errors"] if code in wanted}


@pytest.mark.parametrize("name", public_callables())
def test_a_public_callable_is_documented(name):
    assert faults(name) == {}


def test_a_bare_docstring_is_caught():
    assert faults("condens.errors.suggestion").keys() == {"PR01", "RT01", "SA01", "EX01"}

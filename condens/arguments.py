"""Arguments that a model does not take, with pointers for their names in R and scikit-learn."""

import inspect
from collections.abc import Callable, Collection, Iterable
from functools import wraps
from typing import ParamSpec, TypeVar

from condens.errors import InputError, suggestion

P = ParamSpec("P")
T = TypeVar("T")

# Names are matched without their case, dots and underscores: num.trees is numtrees.
# By other packages' names: one of our arguments with a value, and what else to know.
_COUNTERPARTS = {
    "minbucket nodesize minnodesize minsize minsamplesleaf minchildweight": ("min_leaf=7", ""),
    "minsplit minsamplessplit": ("min_leaf=10", " A node needs twice as many rows to be split."),
    "maxdepth depth interactiondepth": ("max_depth=3", ""),
    "cp ccpalpha": ("prune=3.0", " That is in nats a split, not a share of the error."),
    "alpha mincriterion": ('prune="bic"', " Size is chosen by pruning, and not by tests."),
    "xval cv nfold nfolds foldid kfold": ("folds=5", ""),
    "ntree ntrees numtrees nestimators": ("n_trees=100", ""),
    "maxfeatures": ("mtry=1", " It is a count of predictors."),
    "randomstate randomseed setseed": ("seed=1", ""),
    "numthreads nthread nthreads ncores cores mccores": ("n_jobs=1", ""),
    "verbose trace dotrace": ("progress=True", ""),
    "weight caseweights sampleweight sampleweights": ('weights="w"', ""),
    "cluster clusters id group subject random": ('groups="id"', " It keeps related rows together."),
    "method dist distribution": ('family="gaussian"', ' For classes it is "categorical".'),
    "family": ('instrument="gamma"', " The estimate starts from that family, and may leave it."),
}
# The arguments that only some models take.
_OWNERS = {
    "min_leaf": "cadet() and cadet_forest()",
    "max_depth": "cadet() and cadet_forest()",
    "family": "cadet() and cadet_forest()",
    "monotone": "cadet() and cadet_forest()",
    "shrink": "cadet() and cadet_forest()",
    "prune": "cadet()",
    "n_trees": "cadet_forest()",
    "mtry": "cadet_forest()",
}
_ADVICE = {
    "offset exposure": 'Write it in the formula, as in "y ~ x + offset(log(exposure))".',
    "naaction narm dropna missing usesurrogate maxsurrogate": (
        "Leave it out: rows with a missing response are dropped, and those with a missing "
        "predictor are kept. To drop those too, pass data.dropna()."
    ),
    "control controls parms": "Pass each setting as an argument of its own.",
    "sigmaformula nuformula tauformula sigmafo": "Leave it out: one formula drives all parameters.",
    "link": "Leave it out: a regression uses its family's usual link.",
    "contrasts": 'Write them in the formula, before a bar, as in "y ~ C(g, contr.sum) | z".',
    "importance": "Leave it out, and call fit.importance() afterwards.",
    "strata": "Add that column to the formula as a predictor.",
    "maxnodes maxleafnodes": "Fit a tree with cadet(), and then call fit.prune(leaves=4).",
    "newdata": "Pass training rows as data=, and new rows to fit.predict().",
    "x y": 'Pass a formula such as "y ~ ." and a table that holds the response too.',
}


class UnknownArgument(InputError, TypeError):
    """Bad input that is also the error which Python raises for an unknown keyword."""


def check_arguments(names: Iterable[str], known: Collection[str], owner: str, verb: str) -> None:
    """Refuse a name that is not `known`. The message says that `owner` lacks it."""
    for name in names:
        if name not in known:
            raise UnknownArgument(
                f'{owner} has no option "{name}".{_pointer(name, known)}\n'
                f"{verb}() takes {', '.join(known)}."
            )


def explains_arguments(function: Callable[P, T]) -> Callable[P, T]:
    """Make a function refuse an unknown keyword with `check_arguments`."""
    known = list(inspect.signature(function).parameters)

    @wraps(function)
    def checked(*arguments: P.args, **options: P.kwargs) -> T:
        check_arguments(options, known, f"{function.__name__}()", function.__name__)
        return function(*arguments, **options)

    return checked


def _pointer(name: str, known: Collection[str]) -> str:
    bare = name.lower().replace(".", "").replace("_", "")
    for names, advice in _ADVICE.items():
        if bare in names.split():
            return f" {advice}"
    for names, (example, note) in _COUNTERPARTS.items():
        if bare in names.split():
            name = example.partition("=")[0]
            if name in known:
                return f" Use {name}=, as in {example}.{note}"
            break
    if name in _OWNERS:
        return f" Leave it out: {name}= is for {_OWNERS[name]}."
    return suggestion(name, known)

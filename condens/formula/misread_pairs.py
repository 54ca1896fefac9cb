"""A vector response of two columns that was probably meant as Surv() or as a binomial's counts."""

import re
from collections.abc import Sequence

import numpy as np

from condens.arrays import Array
from condens.formula.syntax import Node

# Names that say that two counts are the two outcomes of the same trials, in either order.
OUTCOME_NAMES = (
    (r"s|.*succ.*", r"f|.*fail.*"),
    (r".*(dead|died|deaths|killed).*", r".*(alive|surviv).*"),
    (r".*cases", r".*controls"),
    (r"(n_?)?yes", r"(n_?)?no"),
)


def surv_pointer(terms: Sequence[Node], y: Array) -> str:
    """The remedy if the columns look like times and an event's indicator; else no text."""
    if len(terms) != 2:
        return ""
    times, status = (np.unique(column[~np.isnan(column)]) for column in y.T)
    if status.tolist() not in ([0, 1], [1, 2]) or len(times) <= 3 or times[0] < 0:
        return ""
    return write_surv(terms[0].text, terms[1].text)


def write_surv(time: str, event: str) -> str:
    return f"If these are censored times and their events, write Surv({time}, {event})."


def binomial_pointer(terms: Sequence[Node], y: Array) -> str:
    """The remedy if the columns are two counts; else no text."""
    if len(terms) != 2 or not ((y >= 0) & (y == np.floor(y))).all():
        return ""
    return 'If these are successes and failures, use family="binomial", in cadet() or a forest.'


def are_written_as_outcomes(first: Node, second: Node) -> bool:
    """Whether the second is something less the first, or their names say as much."""
    if any(
        node.kind == "sum" and node.value == "+-" and node.arguments[1] == first
        for node in second.walk()
    ):
        return True
    names = first.label.lower(), second.label.lower()
    return any(
        all(map(re.fullmatch, patterns, order))
        for patterns in OUTCOME_NAMES
        for order in (names, names[::-1])
    )

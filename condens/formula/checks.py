"""Training input from which no density could be learned."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import pandas as pd

from condens.arrays import Matrix
from condens.errors import InputError, warn
from condens.formula.columns import as_factor, as_numbers, kind_of, level_label, plain
from condens.formula.conversions import levels_in_order
from condens.formula.design import Design
from condens.formula.evaluate import Evaluator
from condens.formula.misread_pairs import are_written_as_outcomes, binomial_pointer, surv_pointer
from condens.formula.scope import Bindings
from condens.formula.syntax import Node
from condens.formula.text import listed
from condens.observations import Observations

# Below this ratio of singular values, a covariance is singular to double precision.
COLLINEAR = 1e-7
# A response is named as collinear if its loading on the axis of least spread exceeds this.
LEAST_LOADING = 1e-4
# A function's values for a row agree if they are this close, relatively and absolutely.
SAME_VALUE_RTOL = 1e-9
SAME_VALUE_ATOL = 1e-300


def check_roles(responses: Sequence[Node], terms: Sequence[Node], bindings: Bindings) -> None:
    """Refuse a predictor that reads all that a response reads, and so gives it away."""
    for response in responses:
        needed = set(bindings.columns([response]))
        for term in terms:
            if needed.issubset(bindings.columns([term])):
                raise InputError(
                    f'The predictor "{term.label}" is computed from the response '
                    f'"{response.label}".\nTake it out of the right side of the formula.'
                )


def check_row_by_row(term: Node, table: pd.DataFrame, evaluator: Evaluator) -> None:
    """Refuse a user's function whose value for a row depends on the other rows.

    It would mean something else on new data, and nothing would show it.
    """
    if len(table) < 2 or evaluator.bindings.functions.keys().isdisjoint(term.named("call")):
        return
    whole = pd.DataFrame(evaluator.value(term, table))
    second_half = slice(len(table) // 2, None)
    first_row = slice(0, 1)
    for rows in (second_half, first_row):
        alone = pd.DataFrame(evaluator.value(term, table.iloc[rows]))
        if not _tables_agree(whole.iloc[rows], alone):
            raise InputError(
                f'The value of "{term.label}" for a row depends on the other rows, so it '
                "would change on new data.\nCompute it as a column of the data, or use "
                "scale(), center() or mean(), which remember the training rows."
            )


def check_response(observations: Observations, terms: Sequence[Node]) -> None:
    """Refuse a constant response, and a vector of which one part follows from the rest."""
    y = observations.y
    for name, values in zip(observations.names, y.reshape(len(y), -1).T, strict=True):
        if values.min() == values.max():
            value = observations.levels[0] if observations.levels else level_label(values[0])
            rows = "its only row" if len(y) == 1 else f"all {len(y):,} rows"
            raise InputError(
                f'The response "{name}" is constant: it is {value} in {rows}.\n'
                "A distribution needs at least two different values."
            )
    if not observations.is_vector:
        return
    if y.min() >= 0 and observations.is_composition:
        # Shares of a whole are collinear by nature; their density is that of all but the last.
        y = y[:, :-1]
    has_one_total = np.ptp(observations.y.sum(axis=1)) == 0
    pointer = binomial_pointer(terms, observations.y) if has_one_total else ""
    _check_rank(observations.names, y, pointer)


def _check_rank(names: tuple[str, ...], y: Matrix, pointer: str) -> None:
    if len(y) <= y.shape[1]:
        raise InputError(f"{len(y)} rows are too few for {len(names)} responses. Give more rows.")
    centred = y - y.mean(axis=0)
    _, spreads, axes = np.linalg.svd(centred / np.abs(centred).max(axis=0), full_matrices=False)
    if spreads[-1] < COLLINEAR * spreads[0]:
        involved = [f'"{names[j]}"' for j in np.flatnonzero(np.abs(axes[-1]) > LEAST_LOADING)]
        raise InputError(
            f"The responses {listed(involved)} are collinear: one follows from the rest, so they "
            "have no joint density.\nLeave one out. If they are shares, scale them to sum to 1."
            f"\n{pointer}".rstrip()
        )


def _tables_agree(first: pd.DataFrame, second: pd.DataFrame) -> bool:
    return first.shape[1] == second.shape[1] and all(
        _columns_agree(plain(first.iloc[:, j]), plain(second.iloc[:, j]))
        for j in range(first.shape[1])
    )


def _columns_agree(first: pd.Series, second: pd.Series) -> bool:
    if {kind_of(first), kind_of(second)} <= {"numeric", "date"}:
        with np.errstate(all="ignore"):
            return np.allclose(
                as_numbers(first),
                as_numbers(second),
                rtol=SAME_VALUE_RTOL,
                atol=SAME_VALUE_ATOL,
                equal_nan=True,
            )
    return _labels(first) == _labels(second)


def _labels(column: pd.Series) -> list[str]:
    """Each row's level, or blank text if it is missing."""
    return [label if isinstance(label, str) else "" for label in as_factor(column).tolist()]


@contextmanager
def pointing_out_a_misread_pair(
    design: Design, observations: Observations, *, is_meant: bool
) -> Iterator[None]:
    """Around a fit of two columns that may be times and events, or successes and failures.

    A refusal gains a pointer. A fit that succeeds draws a warning if the signs are clear, unless
    the user has shown that it `is_meant`.
    """
    terms, y, has_trials = design.left.parts, observations.y, bool(design.response.trials)
    if len(terms) != 2 or design.left.surv is not None:
        yield
        return
    are_outcomes = are_written_as_outcomes(*terms)
    pair = np.column_stack([y, observations.exposure - y]) if has_trials else y
    to_surv = "" if are_outcomes else surv_pointer(terms, pair)
    to_binomial = "" if has_trials else binomial_pointer(terms, pair)
    try:
        yield
    except InputError as error:
        error.args = (f"{error}\n{to_surv or to_binomial}".rstrip(),)
        raise
    pointer = to_binomial if are_outcomes else to_surv
    if pointer and not is_meant:
        read_as = "successes and failures" if has_trials else "a vector of two responses"
        warn(f'"{terms[0].label}" and "{terms[1].label}" are modelled as {read_as}.\n{pointer}')


def warn_of_the_event(design: Design, table: pd.DataFrame) -> None:
    """For a model of the second of two sorted levels, if a categorical lists them the other way."""
    term, levels = design.left_side[0], design.response.levels
    if term.kind != "name" or len(levels) != 2:
        return
    if tuple(each for each in levels_in_order(table[term.value]) if each in levels) != levels:
        warn(
            f'The event is "{levels[1]}", since levels are sorted. For "{levels[0]}", as the '
            f"categories' order suggests, write the response as factor({term.text})."
        )

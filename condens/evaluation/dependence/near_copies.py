"""Screens for rows that are alike in their predictors, as one subject's are.

Each pairs some rows with a twin and with a control, the next most similar row. Were the rows
independent, the twin's response would be little closer than the control's.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from condens.arrays import Matrix, Vector
from condens.evaluation.dependence.evidence import (
    LEAST_GROUPS,
    MOST_ROWS,
    Suspects,
    are_smaller,
    ranks,
)
from condens.formula import Frame
from condens.formula.quoting import in_python
from condens.resampling.sampling import numbered

# A search for near copies looks at this many neighbours, in at most this many predictors.
NEIGHBOURS = 30
MOST_PREDICTORS = 50
# Near copies are this many times closer than the next neighbour, and closer than all but this
# fraction of nearest neighbours are when the columns are shuffled.
LEAST_GAP = 3
CHANCE_FRACTION = 0.05
# At least this fraction of the rows must have a twin.
LEAST_TWINNED = 0.2
# A column names the groups if it is equal in this much more of the twins than of the controls.
LEAST_AGREEMENT = 0.4
# Unused columns are tried as groups up to this number.
MOST_LABEL_COLUMNS = 200

NEAR_COPY = "rows with a near copy"
IF_GROUPS = "If new rows will come from new subjects or sites"
UNNAMED = f"{IF_GROUPS}, pass their column as groups=. For a series, pass time=."


def alike_rows(frame: Frame, rng: np.random.Generator) -> Suspects | None:
    """The rows that the first screen to find any proposes."""
    return _by_neighbours(frame, rng) or _by_ties(frame, rng)


def _by_neighbours(frame: Frame, rng: np.random.Generator) -> Suspects | None:
    """Rows with neighbours far closer than the rest, or with the same label in an unused column."""
    rows = _slab(frame)
    part = frame.take(rows)
    varied_first = sorted(part.columns, key=lambda column: -len(pd.unique(column)))
    x, y = ranks(np.column_stack(varied_first[:MOST_PREDICTORS])), ranks(part.observations.y)
    distances, neighbours = _nearest(x, min(NEIGHBOURS, len(x) - 1))

    by_chance = np.quantile(_nearest(rng.permuted(x, axis=0), 1)[0], CHANCE_FRACTION)
    is_gap = (LEAST_GAP * distances[:, :-1] < distances[:, 1:]) & (distances[:, :-1] < by_chance)
    # A row's near copies are its neighbours up to the last gap.
    is_copy = np.cumsum(is_gap[:, ::-1], axis=1)[:, ::-1] > 0
    twins = _twins(np.column_stack([is_copy, np.zeros(len(x), bool)]), neighbours)
    if _are_alike(y, twins):
        return Suspects(rows, _linked(is_copy, neighbours), NEAR_COPY, _remedy(part, twins))

    for name, labels in _label_columns(part):
        twins = _twins(labels[neighbours] == labels[:, None], neighbours)
        if _are_alike(y, twins):
            return Suspects(rows, labels, f"rows with the same {name}", _grouping(name))
    return None


def _by_ties(frame: Frame, rng: np.random.Generator) -> Suspects | None:
    """Rows with one value of a numeric predictor, against those with the next values."""
    y = ranks(frame.observations.y)
    for predictor, column in zip(frame.design.predictors, frame.columns, strict=True):
        if predictor.levels:
            continue
        _, labels, sizes = np.unique(column, return_inverse=True, return_counts=True)
        # So common a value is a zero or a default, and no subject's own.
        is_group = (sizes > 1) & (sizes <= len(frame) / LEAST_GROUPS * 2)
        if is_group.sum() < LEAST_GROUPS or sizes[is_group].sum() < LEAST_TWINNED * len(frame):
            continue
        twins = _tied_twins(labels, sizes, is_group, rng)
        own, twin, below, above = y[twins]
        # Each estimates the variance of independent rows, and a trend cancels from the second.
        within, between = (own - twin) ** 2 / 2, (2 * own - below - above) ** 2 / 6
        if are_smaller(within.sum(axis=1), between.sum(axis=1)):
            labels = numbered(np.where(is_group[labels], labels, -1 - np.arange(len(frame))))
            rows = np.sort(np.argsort(rng.permutation(len(frame))[labels])[:MOST_ROWS])
            remedy = _remedy(frame, twins[:3])
            return Suspects(rows, labels[rows], f"rows with the same {predictor.name}", remedy)
    return None


def _slab(frame: Frame) -> Vector:
    """The rows with the middle values of the most varied predictor, so that near copies stay."""
    if len(frame) <= MOST_ROWS:
        return np.arange(len(frame))
    column = max(frame.columns, key=lambda each: len(pd.unique(each[: 10 * MOST_ROWS])))
    start = (len(frame) - MOST_ROWS) // 2
    return np.sort(np.argsort(column, kind="stable")[start : start + MOST_ROWS])


def _nearest(x: Matrix, count: int) -> tuple[Matrix, Matrix]:
    """The distances to each row's nearest other rows, and their positions."""
    from scipy.spatial import KDTree

    distances, positions = KDTree(x).query(x, count + 1)
    # The row itself is sorted last and dropped; if ties hid it, the farthest is.
    others = np.argsort(positions == np.arange(len(x))[:, None], axis=1, kind="stable")[:, :-1]
    return np.take_along_axis(distances, others, 1), np.take_along_axis(positions, others, 1)


def _twins(is_alike: Matrix, neighbours: Matrix) -> Matrix:
    """The positions of rows whose nearest neighbour is alike, of that twin, and of a control."""
    rows = np.flatnonzero(is_alike[:, 0] & ~is_alike.all(axis=1))
    controls = neighbours[rows, is_alike[rows].argmin(axis=1)]
    return np.array([rows, neighbours[rows, 0], controls])


def _tied_twins(
    labels: Vector, sizes: Vector, is_group: Vector, rng: np.random.Generator
) -> Matrix:
    """The positions of pairs of rows with one value, and of controls just below and above it."""
    by_value = np.lexsort((rng.random(len(labels)), labels))
    value = labels[by_value]
    starts = sizes.cumsum() - sizes
    place = np.arange(len(labels)) - starts[value]
    # No row is in two pairs, so the pairs are nearly independent.
    is_inner = (value > 0) & (value < len(sizes) - 1)
    seconds = np.flatnonzero(is_group[value] & is_inner & (place % 2 == 1))
    beside = [value[seconds] - 1, value[seconds] + 1]
    controls = [starts[other] + place[seconds] % sizes[other] for other in beside]
    return by_value[np.array([seconds, seconds - 1, *controls])]


def _are_alike(y: Matrix, twins: Matrix) -> bool:
    """Whether enough rows have a twin, and its response is closer than the control's."""
    own, twin, control = y[twins]
    closer = are_smaller(np.abs(own - twin).sum(axis=1), np.abs(own - control).sum(axis=1))
    return closer and len(own) >= LEAST_TWINNED * len(y)


def _linked(is_copy: Matrix, neighbours: Matrix) -> Vector:
    """Number the sets of rows that are near copies of one another."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    rows, places = np.nonzero(is_copy)
    links = np.ones(len(rows)), (rows, neighbours[rows, places])
    return connected_components(coo_array(links, shape=(len(is_copy),) * 2), directed=False)[1]


def _label_columns(frame: Frame) -> Iterator[tuple[str, Vector]]:
    """The columns that the model does not read and that could name groups, with their labels."""
    design, table = frame.design, frame.table
    read = {*design.variables, *design.response.variables, *design.roles.texts.values()}
    unused = [name for name in table.columns if isinstance(name, str) and name not in read]
    for name in unused[:MOST_LABEL_COLUMNS]:
        column = table[name]
        if column.isna().any():
            continue
        labels, values = pd.factorize(column.astype(str))
        is_measured = column.dtype.kind == "f" and (column % 1 != 0).any()
        if not is_measured and LEAST_GROUPS <= len(values) <= (1 - LEAST_TWINNED / 2) * len(table):
            yield name, labels


def _remedy(frame: Frame, twins: Matrix) -> str:
    """Name the column that best tells the twins from the controls, if any does."""
    agreement = {}
    for name, labels in _label_columns(frame):
        own, twin, control = labels[twins]
        agreement[name] = np.mean(own == twin) - np.mean(own == control)
    if max(agreement.values(), default=0) < LEAST_AGREEMENT:
        return UNNAMED
    return _grouping(max(agreement, key=agreement.__getitem__))


def _grouping(name: str) -> str:
    return f"{IF_GROUPS}, use fit.update(groups={in_python(name)})."

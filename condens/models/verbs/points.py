"""The points and levels at which predictions are evaluated: the user's, or a default grid."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from condens.arrays import Array, Matrix, Vector
from condens.distributions import Measure
from condens.distributions.mesh import snap
from condens.errors import InputError, suggestion, warn
from condens.models.verbs.forecast import Forecast

GRID_POINTS = 256
LATTICE_POINTS = 2000
JOINT_POINTS = 2500
DEFAULT_LEVELS = (0.05, 0.25, 0.5, 0.75, 0.95)


def check_level(level: Any) -> None:
    if isinstance(level, bool) or not isinstance(level, Real) or not 0 < float(level) < 1:
        raise InputError(f"level must lie between 0 and 1, as in level=0.9, not {level!r}.")


def quantile_levels(at: Any) -> Vector:
    """Check the levels of quantiles."""
    levels = _numbers(DEFAULT_LEVELS if at is None else at, "levels such as [0.1, 0.5, 0.9]")
    if (outside := levels[(levels < 0) | (levels > 1)]).size:
        raise InputError(
            f"The levels in at= must lie from 0 to 1, but one is {outside[0]:g}.\n"
            "Write 95% as 0.95."
        )
    return levels


def grid(forecast: Forecast, at: Any) -> tuple[Array, pd.Index]:
    """Return the points of `at`, as the model codes them, and their labels."""
    measure, landmarks = forecast.measure, forecast.model.landmarks
    if measure.levels:
        return _factor_levels(list(forecast.model.design.response.levels or ()), at)
    if measure.margins:
        points = _joint_grid(landmarks, measure) if at is None else _table(at, forecast.names)
        return points, pd.MultiIndex.from_arrays(list(points.T), names=forecast.names)
    if at is not None:
        points = _numbers(at, 'a list of numbers, or "observed"')
    else:
        own = landmarks if forecast.margin is None else landmarks[:, forecast.margin]
        points = default_grid(own, measure)
        if forecast.frame.exposure is not None and len(forecast.frame):
            _check_covers(forecast, points[-1])
    return points, pd.Index(points)


def _check_covers(forecast: Forecast, last: float) -> None:
    """An exposure can carry a row beyond any training response."""
    beyond = forecast.collect(lambda part, _: part.sf(last)).max()
    if beyond > 0.01:
        warn(
            f"The default grid ends at {last:,g}, and a row has {beyond:.0%} of its probability "
            "beyond that, given its exposure. Pass a wider grid as at=."
        )


def default_grid(landmarks: Vector, measure: Measure) -> Vector:
    """Cover the training response, a little more, and its point masses."""
    if measure.period:
        # One turn, the one that the angles are given in, since the density repeats.
        start = -measure.period / 2 if landmarks[0] < 0 else 0.0
        return np.linspace(start, start + measure.period, GRID_POINTS)
    points = _even_grid(landmarks, measure, LATTICE_POINTS if measure.discrete else GRID_POINTS)
    # An even grid alone would step over the bulk of a skewed response.
    cells = np.searchsorted(points, landmarks)
    crowded = np.bincount(cells)[cells] > 0.05 * len(landmarks)
    extra = snap(landmarks[crowded], measure)
    if not measure.discrete:
        # The density falls as steeply just beyond a crowded end.
        beyond = 2 * landmarks[[0, -1]] - landmarks[[1, -2]]
        extra = np.concatenate([extra, beyond[crowded[[0, -1]]]])
    return np.unique(np.concatenate([points, extra, measure.atoms]))


def _even_grid(landmarks: Vector, measure: Measure, size: int) -> Vector:
    lowest, highest = float(landmarks[0]), float(landmarks[-1])
    if measure.step is None:
        room = 0.1 * (highest - lowest)
        return np.linspace(lowest - room, highest + room, size)
    steps = round((highest - lowest) / measure.step)
    above = steps // 2 + 2 if steps > 1 else 0
    below = above if lowest < 0 else min(above, int(lowest / measure.step))
    offsets = np.linspace(-below, steps + above, min(size, below + steps + above + 1))
    return snap(lowest + measure.step * offsets, measure)


def _joint_grid(landmarks: Matrix, measure: Measure) -> Matrix:
    free = len(measure.margins) - measure.simplex
    size = min(GRID_POINTS, int(JOINT_POINTS ** (1 / free)))
    if size < 4:
        raise InputError(
            f"A response of {len(measure.margins)} columns has no default grid.\n"
            'Pass a table of points as at=, or at="observed", or choose a column with margin=.'
        )
    if measure.simplex:
        axes = [(np.arange(size) + 0.5) / size] * free
    else:
        axes = [_even_grid(*pair, size) for pair in zip(landmarks.T, measure.margins, strict=True)]
    points = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, free)
    if not measure.simplex:
        return points
    rest = 1 - points.sum(axis=1)
    return np.column_stack([points, rest])[rest > 0.25 / size]


def _numbers(at: Any, wanted: str, ndim: int = 1) -> Array:
    try:
        points = np.array(at, float, ndmin=ndim)
    except (TypeError, ValueError):
        raise InputError(f"at= must be {wanted}, not {at!r:.60}.") from None
    if points.ndim != ndim or not points.size:
        raise InputError(f"at= must be {wanted}, but it has the shape {points.shape}.")
    if np.isnan(points).any():
        raise InputError("at= has missing values. Leave them out.")
    return points


def _table(at: Any, names: list[str]) -> Matrix:
    wanted = f"a table of points with the columns {', '.join(names)}"
    if isinstance(at, Mapping) or hasattr(at, "columns"):
        given = list(at if isinstance(at, Mapping) else at.columns)
        if absent := [name for name in names if name not in given]:
            raise InputError(f'at= has no column "{absent[0]}". It must be {wanted}.')
        columns = [_numbers(at[name], wanted) for name in names]
        if len(set(map(len, columns))) > 1:
            raise InputError(f"The columns of at= differ in length. It must be {wanted}.")
        return np.column_stack(columns)
    points = _numbers(at, wanted, ndim=2)
    if points.shape[1] != len(names):
        raise InputError(f"at= must be {wanted}, but it has {points.shape[1]} columns.")
    return points


def _factor_levels(levels: list[Any], at: Any) -> tuple[Vector, pd.Index]:
    wanted = levels if at is None else [at] if np.ndim(at) == 0 else list(at)
    for level in wanted:
        if level not in levels:
            raise InputError(
                f"at= names {level!r}, which is no level of the response."
                f"{suggestion(level, levels)}\nLeave out at= to get every level."
            )
    return np.array([levels.index(level) for level in wanted], float), pd.Index(wanted)

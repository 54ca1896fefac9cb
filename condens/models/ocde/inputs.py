"""Predictors as complete, well-scaled numbers that every learner can take."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from condens.arrays import Matrix, Rows, Vector
from condens.state import stored

MOST_INDICATORS = 24
ENCODING_FOLDS = 10
# How far beyond its training range, in standard deviations, a predictor still has an effect.
REACH = 1.0


@dataclass(frozen=True)
class Inputs:
    """`x` has its skewed columns evened out; `raw` has those same columns as they were."""

    x: Matrix
    raw: Matrix

    def __len__(self) -> int:
        return len(self.x)

    @property
    def both(self) -> Matrix:
        return np.column_stack([self.x, self.raw])

    def take(self, rows: Rows) -> Inputs:
        return Inputs(self.x[rows], self.raw[rows])


@stored("ocde.number")
class Number:
    """``asinh((v - origin) / unit)``, which is a line for a large unit and a log for a small one.

    It is standardised, because CatBoost's float32 would lose a date or ``x + 1e9`` altogether.
    """

    origin: float
    unit: float
    mean: float
    sd: float
    limits: tuple[float, float]

    @classmethod
    def of(cls, values: Vector, origin: float, unit: float) -> Number:
        even = np.arcsinh((values - origin) / unit)
        mean, sd = float(even.mean()), float(even.std())
        limits = (even.min() - mean) / sd - REACH, (even.max() - mean) / sd + REACH
        return cls(origin, unit, mean, sd, (float(limits[0]), float(limits[1])))

    def __call__(self, values: Vector) -> Vector:
        with np.errstate(over="ignore"):
            even = np.arcsinh((values - self.origin) / self.unit)
        return np.clip((even - self.mean) / self.sd, *self.limits)


def _numbers(values: Vector) -> tuple[Number, ...]:
    """The column standardised, after a version nearer to a normal shape if there is one."""
    ranked = np.sort(values)
    span, median = float(ranked[-1] - ranked[0]), float(ranked[len(ranked) // 2])
    plain = Number.of(values, median, 1e3 * span)
    sample = ranked[np.linspace(0, len(ranked) - 1, min(len(ranked), 512)).astype(int)]
    scores = special.ndtri((np.arange(len(sample)) + 0.5) / len(sample))
    spread = float(np.abs(sample - median).mean())
    origins = [float(ranked[0]), median, float(ranked[-1])] + [0.0] * bool(ranked[0] > 0)
    shapes = [(origin, spread * share) for origin in origins for share in (1, 0.2, 0.04)]

    def misfit(shape: tuple[float, float]) -> float:
        even = np.arcsinh((sample - shape[0]) / shape[1])
        return 1 - np.corrcoef(even, scores)[0, 1] ** 2 if np.ptp(even) > 1e-6 else 1.0

    best = min(shapes, key=misfit)
    if misfit(best) > misfit((median, 1e3 * span)) - 0.04:
        return (plain,)
    return Number.of(values, *best), plain


@stored("ocde.numeric")
class Numeric:
    """A missing value becomes the median, with an indicator if training had any."""

    numbers: tuple[Number, ...]
    median: float
    flagged: bool

    @classmethod
    def learn(cls, column: Vector) -> Numeric:
        known = column[~np.isnan(column)]
        if not len(known):
            return cls((), 0.0, False)
        numbers = _numbers(known) if np.ptp(known) > 0 else ()
        return cls(numbers, float(np.median(known)), len(known) < len(column))

    def encode(self, column: Vector) -> tuple[list[Vector], list[Vector]]:
        missing = np.isnan(column)
        versions = [number(np.where(missing, self.median, column)) for number in self.numbers]
        return versions[:1] + [2.0 * missing] * self.flagged, versions[1:]


@stored("ocde.factor")
class Factor:
    """`table` has a row of numbers for each level, and a last one for missing and unseen levels."""

    table: Matrix

    @classmethod
    def learn(cls, column: Vector, levels: int, targets: Matrix, weights: Vector) -> Factor:
        codes = _codes(column, levels)
        counts = np.bincount(codes, weights, levels + 1)
        if (counts > 0).sum() < 2:
            return cls(np.empty((levels + 1, 0)))
        if levels <= MOST_INDICATORS:
            table = np.eye(levels + 1)[:, counts > 0]
            table[counts == 0] = counts[counts > 0] / counts.sum()
            return cls(1.5 * table)
        effects = [_level_effects(codes, counts, each, weights) for each in targets.T]
        return cls(np.column_stack(effects))

    def encode(self, column: Vector) -> tuple[list[Vector], list[Vector]]:
        return list(self.table[_codes(column, len(self.table) - 1)].T), []


def _codes(column: Vector, levels: int) -> Vector:
    return np.where(np.isnan(column), levels, column).astype(int)


def _level_effects(codes: Vector, counts: Vector, target: Vector, weights: Vector) -> Vector:
    """Each level's mean target, shrunk as a random effect."""
    target = target - np.average(target, weights=weights)
    sums = np.bincount(codes, weights * target, len(counts))
    total, seen = np.average(target**2, weights=weights), counts > 0
    explained = (sums[seen] ** 2 / counts[seen]).sum() - seen.sum() * total
    between = np.clip(explained / (counts.sum() * total or 1), 0.01, 0.99)
    return 2 * sums / (counts + (1 - between) / between) / (np.sqrt(total) or 1)


@stored("ocde.encoder")
class Encoder:
    columns: tuple[Numeric | Factor, ...]

    @classmethod
    def learn(
        cls,
        columns: Sequence[Vector],
        levels: Sequence[int],
        targets: Matrix,
        weights: Vector,
        rng: np.random.Generator,
    ) -> tuple[Encoder, Inputs]:
        """Also return the training rows, in which no level's effect includes its own row.

        `levels` is 0 for a column of numbers. `targets` summarise the response for factors with
        too many levels for indicators.
        """
        folds = rng.permutation(len(weights)) % ENCODING_FOLDS
        coders: list[Numeric | Factor] = []
        parts = []
        for column, count in zip(columns, levels, strict=True):
            coder = (
                Factor.learn(column, count, targets, weights) if count else Numeric.learn(column)
            )
            x, raw = coder.encode(column)
            for fold in np.unique(folds) if count > MOST_INDICATORS and x else ():
                held, rest = folds == fold, folds != fold
                other = Factor.learn(column[rest], count, targets[rest], weights[rest])
                values = other.encode(column[held])[0] or [np.zeros(held.sum())] * len(x)
                for whole, part in zip(x, values, strict=True):
                    whole[held] = part
            coders.append(coder)
            parts.append((x, raw))
        return cls(tuple(coders)), _assemble(parts, len(weights))

    def encode(self, columns: Sequence[Vector], rows: int) -> Inputs:
        pairs = zip(self.columns, columns, strict=True)
        return _assemble([coder.encode(column) for coder, column in pairs], rows)


def _assemble(parts: list[tuple[list[Vector], list[Vector]]], rows: int) -> Inputs:
    empty = np.empty((rows, 0))
    x, raw = ([each for part in parts for each in part[k]] for k in range(2))
    return Inputs(np.column_stack([empty, *x]), np.column_stack([empty, *raw]))

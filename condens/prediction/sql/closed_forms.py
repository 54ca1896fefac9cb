"""How a prediction depends on a row's linear predictor z, if that is by an elementary formula.

No family says so itself. A formula is fitted to its predictions at some values of z, and is taken
only if it gives them all to rounding error, and then also those far beyond them.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from condens.arrays import Vector
from condens.prediction.sql import text

# The values of z that are tried, in steps from a typical one. They are uneven, so that a function
# with steps of its own cannot pass for a smooth one.
NEAR = np.array([-3.1, -2.3, -1.3, -0.7, -0.29, -0.11, 0, 0.13, 0.31, 0.9, 1.7, 2.1, 2.9])
FAR = np.array([-25.3, -11.9, -6.1, 5.9, 12.1, 24.7])
# The relative errors that pass for rounding. Far out, the predictions themselves lose digits.
NEAR_TOLERANCE, FAR_TOLERANCE = 1e-10, 1e-5
# As a share of the largest near prediction, the absolute error that does.
NEGLIGIBLE = 1e-13
# A probability nearer than this to 0 or 1 has too few digits to place it on a link's scale.
LEAST_PROBABILITY = 1e-5


@dataclass(frozen=True)
class LinearPredictor:
    """z in SQL: the sum of a `regression` and the log of an exposure, of which one may be empty."""

    regression: str = ""
    exposure: str = ""
    log_exposure: str = ""

    def affine(self, intercept: float, slope: float) -> str:
        parts = filter(None, [self.regression, self.log_exposure])
        return text.linear(intercept, [(slope, part) for part in parts])

    def exp(self, intercept: float, slope: float) -> str:
        """exp(intercept + slope * z), in which an exposure stays a plain factor if it can."""
        if slope != 1 and (self.regression or slope < 0):
            return f"EXP({self.affine(intercept, slope)})"
        if slope != 1:
            power = f"POWER({self.exposure}, {text.number(slope)})"
            return text.product([text.number(np.exp(intercept)), power])
        rate = text.number(np.exp(intercept))
        if self.regression:
            rate = f"EXP({text.linear(intercept, [(1, self.regression)])})"
        return text.product([rate, self.exposure or text.number(1)])

    def expit(self, intercept: float, slope: float) -> str:
        return f"(1e0 / (1e0 + EXP({self.affine(-intercept, -slope)})))"


class Formula(NamedTuple):
    """A function of z, in NumPy and in SQL."""

    function: Callable[[Vector], Vector]
    sql: Callable[[LinearPredictor], str]


class LinkScale(NamedTuple):
    """A scale on which a prediction may be a line in z. `sql` takes z, an intercept and a slope."""

    function: Callable[[Vector], Vector]
    inverse: Callable[[Vector], Vector]
    sql: Callable[[LinearPredictor, float, float], str]
    is_for_probabilities: bool = True


_LINKS = (
    LinkScale(np.positive, np.positive, LinearPredictor.affine, is_for_probabilities=False),
    LinkScale(np.log, np.exp, LinearPredictor.exp, is_for_probabilities=False),
    LinkScale(special.logit, special.expit, LinearPredictor.expit),
    LinkScale(
        lambda p: np.log(-np.log(p)),
        lambda line: np.exp(-np.exp(line)),
        lambda z, *line: f"EXP(-1e0 * {z.exp(*line)})",
    ),
    LinkScale(
        lambda p: np.log(-np.log1p(-p)),
        lambda line: -np.expm1(-np.exp(line)),
        lambda z, *line: f"(1e0 - EXP(-1e0 * {z.exp(*line)}))",
    ),
)


def closed_form(
    predict: Callable[[Vector], Vector],
    place: Callable[[Vector], Vector],
    sizes: Iterable[float] = (),
) -> Formula | None:
    """The formula for `predict`, a function of z, if any is found.

    `place` turns steps into values of z. `sizes` are those that a negative binomial may have.
    """
    near, far = place(NEAR), place(FAR)
    values = predict(near)
    if not np.isfinite(values).all():
        return None
    atol = NEGLIGIBLE * np.abs(values).max()
    with np.errstate(all="ignore"):
        for form in _candidates(near, values, sizes):
            fits = np.allclose(form.function(near), values, NEAR_TOLERANCE, atol)
            if fits and np.allclose(form.function(far), predict(far), FAR_TOLERANCE, atol):
                return form
    return None


def _candidates(z: Vector, values: Vector, sizes: Iterable[float]) -> Iterator[Formula]:
    yield Formula(lambda z: np.full(len(z), values[0]), lambda z: text.number(values[0]))
    for link in _LINKS:
        linked = link.function(values)
        usable = np.isfinite(linked)
        if link.is_for_probabilities:
            usable &= np.minimum(values, 1 - values) > LEAST_PROBABILITY
        if usable.sum() > 1:
            yield _line(link, z[usable], linked[usable])
    # A count's variance is a quadratic in its mean, and a share's mean and variance are in theirs.
    for link, powers in ((_LINKS[1], (1, 2)), (_LINKS[2], (0, 1)), (_LINKS[2], (0, 1, 2))):
        columns = link.inverse(z)[:, None] ** np.array(powers)
        if np.isfinite(columns).all() and columns.all() and values.all():
            relative = columns / values[:, None]
            scales = np.abs(relative).max(axis=0)
            weights = np.linalg.lstsq(relative / scales, np.ones(len(z)), rcond=None)[0]
            weights[np.abs(weights) < NEAR_TOLERANCE] = 0
            yield _polynomial(link, dict(zip(powers, weights / scales, strict=True)))
    for size in (np.inf, *sizes):
        yield _hurdle_mean(size, z[0], values[0])


def _line(link: LinkScale, z: Vector, linked: Vector) -> Formula:
    slope = _tidied((linked[-1] - linked[0]) / (z[-1] - z[0]), NEAR_TOLERANCE)
    intercept = _tidied(np.median(linked - slope * z), np.abs(linked).max() * NEGLIGIBLE)
    return Formula(
        lambda z: link.inverse(intercept + slope * z), lambda z: link.sql(z, intercept, slope)
    )


def _polynomial(link: LinkScale, coefficients: dict[int, float]) -> Formula:
    """A quadratic in the inverse link of z, given its coefficients by their powers."""
    constant, linear, square = (coefficients.get(power, 0) for power in range(3))

    def sql(z: LinearPredictor) -> str:
        mean = link.sql(z, 0, 1)
        return text.linear(constant, [(linear, mean), (square, f"POWER({mean}, 2)")])

    return Formula(lambda z: np.polyval([square, linear, constant], link.inverse(z)), sql)


def _hurdle_mean(size: float, known_z: float, known_value: float) -> Formula:
    """A multiple of mu / (1 - P(0)), for a negative binomial, or a Poisson if `size` is infinite.

    With h = -log P(0) / 2, that is mu (1 + 1 / tanh(h)) / 2, in which nothing cancels.
    """

    def unscaled(z: Vector | float) -> Vector:
        mu = np.exp(z)
        h = mu / 2 if np.isinf(size) else size * np.arctanh(mu / (2 * size + mu))
        return mu * (1 + 1 / np.tanh(h))

    multiple = known_value / float(unscaled(known_z))

    def sql(z: LinearPredictor) -> str:
        mu = z.exp(0, 1)
        h = f"{mu} / 2e0"
        if np.isfinite(size):
            h = f"{text.number(size)} * ATANH({mu} / ({text.number(2 * size)} + {mu}))"
        return text.product([text.number(multiple), mu, f"(1e0 + 1e0 / TANH({h}))"])

    return Formula(lambda z: multiple * unscaled(z), sql)


def _tidied(value: float, error: float) -> float:
    """The whole number that a value is within rounding error of, if there is one."""
    return float(round(value) if abs(value - round(value)) <= error else value)

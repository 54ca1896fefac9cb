"""The law of a fitted model's errors, as a map to normal scores."""

import numpy as np
from scipy import special

from condens.arrays import Array
from condens.distributions.monotone import Monotone
from condens.distributions.tails import LOG_ROOT_TWO_PI, normal_score
from condens.models.ocde.instrument.censored.error_laws import NORMAL, ErrorLaw
from condens.models.ocde.instrument.censored.scores import fit_scores, score_map
from condens.models.ocde.instrument.censored.transformation_model import (
    TransformationModel,
    row_terms,
)
from condens.models.ocde.instrument.normal_mixture import GUARD_ROWS, GUARD_SDS

# The knots are closest near 0, and reach as far as the widest guard does.
KNOTS = np.sinh(np.linspace(-5.8, 5.8, 581))
# The law is corrected if that gains this many nats, after the charge for its parameters.
LEAST_GAIN = 2.0
# A dip of less than this fraction of the highest density parts no modes.
RIPPLE = 0.02


def fit_shape(model: TransformationModel, unimodal: bool) -> Monotone:
    """The model's law, corrected if its errors evidently follow another, and with wide guards."""
    law, weights = model.form.law, model.sample.weights
    scores = _normal_scores(law, KNOTS)
    log_density, _ = law.log_pdf(KNOTS)
    # With one centre for all rows, the transform has already given the errors any shape.
    if model.location[1:].any() and (corrected := _correction(model)) is not None:
        after = corrected(scores)
        log_after = log_density + corrected.log_slope(scores) + (scores**2 - after**2) / 2
        if not unimodal or _has_one_mode(np.exp(log_after)):
            scores, log_density = after, log_after

    guards = GUARD_ROWS / weights.sum()
    standardised = KNOTS / GUARD_SDS[:, None]
    total = 1 + guards.sum()
    below = (special.ndtr(scores) + guards @ special.ndtr(standardised)) / total
    above = (special.ndtr(-scores) + guards @ special.ndtr(-standardised)) / total
    of_guards = (guards / GUARD_SDS) @ np.exp(NORMAL.log_pdf(standardised)[0])
    density = (np.exp(log_density) + of_guards) / total
    guarded = normal_score(below, above)
    return Monotone.through(KNOTS, guarded, density * np.exp(guarded**2 / 2 + LOG_ROOT_TWO_PI))


def _has_one_mode(density: Array) -> bool:
    """Whether the density dips between higher points by no more than a ripple."""
    peaks = np.minimum(np.maximum.accumulate(density), np.maximum.accumulate(density[::-1])[::-1])
    return bool((peaks - density).max() < RIPPLE * density.max())


def _normal_scores(law: ErrorLaw, errors: Array) -> Array:
    below, above = law.log_cdf(errors), law.log_sf(errors)
    scores = np.where(below < above, 1, -1) * special.ndtri_exp(np.minimum(below, above))
    # Far out, a law's tail may be too thin to square its score.
    return np.where(np.isfinite(errors), scores.clip(KNOTS[0], KNOTS[-1]), errors)


def _correction(model: TransformationModel) -> Monotone | None:
    fitted = fit_scores(
        _normal_scores(model.form.law, (model.ends - model.centre) / model.scale),
        model.sample.weights,
    )
    cells, weights = fitted.sample.cells, fitted.sample.weights
    standard = np.zeros(len(weights)), np.ones(len(weights))
    loss = -weights @ row_terms(NORMAL, cells.ends, cells.is_point, *standard).logs
    return score_map(fitted) if fitted.cost < loss - LEAST_GAIN else None

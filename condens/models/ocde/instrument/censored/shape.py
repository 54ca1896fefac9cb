"""The law of a fitted model's errors, as a map to normal scores."""

import numpy as np
from scipy import special

from condens.arrays import Array
from condens.distributions.monotone import Monotone
from condens.distributions.tails import normal_tails
from condens.models.ocde.instrument.censored.error_laws import NORMAL, ErrorLaw
from condens.models.ocde.instrument.censored.scores import fit_scores, score_map
from condens.models.ocde.instrument.censored.transformation_model import (
    TransformationModel,
    row_terms,
)
from condens.models.ocde.instrument.normal_mixture import (
    STANDARD_NORMAL,
    has_one_mode,
    normal_scores,
)

# The knots are closest near 0, and reach as far as the widest guard does.
KNOTS = np.sinh(np.linspace(-5.8, 5.8, 581))
# The law is corrected if that gains this many nats, after the charge for its parameters.
LEAST_GAIN = 2.0


def fit_shape(model: TransformationModel, unimodal: bool) -> Monotone:
    """The model's law, corrected if its errors evidently follow another, and with wide guards."""
    law, weights = model.form.law, model.sample.weights
    scores = _scores_under(law, KNOTS)
    log_density, _ = law.log_pdf(KNOTS)
    # With one centre for all rows, the transform has already given the errors any shape.
    if model.location[1:].any() and (corrected := _correction(model)) is not None:
        after = corrected(scores)
        log_after = log_density + corrected.log_slope(scores) + (scores**2 - after**2) / 2
        if not unimodal or has_one_mode(np.exp(log_after)):
            scores, log_density = after, log_after

    table = np.array([*normal_tails(scores), np.exp(log_density)])
    guards = STANDARD_NORMAL.guards(weights.sum())
    return Monotone.through(KNOTS, *normal_scores(table + guards.table(KNOTS)))


def _scores_under(law: ErrorLaw, errors: Array) -> Array:
    below, above = law.log_cdf(errors), law.log_sf(errors)
    scores = np.where(below < above, 1, -1) * special.ndtri_exp(np.minimum(below, above))
    # Far out, a law's tail may be too thin to square its score.
    return np.where(np.isfinite(errors), scores.clip(KNOTS[0], KNOTS[-1]), errors)


def _correction(model: TransformationModel) -> Monotone | None:
    fitted = fit_scores(
        _scores_under(model.form.law, (model.ends - model.centre) / model.scale),
        model.sample.weights,
    )
    cells, weights = fitted.sample.cells, fitted.sample.weights
    standard = np.zeros(len(weights)), np.ones(len(weights))
    loss = -weights @ row_terms(NORMAL, cells.ends, cells.is_point, *standard).logs
    return score_map(fitted) if fitted.cost < loss - LEAST_GAIN else None

"""The doubly robust effects of a treatment that has arms."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from condens.arrays import Array, Vector
from condens.distributions import Distribution
from condens.effects import estimates
from condens.effects.arm import Arm
from condens.effects.covariates import Covariates
from condens.effects.estimates import ArmEstimates
from condens.effects.held_out import HeldOut
from condens.effects.outcomes import CensoredOutcomes, Outcomes, Paired
from condens.effects.request import Question
from condens.effects.treatment import NO_ARM
from condens.errors import warn
from condens.formula import Frame
from condens.formula.text import listed
from condens.notation import number, percent
from condens.prediction.averaging import with_values
from condens.prediction.predictions import Predictions
from condens.resampling import Resampling

# An arm with fewer independent rows than this has no estimate.
LEAST_ROWS = 5
# The arms do not overlap if more than the first fraction of the rows have a propensity that is
# under the second fraction of the arm's proportion.
MOST_UNMATCHED, LEAST_PROPENSITY = 0.05, 0.05
UNDER_CENSORING = ("mean", "median", "quantile", "cdf", "survival", "limited_mean")


def obstacle(rows: Predictions, question: Question, arms: Vector) -> str | None:
    """Why the correction cannot be made, as a clause; or None if it can."""
    observations, type = rows.observations, question.type
    if not observations.answered.all():
        return "these rows lack the response"
    if not (np.bincount(arms + 1, rows.resampling.draws)[1:] >= LEAST_ROWS).any():
        return f'no value of "{question.treatment.name}" has {LEAST_ROWS} rows'
    if type == "hazard":
        return 'type="hazard" has none'
    if observations.is_partial:
        if observations.entry is not None or rows.model.design.response.censoring != "right":
            return "the response is truncated, or censored other than on the right"
        if type not in UNDER_CENSORING:
            return f'type="{type}" has none under censoring'
    if type == "density" and not rows.measure.has_mass(question.points).all():
        return "a continuous response's density has none"
    return None


@dataclass(frozen=True)
class Correction:
    """`arms` gives each row's, and `subgroups` the mask of each subgroup by its description."""

    rows: Predictions
    question: Question
    arms: Vector
    subgroups: Mapping[str, Vector]

    def figures(self) -> Iterator[Array]:
        """For each subgroup, `ArmEstimates.figures` by values by points."""
        notes: dict[str, list[str]] = {}
        for subgroup, within in self.subgroups.items():
            resampling = self._resampling.take(within)
            found = (self._estimates(k, subgroup, notes) for k in range(len(self._frames)))
            if self.question.contrast:
                reference = next(found)
                found = (each.minus(reference, resampling) for each in found)
            yield np.stack([each.figures for each in found], axis=1)
        for note, arms in notes.items():
            warn(f"For {listed(arms)}, {note}")

    @cached_property
    def _frames(self) -> list[Frame]:
        treatment = self.question.treatment
        values = [treatment.values.iloc[[k]] for k in range(len(treatment))]
        return [with_values(self.rows.frame, treatment.name, value) for value in values]

    @cached_property
    def _distributions(self) -> list[Distribution]:
        held_out = HeldOut(self.rows, self.question.treatment.name)
        return [held_out.distribution(frame) for frame in self._frames]

    @cached_property
    def _exposure(self) -> Vector | None:
        """The rows' exposures or trials, if the question is of a mean in proportion to them.

        Rows are then weighted by exposure and compared by their rates, since in a table of
        totals the exposure is no property of a subject, and may well differ between the arms.
        """
        frame, model = self._frames[0], self.rows.model
        exposure = frame.observations.given_exposure
        is_offset = self.question.treatment.name in model.design.offset_variables
        if exposure is None or self.question.type != "mean" or is_offset or not exposure.all():
            return None
        if self.rows.observations.is_partial:
            return None
        rates = model.distribution(frame.with_exposure(np.ones(len(frame)))).mean()
        return exposure if np.allclose(model.distribution(frame).mean() / exposure, rates) else None

    @cached_property
    def _resampling(self) -> Resampling:
        plain = self.rows.resampling
        return plain if self._exposure is None else plain.reweighted(plain.weights * self._exposure)

    @cached_property
    def _covariates(self) -> Covariates:
        arms = np.where(self.arms == NO_ARM, len(self._frames), self.arms)
        subgroups = np.argmax(list(self.subgroups.values()), axis=0)
        frames, seed = self._frames, self.rows.model.options.seed
        if self._exposure is not None:
            frames = [each.with_exposure(None) for each in frames]
        return Covariates.of(frames, self._resampling, arms, subgroups, seed)

    def _estimates(self, k: int, subgroup: str, notes: dict[str, list[str]]) -> ArmEstimates:
        """Those of one arm in one subgroup. Its name joins each of the `notes` that applies."""
        within, question = self.subgroups[subgroup], self.question
        resampling, members = self._resampling.take(within), self.arms[within] == k
        if resampling.draws[members].sum() < LEAST_ROWS:
            found = ArmEstimates.unknown(len(question.points), len(members))
            remarks = [f"there are under {LEAST_ROWS} rows, so no estimate. Merge rare values."]
        else:
            basis, propensity = self._covariates.basis, self._covariates.propensities[:, k]
            seed = self.rows.model.options.seed
            arm = Arm(resampling, np.flatnonzero(members), basis[within], propensity[within], seed)
            observations = self.rows.observations.take(within).take(members)
            kind = CensoredOutcomes if observations.is_partial else Outcomes
            outcomes = kind(arm, self._distributions[k][within], observations)
            if self._exposure is None:
                found = _of_type(outcomes, question)
            else:
                exposure = self._exposure[within]
                scales = self.rows.resampling.take(within).mean(exposure) / exposure
                predicted, observed = outcomes.mean()
                rates = Paired(predicted * scales, observed * scales[members])
                found = estimates.of_means(arm, rates, question.conf)
            remarks = list(_remarks(outcomes, question, found))
        name = question.treatment.label(k) + (f" where {subgroup}" if subgroup else "")
        for remark in remarks:
            notes.setdefault(remark, []).append(name)
        return found


def _of_type(outcomes: Outcomes, question: Question) -> ArmEstimates:
    arm, points, conf = outcomes.arm, question.points, question.conf
    match question.type:
        case "median" | "quantile":
            return estimates.of_quantiles(outcomes, points, conf)
        case "cdf":
            return estimates.of_probabilities(arm, outcomes.cdf(points), conf)
        case "survival":
            return estimates.of_probabilities(arm, outcomes.survival(points), conf)
        case "density":
            return estimates.of_probabilities(arm, outcomes.probability(points), conf)
        case "limited_mean":
            return estimates.of_means(arm, outcomes.limited_mean(points), conf)
        case "variance":
            return estimates.of_means(arm, outcomes.variance(), conf)
        case "tail_mean":
            quantiles = estimates.of_quantiles(outcomes, points, conf).estimate
            return estimates.of_means(arm, outcomes.tail_mean(points, quantiles), conf)
    means = outcomes.mean()
    is_binary = np.isin(means.observed, (0, 1)).all() and not outcomes.distribution.sf(1).any()
    return (estimates.of_probabilities if is_binary else estimates.of_means)(arm, means, conf)


def _remarks(outcomes: Outcomes, question: Question, found: ArmEstimates) -> Iterator[str]:
    arm, type = outcomes.arm, question.type
    unmatched = arm.resampling.mean(arm.propensity < LEAST_PROPENSITY * arm.proportion)
    if unmatched > MOST_UNMATCHED:
        yield (
            f"the groups do not overlap: over {percent(MOST_UNMATCHED)} of the rows are of a kind "
            "that almost never has the value. For them the estimate is the model's extrapolation, "
            "which the interval does not allow for.\nFit with a subset= in which all values occur."
        )
    if np.isnan(arm.df):
        yield "all the rows are of one group or time, so there is no standard error."
    if type in ("median", "quantile", "tail_mean") and np.isnan(found.estimate).any():
        cause = "follow-up ends too soon" if np.isfinite(outcomes.end) else "the rows are too few"
        yield f"{cause} to show every quantile, so some estimates are NaN. Use other levels in at=."
    farthest = np.inf if type == "mean" else question.points.max()
    if type not in ("median", "quantile") and farthest > outcomes.end:
        yield (
            f"follow-up ends at {number(outcomes.end)}. Beyond that the estimate is the model's "
            "extrapolation, which the interval does not allow for.\n"
            'Use type="survival" or "limited_mean", with an at= within it.'
        )
    if np.isinf(found.estimate).any():
        yield f'the fit has tails too heavy for a {type}. Use type="quantile" or "limited_mean".'

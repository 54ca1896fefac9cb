"""What an odds estimator says of itself."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from condens.distributions import Distribution
from condens.evaluation.means import difference, mean
from condens.formula.columns import level_label
from condens.models.ocde.given import Readable
from condens.models.ocde.reading import Reading
from condens.notation import number, percent
from condens.reports.content import Column, Content, Table
from condens.seeds import stream

if TYPE_CHECKING:
    from condens.models.ocde.model import Ocde

MODE_ROWS, MODE_POINTS = 300, 200
# A mode is a peak that stands out by this share of the highest.
PROMINENCE = 0.1


def brief(model: Ocde) -> Content:
    return Content(f"OCDE: {model.design.formula}", (("Rows", f"{model.nobs:,}"), *_fields(model)))


def describe(model: Ocde) -> Content:
    title, fields = f"OCDE for {model.design.response.label}", _fields(model)
    if model.training is None:
        return Content(title, fields)
    own, instrument, integral = model.held_out_parts
    finite, weights = np.isfinite(own) & np.isfinite(instrument), model.rows.counts
    notes, tables = [], []
    if not model.measure.levels:
        low, middle, high = map(number, np.quantile(integral, [0.05, 0.5, 0.95]), [3] * 3)
        fields += (("Integral", f"{middle} before normalising ({low} to {high} in 90% of rows)"),)
    if model.measure.ordered:
        fields += (("Modes", _modes(model)),)
    if finite.any():
        losses = -instrument[finite], -own[finite]
        gain, error = difference(*losses, weights[finite])
        columns = (
            Column("score", ["Log loss"], "text"),
            Column("instrument", [mean(losses[0], weights[finite])]),
            Column("times odds", [mean(losses[1], weights[finite])]),
            Column("gain", [gain], errors=[error]),
        )
        footnote = "" if finite.all() else f"Without {(~finite).sum():,} rows of density 0."
        tables.append(
            Table("odds", f"Odds ({model.held_out_label})", columns, footnote, across=True)
        )
        if isinstance(offer := model.options["instrument"], Readable):
            notes.append(_unexplained(offer.model.title, gain, error))
    return Content(title, fields, tuple(tables), tuple(notes))


def _unexplained(title: str, gain: float, error: float) -> str:
    amount = f"{number(gain, 3)} nats a row (standard error {number(error, 2)})"
    if gain > 2 * error:
        return f'The {title} leaves {amount} unexplained. fit.plot("unexplained") shows where.'
    return f"The {title} leaves nothing unexplained that the odds can show: they gain {amount}."


def _fields(model: Ocde) -> tuple[tuple[str, str], ...]:
    options, names = model.options, model.design.response.names
    method = "conditional instrument"
    if options["method"] == "published":
        approach = "debiased" if options["debias"] else "raw"
        method = f"as published, {approach}{', smooth' * bool(options['smooth'])}"
    elif options["instrument"] is not None:
        method = "given instrument"
    fields = [("Method", method)]
    for j, (name, column) in enumerate(zip(names, model.columns, strict=True)):
        given = f" given {', '.join(names[:j])}" * (j > 0)
        response = f"{name}{given}: " * (len(names) > 1) + _reading(column.reading)
        instrument, classifier = column.wording()
        fields += [("Response", response), ("Instrument", instrument), ("Classifier", classifier)]
    return tuple(fields)


def _reading(reading: Reading) -> str:
    measure = reading.measure
    if measure.levels:
        return f"a factor of {measure.levels} levels"
    parts = [f"discrete, in steps of {measure.step:.6g}" if measure.discrete else "continuous"]
    if reading.resolution and not measure.discrete:
        parts.append(f"rounded to {reading.resolution:.6g}")
    lower, upper = map(level_label, (float(reading.lower), float(reading.upper)))
    if np.isfinite([reading.lower, reading.upper]).all():
        parts.append(f"from {lower} to {upper}")
    elif np.isfinite([reading.lower, reading.upper]).any():
        parts.append(f"at least {lower}" if np.isfinite(reading.lower) else f"at most {upper}")
    if measure.atoms:
        what = "a point mass" if len(measure.atoms) == 1 else "point masses"
        parts.append(f"with {what} at {', '.join(map(level_label, measure.atoms))}")
    return ", ".join(parts)


def _modes(model: Ocde) -> str:
    rows = stream(model.options["seed"], "modes").permutation(model.nobs)[:MODE_ROWS]
    frame = model.rows.take(rows)
    share = np.average(count_modes(model.distribution(frame)) > 1, weights=frame.counts)
    which = "rows" if len(rows) == model.nobs else f"{len(rows)} random rows"
    beside = ", beside any point mass" * bool(model.measure.atoms)
    return f"more than one in {percent(share)} of {which}{beside}"


def count_modes(distribution: Distribution) -> np.ndarray:
    """The number of peaks of each row's density, leaving out point masses."""
    from scipy.signal import find_peaks

    points = distribution.ppf(np.linspace(0.002, 0.998, MODE_POINTS // 2)[:, None])
    even = np.linspace(points[0], points[-1], MODE_POINTS // 2)
    measure = distribution.measure
    if measure.step:
        even = measure.origin + measure.step * np.rint((even - measure.origin) / measure.step)
    points = np.sort(np.vstack([points, even]), axis=0)
    counts = []
    for at, heights in zip(points.T, distribution.pdf(points).T, strict=True):
        curve = np.r_[0, heights[~np.isin(at, measure.atoms)], 0]
        counts.append(len(find_peaks(curve, prominence=PROMINENCE * curve.max())[0]))
    return np.array(counts)


def advice(model: Ocde, symptom: str) -> str | None:
    """What to try for a symptom, where the general advice does not suit this model."""
    options = model.options
    if symptom in ("no gain", "too narrow"):
        return None
    if options["method"] == "published":
        wider = symptom == "zero density" and not options["debias"]
        return f"Use {'a wider support=, or ' * wider}the default method."
    if options["classifier"] is not None:
        return "Calibrate the classifier, or compare with fit.update(classifier=None)."
    if options["instrument"] is not None:
        return "Compare with fit.update(instrument=None)."
    return "Check how the response was read; with few rows, compare with cadet()."

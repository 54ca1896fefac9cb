"""Tests of a model's calibration, with what they find in plain words."""

from dataclasses import dataclass

import numpy as np

from condens.arrays import Matrix, Vector
from condens.metrics.pit_shares import Shares, pit_shares
from condens.notation import percent
from condens.resampling import Resampling

# Each tail is tested at these probabilities. To be worth a note, its proportion of the rows must
# also be off by the factor beside it, or every large table would draw one.
TAIL_FACTORS = {0.05: 1.3, 0.01: 1.5, 0.001: 2.0}
# Of the tails that fail, this one is quoted, since the calibration table shows it.
QUOTED_TAIL = 0.01
QUARTILES = {0.25: "lower quartile", 0.5: "median", 0.75: "upper quartile"}
# The least error worth a note, in the proportion below a quartile or in a factor's accuracy.
LEAST_ERROR = 0.03
# One-sided, for each test. Together they give a right model a note under 4 times in 100.
SIGNIFICANCE = 0.002
# Once one tail has failed, weaker evidence of the same fault in the other counts too.
SECOND_TAIL_SIGNIFICANCE = 0.02
# Few rows put too few in a tail to count, but the Shapiro-Wilk test of the quantile residuals still
# sees a wrong family. It takes this many rows, and is worth a note if its W is below this.
SHAPE_ROWS = range(8, 1000)
LARGEST_W = 0.95
# Residuals beyond this skewness point to one tail.
ONE_SIDED_SKEWNESS = 0.5
# A proportion no larger than this is rounding error.
NO_ROWS = 1e-12


@dataclass(frozen=True)
class Finding:
    """A fault of a model: its key for `Model.suggest`, and the sentence that reports it."""

    misfit: str
    sentence: str


@dataclass(frozen=True)
class _TailFault:
    """A tail that is too "light" or too "heavy", and the clause that shows it."""

    kind: str
    evidence: str


def merged(findings_by_place: list[tuple[str, Finding]]) -> list[Finding]:
    """Give one finding for each fault, with the places (groups or responses) where it was seen."""
    by_fault: dict[str, list[tuple[str, Finding]]] = {}
    for place, finding in findings_by_place:
        by_fault.setdefault(finding.misfit, []).append((place, finding))
    out = []
    for (place, first), *others in by_fault.values():
        sentence = first.sentence
        if place:
            sentence = f"For {place}, {sentence[0].lower()}{sentence[1:]}"
        if others:
            sentence += f" Likewise for {'; '.join(other for other, _ in others)}."
        out.append(Finding(first.misfit, sentence))
    return out


def pit_findings(
    ranges: Matrix,
    resampling: Resampling,
    n_tests: int = 1,
    censoring: str = "",
    asked: Vector | None = None,
) -> list[Finding]:
    """Test that a PIT, given as by `pit_ranges`, is uniform.

    It is one of `n_tests` that are reported together, so it takes Bonferroni's correction.
    If the usual levels show no fault, those that the user `asked` for are tested too.
    """
    significance = SIGNIFICANCE / n_tests
    tails = np.array(list(TAIL_FACTORS))
    levels = np.concatenate([tails, list(QUARTILES), 1 - tails])
    shares = pit_shares(ranges, resampling, levels, censoring)
    lower, centre, upper = shares.split(3)
    in_tails = _tail_findings({"upper": upper.mirrored(), "lower": lower}, significance)
    # A wrong tail drags the centre with it, which would be no news.
    found = in_tails or _centre_findings(centre, significance)
    found = found or _hidden_findings(shares, significance)
    if not found and asked is not None:
        at_asked = pit_shares(ranges, resampling, asked, censoring)
        found = _level_findings(at_asked, significance / len(asked))
    return found or _shape_findings(ranges, resampling, significance)


def confidence_findings(
    confidence: Matrix, resampling: Resampling, n_tests: int = 1
) -> list[Finding]:
    """Test a factor, given each row's highest probability and whether that level came true."""
    claimed, right = map(resampling.mean, confidence.T)
    if abs(claimed - right) <= LEAST_ERROR:
        return []
    n = resampling.effective_rows_for(confidence[:, 1] - confidence[:, 0])
    if binomial_p_value(right, claimed, n) >= SIGNIFICANCE / n_tests:
        return []
    fault = "overconfident" if claimed > right else "underconfident"
    evidence = f"is right in {percent(right)} of rows, where it claims {percent(claimed)}"
    return [Finding(fault, f"The model is {fault}: its likeliest level {evidence}.")]


def binomial_p_value(observed: float, expected: float, n: float) -> float:
    """The probability of a proportion at least as far out as `observed`, on the same side.

    For X binomial with n trials and probability p, P(X >= k) is the regularised incomplete beta
    function I_p(k, n - k + 1), in which neither k nor n need be whole.
    """
    from scipy.special import betainc

    if observed < expected:
        observed, expected = 1 - observed, 1 - expected
    return float(betainc(observed * n, n - observed * n + 1, expected))


def _is_off(shares: Shares, k: int, significance: float) -> bool:
    """Whether the k-th share is known, and differs from its level by more than chance."""
    level, tested = shares.levels[k], shares.tested[k]
    agree = (shares.below[k] - level) * (tested - level) > 0
    return bool(agree and binomial_p_value(tested, level, shares.rows[k]) < significance)


def _tail_findings(in_tails: dict[str, Shares], significance: float) -> list[Finding]:
    def fault_in(side: str, significance: float) -> _TailFault | None:
        return _tail_fault(side, in_tails[side], significance)

    faults = {side: fault_in(side, significance) for side in in_tails}
    if not any(faults.values()):
        return []
    upper = faults["upper"] or fault_in("upper", SECOND_TAIL_SIGNIFICANCE)
    lower = faults["lower"] or fault_in("lower", SECOND_TAIL_SIGNIFICANCE)
    if upper and lower and upper.kind == lower.kind:
        spread = "too narrow" if upper.kind == "light" else "too wide"
        evidence = f"{upper.evidence}, and {lower.evidence}"
        return [Finding(spread, f"The distributions are {spread}: {evidence}.")]
    return [
        Finding(
            f"{fault.kind} {side} tail", f"The {side} tail is too {fault.kind}: {fault.evidence}."
        )
        for side, fault in faults.items()
        if fault is not None
    ]


def _tail_fault(side: str, shares: Shares, significance: float) -> _TailFault | None:
    """Test the proportion of the rows in each tail of `TAIL_FACTORS`, on one side."""
    failed = {}
    for k, (tail, factor) in enumerate(TAIL_FACTORS.items()):
        observed = shares.below[k]
        is_near = tail / factor < observed < tail * factor
        if not is_near and _is_off(shares, k, significance):
            failed[tail] = observed
    if not failed:
        return None
    # Rows far out matter more than a surplus of room.
    too_light = [tail for tail, observed in failed.items() if observed > tail]
    candidates = too_light or list(failed)
    tail = QUOTED_TAIL if QUOTED_TAIL in candidates else candidates[0]

    rows = f"{percent(failed[tail])} of rows" if failed[tail] > NO_ROWS else "no rows"
    if side == "upper":
        evidence = f"{rows} exceed the {100 * (1 - tail):g}% quantile"
    else:
        evidence = f"{rows} lie below the {100 * tail:g}% quantile"
    return _TailFault("light" if too_light else "heavy", evidence)


def _centre_findings(shares: Shares, significance: float) -> list[Finding]:
    distances = np.abs(shares.tested - shares.levels) * np.sqrt(shares.rows)
    worst = int(np.where(np.isnan(shares.below), 0, distances).argmax())
    observed, level = shares.below[worst], shares.levels[worst]
    if abs(observed - level) > LEAST_ERROR and _is_off(shares, worst, significance):
        evidence = f"{percent(observed)} of rows lie below the {QUARTILES[level]}"
        return [Finding("wrong shape", f"The centre is off: {evidence}.")]
    return []


def _level_findings(shares: Shares, significance: float) -> list[Finding]:
    """Test any levels, by the least error that is worth a note at a quartile or in a tail."""
    in_a_tail = min(TAIL_FACTORS.values()) - 1
    for k, (level, observed) in enumerate(zip(shares.levels, shares.below, strict=True)):
        least = min(LEAST_ERROR, in_a_tail * min(level, 1 - level))
        if abs(observed - level) > least and _is_off(shares, k, significance):
            evidence = f"{percent(observed)} of rows lie below it"
            return [Finding("wrong shape", f"The {100 * level:g}% quantile is off: {evidence}.")]
    return []


def _hidden_findings(shares: Shares, significance: float) -> list[Finding]:
    """Test the levels that lie within the rows' intervals, where no share can be quoted."""
    for k in np.flatnonzero(np.isnan(shares.below)):
        level, tested = shares.levels[k], shares.tested[k]
        is_far = abs(tested - level) > LEAST_ERROR
        if is_far and binomial_p_value(tested, level, shares.rows[k]) < significance:
            amount = "many" if tested > level else "few"
            evidence = f"the intervals put too {amount} rows below the {100 * level:g}% quantile"
            return [Finding("wrong shape", f"The shape is wrong: {evidence}.")]
    return []


def _shape_findings(ranges: Matrix, resampling: Resampling, significance: float) -> list[Finding]:
    """Test that the quantile residuals are normal, if no row is censored or on a point mass."""
    from scipy import special, stats

    if resampling.clusters is not None:
        ranges = ranges[np.unique(resampling.clusters, return_index=True)[1]]
    least, greatest = ranges.T
    if len(ranges) not in SHAPE_ROWS or (least != greatest).any():
        return []
    residuals = special.ndtri(np.clip(least, NO_ROWS, 1 - NO_ROWS))
    if not np.ptp(residuals) > 0:
        return []
    w, p_value = stats.shapiro(residuals)
    if w > LARGEST_W or p_value >= significance:
        return []
    skewness = stats.skew(residuals)
    misfit, shape = "wrong shape", "not normal"
    if skewness > ONE_SIDED_SKEWNESS:
        misfit, shape = "light upper tail", "skewed to the right"
    elif skewness < -ONE_SIDED_SKEWNESS:
        misfit, shape = "light lower tail", "skewed to the left"
    evidence = f"the quantile residuals are {shape} (Shapiro-Wilk W = {w:.2f})"
    return [Finding(misfit, f"The shape is wrong: {evidence}.")]

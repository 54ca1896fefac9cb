"""What is wrong with a model's calibration, in plain words."""

from dataclasses import dataclass

import numpy as np

from condens.arrays import Matrix, Vector
from condens.evaluation.means import effective_rows
from condens.evaluation.pit import shares_below
from condens.notation import percent

# Each tail is tested at three depths. To be worth a note, its share of rows must also be off by
# this factor, or every large table would draw one.
TAILS = {0.05: 1.3, 0.01: 1.5, 0.001: 2.0}
CENTRE = {0.25: "lower quartile", 0.5: "median", 0.75: "upper quartile"}
CENTRE_MARGIN = 0.03
# One-sided, for each test. Together they give a right model a note under 4 times in 100.
SIGNIFICANCE = 0.002
SECOND_TAIL = 0.02


@dataclass(frozen=True)
class Finding:
    """A symptom, by its name in `Model.suggest`, and the sentence that reports it."""

    symptom: str
    sentence: str


def merged(placed: list[tuple[str, Finding]]) -> list[Finding]:
    """Give one finding a symptom, with the places (groups or responses) where it was seen."""
    out = []
    for symptom in dict.fromkeys(finding.symptom for _, finding in placed):
        (place, first), *others = (pair for pair in placed if pair[1].symptom == symptom)
        sentence = first.sentence
        if place:
            sentence = f"For {place}, {sentence[0].lower()}{sentence[1:]}"
        if others:
            sentence += f" Likewise for {'; '.join(where for where, _ in others)}."
        out.append(Finding(symptom, sentence))
    return out


def findings(bounds: Matrix, weights: Vector, tests: int = 1) -> list[Finding]:
    """Test a PIT, given as by `pit_bounds`. It is one of `tests` that are reported together."""
    n, significance = effective_rows(weights), SIGNIFICANCE / tests
    depths = np.array(list(TAILS))
    shares = {
        "upper": 1 - shares_below(bounds, weights, 1 - depths),
        "lower": shares_below(bounds, weights, depths),
    }
    tails = {side: _tail(side, each, n, significance) for side, each in shares.items()}
    found = {side: each for side, each in tails.items() if each is not None}
    # Once one tail has failed, weaker evidence of the same fault in the other counts too.
    upper, lower = (tails[side] or _tail(side, shares[side], n, SECOND_TAIL) for side in shares)
    if found and upper and lower and upper[0] == lower[0]:
        symptom = "too narrow" if upper[0] == "light" else "too wide"
        evidence = f"{upper[1]}, and {lower[1]}"
        return [Finding(symptom, f"The distributions are {symptom}: {evidence}.")]
    if found:
        # A wrong tail drags the centre with it, which would be no news.
        return [
            Finding(f"{kind} {side} tail", f"The {side} tail is too {kind}: {evidence}.")
            for side, (kind, evidence) in found.items()
        ]
    levels = np.array(list(CENTRE))
    below = shares_below(bounds, weights, levels)
    worst = np.abs(below - levels).argmax()
    share, level = below[worst], levels[worst]
    if abs(share - level) > CENTRE_MARGIN and chance(share, level, n) < significance:
        where = f"{percent(share)} of rows lie below the {CENTRE[level]}"
        return [Finding("wrong shape", f"The centre is off: {where}.")]
    return []


def confidence_findings(confidence: Matrix, weights: Vector, tests: int = 1) -> list[Finding]:
    """Test a factor, given each row's highest probability and whether that level came true."""
    claimed, right = np.average(confidence, axis=0, weights=weights)
    if abs(claimed - right) <= CENTRE_MARGIN:
        return []
    if chance(right, claimed, effective_rows(weights)) >= SIGNIFICANCE / tests:
        return []
    symptom = "overconfident" if claimed > right else "underconfident"
    evidence = f"is right in {percent(right)} of rows, where it claims {percent(claimed)}"
    return [Finding(symptom, f"The model is {symptom}: its likeliest level {evidence}.")]


def chance(share: float, expected: float, n: float) -> float:
    """The binomial probability of a share at least this far out, on its side of `expected`."""
    from scipy.special import betainc

    if share < expected:
        share, expected = 1 - share, 1 - expected
    return float(betainc(share * n, n - share * n + 1, expected))


def _tail(side: str, shares: Vector, n: float, significance: float) -> tuple[str, str] | None:
    chances = {
        (depth, share): chance(share, depth, n)
        for (depth, factor), share in zip(TAILS.items(), shares, strict=True)
        if not depth / factor < share < depth * factor
    }
    failed = [pair for pair, p in chances.items() if p < significance]
    if not failed:
        return None
    # Rows far out matter more than a surplus of room; the 1% tail is the one that tables show.
    depth, share = min(failed, key=lambda pair: (pair[1] < pair[0], pair[0] != 0.01))
    verb, level = ("exceed", 1 - depth) if side == "upper" else ("lie below", depth)
    rows = f"{percent(share)} of rows" if share > 1e-12 else "no rows"
    evidence = f"{rows} {verb} the {100 * level:g}% quantile"
    return "light" if share > depth else "heavy", evidence

"""Which family to try when a fit's tails are wrong."""

from collections.abc import Sequence

from condens.families.base import Family
from condens.families.fitness import fits
from condens.families.registry import REGISTRY
from condens.families.sample import Sample

# Families on one measure, from the lightest upper tail to the heaviest. Their lower tails run the
# other way, except for counts, where both grow together.
LADDERS = (
    ("weibull", "gamma", "lognormal"),
    ("gaussian", "gamma"),
    ("zero_gamma", "zero_lognormal"),
    ("poisson", "negative_binomial"),
)


def alternative(
    families: Sequence[Family], sample: Sample, symptom: str, offset: bool
) -> str | None:
    """A value for ``family=`` that may cure a symptom of `Model.suggest`."""
    if sample.levels:
        return None
    name, discrete = families[0].name, families[0].support.discrete
    heavier = ["light upper tail", "too narrow", "light lower tail"] if discrete else None
    step = int(symptom in (heavier or ["light upper tail", "heavy lower tail"]))
    step -= not discrete and symptom in ("heavy upper tail", "light lower tail")
    for ladder in LADDERS if step and len(families) == 1 else ():
        if name in ladder and 0 <= ladder.index(name) + step < len(ladder):
            other = ladder[ladder.index(name) + step]
            if fits(REGISTRY[other](), sample):
                return other
    return None if offset else "auto"

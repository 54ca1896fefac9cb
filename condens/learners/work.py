"""How one fit runs: its random streams, its threads and its progress bar."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from condens.seeds import stream

# The largest seed that CatBoost and scikit-learn are given is one less.
SEED_RANGE = 2**31


@dataclass(frozen=True)
class Work:
    """`column` tells apart the streams of a vector response's columns."""

    seed: int
    threads: int = 1
    bar: Any = None
    column: int = 0

    def rng(self, purpose: str, *indices: int) -> np.random.Generator:
        """The stream for one purpose. The text is part of its seed: rewording it changes fits."""
        return stream(self.seed, f"ocde {purpose}", self.column, *indices)

    def advance(self, percent: float) -> None:
        """Report that this much more of one response column is fitted."""
        if self.bar is not None:
            self.bar.update(percent)


def draw_seed(rng: np.random.Generator) -> int:
    """A seed for another library's generator."""
    return int(rng.integers(SEED_RANGE))

"""Random streams derived from a fit's seed."""

import zlib

import numpy as np


def stream(seed: int, purpose: str, *indices: int) -> np.random.Generator:
    """Return the generator for one purpose, and within it for one tree or fold.

    The purpose salts the seed. Without it, data simulated from ``default_rng(0)`` would share
    their numbers with a fit of seed 0.
    """
    key = (zlib.crc32(purpose.encode()), *indices)
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=key))

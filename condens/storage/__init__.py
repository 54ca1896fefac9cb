"""Saved fits: one file with no pickle inside, from which no code is run."""

from condens.storage.files import load, save

__all__ = ["load", "save"]

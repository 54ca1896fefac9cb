"""Odds conditional density estimation: an instrument times a classifier's odds."""

from condens.models.ocde.entry import ocde

__all__ = ["ocde"]

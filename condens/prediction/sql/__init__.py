"""A tree as one expression of standard SQL."""

from condens.prediction.sql.tree import to_sql

__all__ = ["to_sql"]

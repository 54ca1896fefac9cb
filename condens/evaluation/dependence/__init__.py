"""Notes on rows that depend on one another, for a fit that was told of no groups or times.

A cheap screen proposes rows that may belong together. Only if the model then does worse when those
are held out together does the summary say so.
"""

from condens.evaluation.dependence.notes import dependence_notes

__all__ = ["dependence_notes"]

"""Reports as text, HTML, LaTeX and Markdown."""

from condens.reports.report import Report

__all__ = ["Report"]

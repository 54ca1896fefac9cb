"""Reports as text, HTML, LaTeX and Markdown.

Models and verbs write a `Content`, which knows no format. A format is a module with a function
``render(content)``, and a method of `Report` that calls it. It gets a table's cells as text from
`cells.formatted_columns`, or from `layout.panels` if its page has a fixed width.
"""

from condens.reports.report import Report

__all__ = ["Report"]

"""The printable object that summaries and comparisons return."""

import pandas as pd

from condens.reports import html, latex, markdown, text
from condens.reports.content import Content, Table


class Report:
    """A report that prints as text, and shows as HTML in a notebook.

    Examples
    --------
    >>> from condens.reports.content import Column
    >>> sizes = Table("sizes", "", (Column("leaf", ["a", "b"], "text"), Column("sd", [1.5, 20])))
    >>> report = Report(Content("Two leaves", tables=(sizes,), compact=True))
    >>> report
    Two leaves
    <BLANKLINE>
    leaf     sd
    a      1.50
    b     20.00
    >>> report.tables["sizes"]["sd"].tolist()
    [1.5, 20.0]
    """

    def __init__(self, content: Content) -> None:
        self._content = content

    def __repr__(self) -> str:
        return text.render(self._content)

    def _repr_html_(self) -> str:
        return self.to_html()

    def to_html(self) -> str:
        """Return an HTML fragment, which needs no style sheet."""
        return html.render(self._content)

    def to_latex(self) -> str:
        """Return a LaTeX fragment, which needs no package."""
        return latex.render(self._content)

    def to_markdown(self) -> str:
        """Return Markdown, with pipe tables."""
        return markdown.render(self._content)

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """The tables by name, unrounded. The standard errors of column "a" are in "a SE"."""
        return {table.name: _data_frame(table) for table in self._content.tables}

    @property
    def notes(self) -> tuple[str, ...]:
        """The numbered notes."""
        return self._content.notes


def _data_frame(table: Table) -> pd.DataFrame:
    """Return a table's unformatted values."""
    columns = []
    for column in table.columns:
        columns.append(pd.Series(list(column.values), name=column.heading))
        if column.errors is not None:
            columns.append(pd.Series(list(column.errors), name=f"{column.heading} SE"))
    return pd.concat(columns, axis=1)

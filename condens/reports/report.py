"""The printable object that summaries and comparisons return."""

import pandas as pd

from condens.reports import html, latex, markdown, text
from condens.reports.content import Content, Table


class Report:
    """Tables and notes, which print as text and show as HTML in a notebook.

    A fit's summary and calibration are reports, and so is a comparison of fits.

    See Also
    --------
    condens.Fit.summary, condens.Fit.calibration, condens.compare : The calls that give one.

    Examples
    --------
    >>> from condens import cadet
    >>> report = cadet("y ~ 1", {"y": [1.0, 2.0, 3.0, 4.0, 5.0]}).summary()
    >>> report.tables["leaves"]["mean"].tolist()
    [3.0]
    """

    def __init__(self, content: Content) -> None:
        self._content = content

    def __repr__(self) -> str:
        return text.render(self._content)

    def _repr_html_(self) -> str:
        return self.to_html()

    def to_html(self) -> str:
        """Write the report as HTML.

        Returns
        -------
        str
            A fragment for a web page, which needs no style sheet.

        See Also
        --------
        to_latex, to_markdown : The other formats.

        Examples
        --------
        >>> from condens import cadet
        >>> report = cadet("y ~ 1", {"y": [1.0, 2.0, 3.0, 4.0, 5.0]}).summary()
        >>> "<table" in report.to_html()
        True
        """
        return html.render(self._content)

    def to_latex(self) -> str:
        """Write the report as LaTeX.

        Returns
        -------
        str
            A fragment for a document, which needs no package.

        See Also
        --------
        to_html, to_markdown : The other formats.

        Examples
        --------
        >>> from condens import cadet
        >>> report = cadet("y ~ 1", {"y": [1.0, 2.0, 3.0, 4.0, 5.0]}).summary()
        >>> "tabular" in report.to_latex()
        True
        """
        return latex.render(self._content)

    def to_markdown(self) -> str:
        """Write the report as Markdown.

        Returns
        -------
        str
            The text, with pipe tables.

        See Also
        --------
        to_html, to_latex : The other formats.

        Examples
        --------
        >>> from condens import cadet
        >>> report = cadet("y ~ 1", {"y": [1.0, 2.0, 3.0, 4.0, 5.0]}).summary()
        >>> "| Log loss" in report.to_markdown()
        True
        """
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

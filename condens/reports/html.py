"""Reports as an HTML fragment that needs no style sheet."""

from html import escape as escape_markup

from condens.reports.cells import TableCell, formatted_columns, table_rows
from condens.reports.content import Content, Table

SIDE_PADDING_EM = 0.6
CELL_STYLE = f"padding:0.15em {SIDE_PADDING_EM}em;vertical-align:top"
HEADING_STYLE = "border-bottom:1px solid #888"
TABLE_STYLE = "border-collapse:collapse;margin:0.3em 0 0.6em;font-variant-numeric:tabular-nums"


def escape(text: str) -> str:
    # Character references read the same under any encoding that the page declares.
    return escape_markup(text).encode("ascii", "xmlcharrefreplace").decode()


def render(content: Content) -> str:
    # The classes stop a notebook from typesetting what lies between two dollar signs.
    lines = ['<div class="condens tex2jax_ignore mathjax_ignore">']
    lines.append(f"<h3>{escape(content.title)}</h3>")
    if content.fields:
        lines.append(f'<table style="{TABLE_STYLE}">')
        lines += [
            f"<tr>{_cell('th', label)}{_cell('td', value)}</tr>" for label, value in content.fields
        ]
        lines.append("</table>")
    for table in content.tables:
        lines += _table(table)
    if content.notes:
        notes = (f"<li>{escape(note)}</li>" for note in content.notes)
        lines += ["<h4>Notes</h4>", "<ol>", *notes, "</ol>"]
    return "\n".join([*lines, "</div>"])


def _cell(tag: str, text: str, left: bool = True, style: str = "") -> str:
    align = "text-align:left" if left else "text-align:right;white-space:nowrap"
    return f'<{tag} style="{CELL_STYLE};{align};{style}">{escape(text)}</{tag}>'


def _indent(cell: TableCell) -> str:
    return f"padding-left:{SIDE_PADDING_EM + cell.depth}em" if cell.branches else ""


def _table(table: Table) -> list[str]:
    columns = formatted_columns(table)
    lines = [f"<h4>{escape(table.title)}</h4>"] if table.title else []
    headings = "".join(_cell("th", each.heading, each.left, HEADING_STYLE) for each in columns)
    lines += [f'<table style="{TABLE_STYLE}">', f"<thead><tr>{headings}</tr></thead>", "<tbody>"]
    for row in table_rows(columns):
        cells = (
            _cell("td", cell.text, column.left, _indent(cell))
            for cell, column in zip(row, columns, strict=True)
        )
        lines.append(f"<tr>{''.join(cells)}</tr>")
    lines.append("</tbody></table>")
    if table.footnote:
        lines.append(f"<p><small>{escape(table.footnote)}</small></p>")
    return lines

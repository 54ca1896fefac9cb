"""Reports as Markdown with pipe tables."""

import re

from condens.reports.cells import formatted_columns, one_line, table_rows
from condens.reports.content import Content, Table


def escape(text: str) -> str:
    text = re.sub(r"([\\`*_\[\]|$~^#])", r"\\\1", one_line(text))
    # Only these can start an entity or a tag; "x < 3" stays readable in the source.
    text = re.sub(r"&(?=\S)", "&amp;", text)
    return re.sub(r"<(?![\s=])", "&lt;", text)


def render(content: Content) -> str:
    blocks = [f"### {escape(content.title)}"]
    if content.fields:
        fields = (f"- **{escape(label)}:** {escape(value)}" for label, value in content.fields)
        blocks.append("\n".join(fields))
    for table in content.tables:
        blocks += _table(table)
    if content.notes:
        notes = (f"{i}. {escape(note)}" for i, note in enumerate(content.notes, 1))
        blocks += ["#### Notes", "\n".join(notes)]
    return "\n\n".join(blocks) + "\n"


def _table(table: Table) -> list[str]:
    columns = formatted_columns(table)
    rows = [
        [escape(column.heading) for column in columns],
        [":--" if column.left else "--:" for column in columns],
    ]
    for row in table_rows(columns):
        rows.append(["&emsp;" * int(cell.depth) + escape(cell.text) for cell in row])
    blocks = [f"#### {escape(table.title)}"] if table.title else []
    blocks.append("\n".join(f"| {' | '.join(row)} |" for row in rows))
    if table.footnote:
        blocks.append(escape(table.footnote))
    return blocks

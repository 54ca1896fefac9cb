"""Reports as Markdown with pipe tables."""

import re

from condens.reports.content import Content, Table
from condens.reports.layout import one_line, strips


def escape(text: str) -> str:
    text = re.sub(r"([\\`*_\[\]|$~^#])", r"\\\1", one_line(text))
    # Only these can start an entity or a tag; "x < 3" stays readable in the source.
    text = re.sub(r"&(?=\S)", "&amp;", text)
    return re.sub(r"<(?![\s=])", "&lt;", text)


def render(content: Content) -> str:
    blocks = [f"### {escape(content.title)}"]
    if content.fields:
        blocks.append("\n".join(f"- **{escape(k)}:** {escape(v)}" for k, v in content.fields))
    for table in content.tables:
        blocks += _table(table)
    if content.notes:
        notes = (f"{i}. {escape(note)}" for i, note in enumerate(content.notes, 1))
        blocks += ["#### Notes", "\n".join(notes)]
    return "\n\n".join(blocks) + "\n"


def _table(table: Table) -> list[str]:
    columns = strips(table)
    rows = [
        [escape(strip.heading) for strip in columns],
        [":--" if strip.left else "--:" for strip in columns],
    ]
    for row in zip(*(strip.cells for strip in columns), strict=True):
        rows.append(["&emsp;" * (len(lead) // 4) + escape(text) for lead, text in row])
    blocks = [f"#### {escape(table.title)}"] if table.title else []
    blocks.append("\n".join(f"| {' | '.join(row)} |" for row in rows))
    return blocks + ([escape(table.footnote)] if table.footnote else [])

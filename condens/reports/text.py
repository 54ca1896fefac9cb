"""Reports as plain text of at most 80 columns."""

from condens.reports.content import Content, Table
from condens.reports.layout import GAP, one_line, panels, wrap

WIDTH = 80


def render(content: Content) -> str:
    head = _hang("", content.title, 2)
    if content.compact:
        head += _run_in(content.fields)
    else:
        pad = max((len(label) for label, _ in content.fields), default=0) + 3
        head.append("=" * (WIDTH - 1))
        for label, value in content.fields:
            head += _hang(label.ljust(pad), value)
    blocks = [head, *map(_table, content.tables)]
    if content.notes:
        notes = (_hang(f"{i:>3}. ", note) for i, note in enumerate(content.notes, 1))
        blocks.append(["Notes", *(line for note in notes for line in note)])
    return "\n\n".join("\n".join(line.rstrip() for line in block) for block in blocks)


def _hang(lead: str, text: str, indent: int = 0) -> list[str]:
    """Wrap text after `lead`, keeping the line breaks that it has."""
    width = WIDTH - len(lead) - indent
    first, *rest = (line for part in text.split("\n") for line in wrap(one_line(part), width))
    return [lead + first, *(" " * (len(lead) + indent) + line for line in rest)]


def _run_in(fields: tuple[tuple[str, str], ...]) -> list[str]:
    lines: list[str] = []
    for label, value in fields:
        item = one_line(f"{label}: {value}")
        if lines and not lines[-1].startswith(" ") and len(lines[-1]) + 4 + len(item) <= WIDTH:
            lines[-1] += "    " + item
        else:
            lines += _hang("", item, 2)
    return lines


def _table(table: Table) -> list[str]:
    margin = "  " if table.title else ""
    lines = _hang("", table.title) if table.title else []
    for k, panel in enumerate(panels(table, WIDTH - len(margin))):
        if k:
            lines.append("")
        for line in panel.lines:
            padded = (
                (lead + text).ljust(width) if left else text.rjust(width)
                for (lead, text), width, left in zip(line, panel.widths, panel.left, strict=True)
            )
            lines.append(margin + (" " * GAP).join(padded))
    return lines + (_hang(margin, table.footnote) if table.footnote else [])

"""Reports as plain text of at most 80 columns."""

from condens.reports.cells import one_line
from condens.reports.content import Content, Table
from condens.reports.layout import GAP, Panel, TableLine, panels
from condens.reports.wrapping import wrap

WIDTH = 80
# The spaces before a titled table, and before the later lines of a title or a compact field.
INDENT = 2
# The spaces after the longest label, and between two compact fields.
LABEL_GAP = 3
FIELD_GAP = 4


def render(content: Content) -> str:
    head = _hanging("", content.title, INDENT)
    if content.compact:
        head += _compact_fields(content.fields)
    else:
        head += ["=" * (WIDTH - 1), *_aligned_fields(content.fields)]
    blocks = [head, *map(_table, content.tables)]
    if content.notes:
        blocks.append(_notes(content.notes))
    return "\n\n".join("\n".join(line.rstrip() for line in block) for block in blocks)


def _hanging(lead: str, text: str, indent: int = 0) -> list[str]:
    """Wrap text after `lead`, keeping the line breaks that it has."""
    margin = len(lead) + indent
    first, *rest = (
        line for part in text.split("\n") for line in wrap(one_line(part), WIDTH - margin)
    )
    return [lead + first, *(" " * margin + line for line in rest)]


def _aligned_fields(fields: tuple[tuple[str, str], ...]) -> list[str]:
    label_width = max((len(label) for label, _ in fields), default=0) + LABEL_GAP
    return [line for label, value in fields for line in _hanging(label.ljust(label_width), value)]


def _compact_fields(fields: tuple[tuple[str, str], ...]) -> list[str]:
    """Put as many fields on a line as fit, but none after a field that was wrapped."""
    lines: list[str] = []
    for label, value in fields:
        field = one_line(f"{label}: {value}")
        is_open = len(lines) > 0 and not lines[-1].startswith(" ")
        if is_open and len(lines[-1]) + FIELD_GAP + len(field) <= WIDTH:
            lines[-1] += " " * FIELD_GAP + field
        else:
            lines += _hanging("", field, INDENT)
    return lines


def _notes(notes: tuple[str, ...]) -> list[str]:
    lines = ["Notes"]
    for number, note in enumerate(notes, 1):
        lines += _hanging(f"{number:>3}. ", note)
    return lines


def _table(table: Table) -> list[str]:
    margin = " " * INDENT if table.title else ""
    lines = _hanging("", table.title) if table.title else []
    for k, panel in enumerate(panels(table, WIDTH - len(margin))):
        if k > 0:
            lines.append("")
        lines += [margin + _line(line, panel) for line in panel.head + panel.body]
    if table.footnote:
        lines += _hanging(margin, table.footnote)
    return lines


def _line(line: TableLine, panel: Panel) -> str:
    padded = (
        (cell.branches + cell.text).ljust(width) if left else cell.text.rjust(width)
        for cell, width, left in zip(line, panel.widths, panel.left, strict=True)
    )
    return (" " * GAP).join(padded)

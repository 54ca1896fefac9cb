"""As many rows as a scatter plot can show."""

from condens.arrays import Vector
from condens.seeds import stream

MOST_POINTS = 5000


def thinned(rows: Vector, most: int = MOST_POINTS) -> tuple[Vector, str]:
    """All these rows' positions; or a random few of them, and a note that says so."""
    if len(rows) <= most:
        return rows, ""
    chosen = stream(0, "plotted rows").choice(rows, most, replace=False)
    return chosen, f"A random {most:,} of {len(rows):,} rows are shown."

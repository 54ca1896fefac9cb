"""A density as colour, over a predictor and the response."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm

from condens.arrays import Matrix, Vector
from condens.plots.canvas import RED, literal
from condens.plots.scale import Scale

# A pole or one narrow leaf would otherwise take the whole range of colours.
COLOURED_SHARE = 0.995
THICKEST_BAND = 0.06


def draw(
    ax: Axes,
    across: Scale,
    up: Scale,
    x: Vector,
    edges: Vector,
    values: Matrix,
    unit: str,
    atoms: dict[float, Vector],
) -> None:
    """Draw `values`, cells between `edges` by `x`, and a band for each point mass."""
    even = across.forward(x)
    inner = (even[1:] + even[:-1]) / 2
    sides = np.concatenate([[across.low], 10**inner if across.log else inner, [across.high]])
    bulk = 1.5 * np.quantile(values, COLOURED_SHARE, method="higher") or np.inf
    top = 1.0 if up.levels else min(bulk, values.max()) or 1.0
    # On a square-root scale a wide distribution stays visible beside a narrow one.
    norm = PowerNorm(1 if up.levels else 0.5, 0, top)
    mesh = ax.pcolormesh(sides, edges, values, cmap="Blues", norm=norm, rasterized=True)
    bar = ax.figure.colorbar(mesh, ax=ax, extend="max" if values.max() > top else "neither")
    bar.set_label(literal(unit))
    bar.outline.set_visible(False)
    length = np.ptp(up.forward(np.array([up.zero or up.low, up.high])))
    for atom, masses in atoms.items():
        half = THICKEST_BAND / 2 * length * np.append(masses, masses[-1])
        band = up.forward(up.place(np.array(atom))) + np.array([-half, half])
        bottom, top_edge = 10**band if up.log else band
        ax.fill_between(sides, bottom, top_edge, step="post", color=RED, linewidth=0)
    across.apply(ax, "x")
    up.apply(ax, "y", pad=THICKEST_BAND / 2 * bool(atoms))

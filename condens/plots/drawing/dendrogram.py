"""A binary tree that grows from left to right, with one leaf a row."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from condens.arrays import Vector
from condens.plots.drawing.style import GREY, INK
from condens.plots.drawing.text import literal, text_width, wrapped

# A row has room for this many lines of a condition.
MOST_LINES = 4
# In inches: a branch's line before its condition, and all of its line besides the condition.
INDENT = 0.12
BARE_LENGTH = 0.28


@dataclass(frozen=True)
class DendrogramNode:
    """A node, in depth-first order: its parent's position, its condition and a leaf's caption."""

    parent: int
    condition: str
    caption: str = ""


@dataclass(frozen=True)
class Dendrogram:
    """Nodes with their places.

    Attributes
    ----------
    labels
        The nodes' conditions, broken into lines.
    x, y
        Where each node's line ends: in inches across, and in rows from 0 down.
    """

    nodes: Sequence[DendrogramNode]
    labels: Sequence[str]
    x: Vector
    y: Vector

    @classmethod
    def of(cls, nodes: Sequence[DendrogramNode]) -> Dendrogram:
        labels = [_in_few_lines(node.condition) for node in nodes]
        x = np.array([text_width(label) + BARE_LENGTH if label else INDENT for label in labels])
        for k in range(1, len(nodes)):
            x[k] += x[nodes[k].parent]
        y = np.zeros(len(nodes))
        leaves = [k for k, node in enumerate(nodes) if node.caption]
        y[leaves] = -np.arange(len(leaves))
        # Children come after their parent, which lies halfway between them.
        for k in range(len(nodes) - 1, 0, -1):
            y[nodes[k].parent] += y[k] / 2
        return cls(nodes, labels, x, y)

    @property
    def captions(self) -> dict[int, str]:
        return {k: node.caption for k, node in enumerate(self.nodes) if node.caption}

    @property
    def width(self) -> float:
        """In inches, with the captions, at the full size of text."""
        return self.x.max() + max(map(text_width, self.captions.values())) + 0.1

    def draw(self, ax: Axes, font: float) -> None:
        x, y = self.x, self.y
        box = {"facecolor": ax.figure.get_facecolor(), "edgecolor": "none", "pad": 1.5}
        lines = []
        for k, node in enumerate(self.nodes):
            left, parent_y = (0, y[0]) if k == 0 else (x[node.parent], y[node.parent])
            right = x.max() if node.caption else x[k]
            lines.append([(left, parent_y), (left, y[k]), (right, y[k])])
            if self.labels[k]:
                text = literal(self.labels[k])
                ax.text(
                    left + INDENT, y[k], text, va="center", size=font, bbox=box, in_layout=False
                )
        ax.add_collection(LineCollection(lines, colors=GREY, linewidths=1, clip_on=False))
        for k, caption in self.captions.items():
            ax.text(x.max() + 0.06, y[k], literal(caption), va="center", size=font, color=INK)
        ax.set(xlim=(0, self.width), ylim=(0.5 - len(self.captions), 0.5))
        ax.set_axis_off()


def _in_few_lines(condition: str) -> str:
    most_breaks = MOST_LINES - 1 + condition.count("\n")
    characters = 20
    while wrapped(condition, characters).count("\n") > most_breaks:
        characters += 4
    return wrapped(condition, characters)

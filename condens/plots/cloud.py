"""Observed rows as faint points."""

from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes

from condens.arrays import Vector


@dataclass(frozen=True)
class Cloud:
    x: Vector
    y: Vector
    weights: Vector


def draw(ax: Axes, cloud: Cloud | None) -> None:
    """Draw the points, the fainter the more there are, with areas in proportion to weights."""
    if cloud is None or not len(cloud.x):
        return
    count = len(cloud.x)
    areas = np.clip(90 / count**0.35, 5, 16) * cloud.weights / cloud.weights.mean()
    ax.scatter(
        cloud.x,
        cloud.y,
        areas * min(1, 300 / areas.max()),
        color="#555555",
        alpha=float(np.clip(7 / count**0.45, 0.15, 0.5)),
        linewidths=0,
        rasterized=count > 1000,
        zorder=1,
    )

"""What a figure holds."""

from matplotlib.collections import PathCollection
from matplotlib.patches import StepPatch
from matplotlib.text import Text


def words(drawn):
    return " ".join(" ".join(each.get_text().split()) for each in drawn.figure.findobj(Text))


def curves(ax):
    """The x and y of each line that is more than a rule."""
    return [line.get_xydata().T for line in ax.lines if len(line.get_xdata()) > 2]


def points(ax):
    return next(each for each in ax.collections if isinstance(each, PathCollection))


def histograms(ax):
    return [each.get_data() for each in ax.patches if isinstance(each, StepPatch)]


def tick_labels(ax, side):
    """The labels that show along one axis, once the figure is drawn."""
    axis = getattr(ax, f"{side}axis")
    low, high = sorted(axis.get_view_interval())
    ticks = [tick for tick in axis.get_major_ticks() if low <= tick.get_loc() <= high]
    labels = [label for tick in ticks for label in (tick.label1, tick.label2)]
    return [label for label in labels if ax.axison and label.get_visible() and label.get_text()]


def assert_no_tick_label_overprints(figure):
    figure.draw_without_rendering()
    for ax in figure.axes:
        for side in "xy":
            labels = [label for each in (ax, *ax.child_axes) for label in tick_labels(each, side)]
            boxes = [label.get_window_extent() for label in labels]
            assert all(box.count_overlaps(boxes) == 1 for box in boxes)

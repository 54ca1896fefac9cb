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

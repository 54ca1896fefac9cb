"""A fit's plots. Each kind turns a fit into plain data, which `condens.plots` draws."""

from condens.models.plotting.registry import plot

__all__ = ["plot"]

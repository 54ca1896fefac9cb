"""Binning, growing, routing and pruning trees, on arrays alone.

The modules that hold compiled code import numba, so they are imported on first use.
"""

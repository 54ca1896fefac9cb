"""Binning, growing, routing and pruning trees, on arrays alone.

A tree is grown in stages, each of which can be called on its own:

- `histogram` adds up the statistics of some rows in each bin of each predictor;
- `search` finds the best split of a histogram, and never sees a row;
- `partition` divides rows by a split;
- `depth_first` is the compiled loop over these three, which `grower` sets up and runs.

The modules that hold compiled code import numba, so they are imported on first use. In them, an
index is often cast to an unsigned integer: that spares numba's check for a negative one.
"""

"""The plots of a model.

Each kind is one module, whose `plot` function `registry` lists. What kinds share is in two
subpackages: `data` turns a model into numbers, and `drawing` puts plain numbers on a figure.
"""

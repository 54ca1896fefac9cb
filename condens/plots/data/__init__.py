"""The numbers that kinds of plot share, taken from a model and its rows. Nothing here draws."""

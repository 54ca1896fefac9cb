"""The parts of a figure that kinds of plot share. They take plain numbers, and never a model."""

"""The second stage of OCDE: the odds of a real row against a draw from the instrument."""

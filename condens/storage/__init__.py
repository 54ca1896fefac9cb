"""Saved fits: one file with no pickle inside, from which no code is run."""

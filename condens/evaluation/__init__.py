"""Scores, calibration and folds, computed from distributions."""

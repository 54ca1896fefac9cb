"""Scores and calibration as pure functions of distributions and observations."""

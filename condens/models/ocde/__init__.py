"""Odds conditional density estimation: an instrument times a classifier's odds."""

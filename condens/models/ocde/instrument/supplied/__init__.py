"""Instruments that the user gives: a family, a frozen scipy distribution or a CADET model."""

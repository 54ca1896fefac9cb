"""The first stage of OCDE: a known distribution for each row, learned or supplied."""

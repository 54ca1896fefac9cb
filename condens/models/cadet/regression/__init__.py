"""Trees with a regression in each leaf, or held monotone.

A row in leaf k has the location ``a[k] + x @ b[k] + g @ c``, on its family's link. The family's
other parameters are constant in the leaf. A node's *values* are a, b, c and those others, in that
order, for regressors that are standardised.
"""

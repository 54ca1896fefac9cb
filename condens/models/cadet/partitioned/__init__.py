"""Trees and forests from a Dask DataFrame, whose rows stay on the workers.

| Module | Job |
|---|---|
| `reading` | Refuses what is not covered, and picks a partition's columns and rows |
| `census` | The first pass: counts, and the few rows from which the design is learned |
| `blocks` | The second pass: binned rows, kept on the workers, and the sample for the verbs |
| `constants` | The families' constants again, if one worker can hold all the binned rows |
| `growth`, `ties`, `curve` | The passes over those: the levels, the tied nodes, the folds' losses |
| `fitting`, `models` | The steps in order, and what they give |
| `passes` | All that is asked of Dask |
"""

"""A tree's SQL, run in SQLite and in DuckDB beside `predict`."""

import sqlite3
import warnings
from contextlib import closing
from functools import cache

import duckdb
import numpy as np
import pandas as pd

from condens.errors import CondensWarning


@cache
def _duckdb():
    connection = duckdb.connect(config={"threads": 1})
    connection.execute("SET TimeZone = 'Asia/Kolkata'")  # in which it writes times as text
    return connection


def in_sqlite(expression, table):
    with closing(sqlite3.connect(":memory:")) as connection:
        table.to_sql("rows", connection, index=False)
        return [row[0] for row in connection.execute(f"SELECT {expression} FROM rows")]


def in_duckdb(expression, table):
    _duckdb().register("given", table)
    return [row[0] for row in _duckdb().execute(f"SELECT {expression} FROM given").fetchall()]


def predicted(tree, table, type="node", **options):
    """New levels and values beyond the training range are meant, so their warnings are not."""
    with warnings.catch_warnings(action="ignore", category=CondensWarning):
        return pd.DataFrame(tree.predict(table, type, **options)).iloc[:, 0].to_numpy()


def assert_agrees(tree, table, type="node", rtol=1e-9, **options):
    expected, expression = predicted(tree, table, type, **options), tree.to_sql(type, **options)
    for run in (in_sqlite, in_duckdb):
        found = run(expression, table)
        if expected.dtype.kind == "f":
            atol = 1e-12 * np.median(np.abs(expected))
            np.testing.assert_allclose(np.array(found, float), expected, rtol, atol, err_msg=type)
        else:
            assert found == expected.tolist(), run.__name__

"""Dates and durations of any dtype, held in microseconds.

pandas 2 converts to nanoseconds unless told otherwise, and those reach only from 1677 to 2262.
"""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from condens.arrays import Vector
from condens.errors import InputError

MICROSECONDS_A_DAY = 86_400_000_000


def as_dates(column: pd.Series) -> pd.Series:
    """Return dates in microseconds: in UTC if they have a time zone, and else with none."""
    if isinstance(column.dtype, pd.ArrowDtype):
        column = column.astype(object)
    zoned = _has_time_zone(column)
    try:
        instants = pd.to_datetime(column, utc=True).dt.as_unit("us")
    except pd.errors.OutOfBoundsDatetime:
        instants = _convert_one_by_one(column)
    return instants if zoned else instants.dt.tz_localize(None)


def period_starts(periods: pd.Series) -> pd.Series:
    """Return the first instant of each period."""
    microseconds = periods.dt.asfreq("us", how="start").astype(np.int64).to_numpy()
    return pd.Series(microseconds.view("datetime64[us]"), index=periods.index, name=periods.name)


def days_since_1970(dates: pd.Series) -> Vector:
    """Count the days to dates that `as_dates` gave."""
    microseconds = dates.dt.tz_localize(None).to_numpy().view(np.int64)
    return np.where(dates.isna(), np.nan, microseconds / MICROSECONDS_A_DAY)


def duration_in_days(durations: pd.Series) -> Vector:
    try:
        microseconds = durations.astype("timedelta64[us]").to_numpy()
    except pd.errors.OutOfBoundsTimedelta:
        raise InputError(
            f'"{durations.name}" has too long a duration. Convert it to days.'
        ) from None
    days = microseconds / np.timedelta64(1, "D")
    if getattr(durations.dtype, "numpy_dtype", durations.dtype) == "timedelta64[ns]":
        # Added apart, so that a whole number of microseconds gives the same days in every unit.
        nanoseconds = durations.astype("timedelta64[ns]").to_numpy() - microseconds
        days += nanoseconds / np.timedelta64(1, "D")
    return days


def add_days(dates: pd.Series, days: Any) -> pd.Series:
    """Move dates by one number of days, or by one for each row."""
    durations = pd.to_timedelta(pd.Series(days, index=dates.index), unit="D")
    return dates + durations.dt.as_unit("us")


def formats_of_dates(texts: list[str]) -> list[str]:
    """The values of to_datetime's format= that read every text, with the day first and second."""
    if _reads("ISO8601", texts):
        return ["ISO8601"]
    with warnings.catch_warnings(action="ignore"):  # that the day cannot be where it was asked for
        guesses = [guess_datetime_format(texts[0], dayfirst=first) for first in (True, False)]
    return [guess for guess in dict.fromkeys(guesses) if guess and _reads(guess, texts)]


def _reads(date_format: str, texts: list[str]) -> bool:
    return bool(pd.to_datetime(texts, format=date_format, errors="coerce", utc=True).notna().all())


def _has_time_zone(column: pd.Series) -> bool:
    if column.dtype != object:
        return isinstance(column.dtype, pd.DatetimeTZDtype) and column.count() > 0
    zoned = {getattr(value, "tzinfo", None) is not None for value in column.dropna()}
    if len(zoned) > 1:
        raise InputError(f'Only some dates in "{column.name}" have a time zone. Give all or none.')
    return any(zoned)


def _convert_one_by_one(column: pd.Series) -> pd.Series:
    """Convert to UTC without passing through nanoseconds, which is slower."""
    present = column.notna().to_numpy()
    instants = np.full(len(column), np.datetime64("NaT", "us"))
    instants[present] = [
        pd.Timestamp(value).as_unit("us").to_datetime64() for value in column[present]
    ]
    return pd.Series(instants, index=column.index, name=column.name).dt.tz_localize("UTC")

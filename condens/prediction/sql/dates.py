"""A split on dates in SQL. SQLite holds them as ISO 8601 text, and others can write that text."""

from __future__ import annotations

import numpy as np

from condens.formula.dates import MICROSECONDS_A_DAY
from condens.prediction.sql import text
from condens.prediction.sql.values import Number, Untranslatable, least_integer

# A number of days is a float, whose rounding moves an instant by less than this many microseconds.
DAY_ROUNDING = 1000


class DateColumn(Number):
    """It can be compared by a split's "<" or ">=" with a number of days since 1970."""

    def __init__(self, name: str, zoned: bool) -> None:
        self._column, self._zoned = text.name(name), zoned
        self._text = f"CAST({self._column} AS VARCHAR)"

    @property
    def sql(self) -> str:
        raise Untranslatable("databases have no common way to count the days to a date")

    @property
    def present(self) -> str:
        return f"{self._column} IS NOT NULL"

    def _compared(self, comparison: str, constant: float) -> str:
        near = round(constant * MICROSECONDS_A_DAY)
        first = least_integer(
            lambda microseconds: microseconds / MICROSECONDS_A_DAY >= constant,
            near - DAY_ROUNDING,
            near + DAY_ROUNDING,
        )
        day, time = divmod(first, MICROSECONDS_A_DAY)
        if self._zoned:
            return f"{self._microseconds_since(day)} {comparison} {time}"
        if not time:
            return f"{self._column} {comparison} {_day(day)}"
        # Beside a column of type DATE, DuckDB would drop the threshold's time of day, so text is
        # compared. It sorts in order of time, if no zeros pad the threshold.
        instant = str(np.datetime_as_string(np.datetime64(first, "us"), unit="auto"))
        instant = (instant.rstrip("0") if "." in instant else instant).replace("T", " ")
        return f"REPLACE({self._text}, 'T', ' ') {comparison} '{instant}'"

    def _microseconds_since(self, day: int) -> str:
        """From the start of a day in UTC to a time such as "2020-01-31 09:30:00.5+05:30".

        A day that is two or more away counts as two away, which no zone can make up for.
        """

        def parsed(digits: str) -> str:
            return f"CAST({digits} AS DOUBLE PRECISION)"

        own_day = f"SUBSTR({self._text}, 1, 10)"
        nearby = [(f"{own_day} <= {_day(day + k)}", str(k)) for k in range(-2, 2)]
        days = text.case(nearby, "2")
        hours, minutes = (parsed(f"SUBSTR({self._text}, {start}, 2)") for start in (12, 15))
        zone = f"LTRIM(SUBSTR({self._text}, 20), '.0123456789')"  # "+05:30", "-08" or nothing
        zone_hours = parsed(f"SUBSTR({zone} || '+00', 1, 3)")
        zone_minutes = parsed(f"SUBSTR({zone}, 1, 1) || '0' || SUBSTR({zone}, 5, 2)")
        seconds = parsed(f"REPLACE(SUBSTR({self._text}, 18), {zone}, '')")
        in_hours = f"{days} * 24 + {hours} - {zone_hours}"
        return f"(({in_hours}) * 60 + {minutes} - {zone_minutes}) * 6e7 + ROUND({seconds} * 1e6)"


def _day(since_1970: int) -> str:
    return text.string(str(np.datetime64(since_1970, "D")))

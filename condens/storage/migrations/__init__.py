"""What brings an older file up to the current format. Nothing else knows of older formats."""

from condens.storage.migrations import format_1
from condens.storage.records import Record

# In order: the first turns a record of format 1 into one of format 2, and so on.
MIGRATIONS = (format_1.migrate,)
FORMAT = len(MIGRATIONS) + 1


def upgrade(fit: Record, version: int) -> None:
    """Migrate the records of a file of the format `version`, in place."""
    for migrate in MIGRATIONS[version - 1 :]:
        # Walked anew for each format, since a migration may add records.
        for record in fit.walk():
            migrate(record)

"""Format 1 to format 2: the parts that OCDE has gained, each set so that it changes nothing."""

import numpy as np

from condens.storage.records import Record


def migrate_ocde(record: Record) -> None:
    """Add the new fields to a record that still has its tag of format 1, and the rest migrated."""
    fields = record.fields
    match record.tag:
        case "measure":
            fields["has_limits"] = False
        case "ocde":
            fields["limits"] = None
        case "ocde.process":
            fields["metrics"] = np.array([np.diag(scales) for scales in fields.pop("scales")])
        case "ocde.location":
            fields["uncertainty"] = None
        case "ocde.chances":
            fields["floors"] = 0.0
        case "ocde.odds":
            fields["tilt"] = 0.0
        case "ocde.conditional":
            fields |= {"last_check": None, "is_tobit": False}
        case "ocde.reading":
            fields["rounded_before"] = None

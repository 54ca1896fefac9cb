"""Format 1 to format 2: censoring, truncation and trials, of which format 1 knew nothing."""

from condens.storage.records import Record


def migrate_censoring(record: Record) -> None:
    """Add the new fields to a record that still has its tag of format 1, and the rest migrated."""
    fields = record.fields
    match record.tag:
        case "response":
            fields |= {"censoring": "", "event_code": 1, "trials": 0}
        case "cadet":
            fields |= {"events": None, "seen_range": None}
        case "forest" | "ocde":
            fields["seen_range"] = None
        case "frame":
            fields["observations"].fields |= {"entry": None, "is_censored": False}

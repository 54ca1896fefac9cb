"""Format 1 to format 2: the types and ranges of the training columns, and the order of levels."""

from typing import Any

from condens.formula.columns import content_of, plain
from condens.formula.ranges import TrainingColumns
from condens.formula.reading import BINARY_NUMBER
from condens.formula.syntax import parse_expression
from condens.formula.terms import names_in
from condens.formula.variables import Predictor, order_of
from condens.state import field_values
from condens.storage.records import Record


def migrate_columns(record: Record) -> None:
    """Add the new fields to a record that still has its tag of format 1."""
    fields = record.fields
    match record.tag:
        case "predictor" | "response":
            fields["order"] = ()
        case "design":
            columns = TrainingColumns(_types_without_rows(fields), ranges={}, complete=())
            fields["training_columns"] = _record_of(columns)
        case "frame":
            _learn_from_rows(fields)


def _types_without_rows(design: dict[str, Any]) -> dict[str, str]:
    """The types that a design shows. Format 1 placed its thresholds among widened float32."""
    response = design["response"].fields
    types = {}
    if not response["levels"] and response["names"] == response["variables"]:
        types = dict.fromkeys(response["names"], BINARY_NUMBER)
    kinds = {each.fields["name"]: each.fields["kind"] for each in design["predictors"]}
    for term in map(parse_expression, design["terms"]):
        if term.kind == "name" and kinds[term.value] in ("numeric", "date"):
            types[term.value] = "date" if kinds[term.value] == "date" else BINARY_NUMBER
    return types


def _learn_from_rows(frame: dict[str, Any]) -> None:
    """Give a frame's design the types, ranges and orders of levels that its rows show."""
    design, table = frame["design"].fields, frame["table"]
    for predictor in (each.fields for each in design["predictors"]):
        if predictor["kind"] == "ordered" and predictor["name"] in table:
            predictor["order"] = order_of(plain(table[predictor["name"]]))
    response = design["response"].fields
    if response["levels"] and response["names"][0] in table:
        response["order"] = order_of(plain(table[response["names"][0]]))
    read = [name for name in names_in(map(parse_expression, design["terms"])) if name in table]
    types = {}
    for name in table:
        content = content_of(table[name])
        # The levels of a categorical of float32 were named after their widened values, too.
        if content != "text":
            types[name] = BINARY_NUMBER if content == "number" else content
    predictors = [Predictor(**each.fields) for each in design["predictors"]]
    design["training_columns"] = _record_of(
        TrainingColumns.of(table, types, read, predictors, frame["columns"])
    )


def _record_of(columns: TrainingColumns) -> Record:
    ranges = {
        name: Record("training_range", field_values(each)) for name, each in columns.ranges.items()
    }
    return Record("training_columns", field_values(columns) | {"ranges": ranges})

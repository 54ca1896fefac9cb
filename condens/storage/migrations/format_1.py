"""Format 1 to format 2: the field's own names, typed options and `Observations`."""

from condens.storage.migrations.format_1_censoring import migrate_censoring
from condens.storage.migrations.format_1_columns import migrate_columns
from condens.storage.migrations.format_1_ocde import migrate_ocde
from condens.storage.migrations.format_1_rows import migrate_rows
from condens.storage.records import Record

# By the class's tag in format 1: its new tag, and its fields' new names.
NEW_TAGS = {
    "ocde.frozen": "ocde.scipy_instrument",
    "ocde.marginal": "ocde.family_instrument",
    "ocde.readable": "ocde.tree_instrument",
    "ocde.reading": "ocde.response_spec",
    "ocde.booster": "booster",
    "ocde.network": "network",
    "ocde.ridge": "ridge",
    "ocde.chances": "class_probabilities",
    "ocde.number": "number_transform",
    "ocde.numeric": "numeric_coding",
    "ocde.factor": "factor_coding",
    "ocde.encoder": "encoder",
    "ocde.classes": "ocde.factor_model",
    "ocde.blend": "ocde.stacking",
    "ocde.neighbours": "neighbours",
    "ocde.process": "gaussian_process",
    "ocde.location": "ocde.location_learners",
    "ocde.humps": "ocde.mixture_density_network",
    "ocde.spread": "ocde.scale_learners",
    "ocde.adaptive": "ocde.location_scale_instrument",
    "ocde.corrected": "ocde.recalibrated_instrument",
    "ocde.conditional": "ocde.numeric_model",
    "ocde.published": "ocde.published_model",
}
NEW_FIELD_NAMES = {
    "ocde.chances": {"common": "common_classes", "shares": "weights", "curve": "spline"},
    "ocde.numeric": {"numbers": "transforms", "flagged": "has_indicator"},
    "ocde.neighbours": {"counts": "weights"},
    "ocde.process": {"bumps": "dual_coefficients"},
    "ocde.humps": {"share": "weight"},
    "ocde.odds": {"humps": "network", "share": "weight", "blur": "bandwidth"},
    "ocde.adaptive": {"rough": "first_stacking", "spread": "scale", "blend": "stacking"},
    "ocde.corrected": {"given": "instrument"},
    "ocde.classes": {
        "reading": "response_spec",
        "shares": "proportions",
        "given": "instrument",
        "chances": "classifier",
    },
    "ocde.conditional": {"reading": "response_spec", "chances": "atom_classifier"},
    "ocde.published": {"reading": "response_spec", "given": "instrument"},
    "cadet": {
        "landmarks": "response_quantiles",
        "fitted": "subtree_criterion",
        "sums": "subtree_sums",
    },
    "grown": {"rival": "competitor", "rival_gain": "competitor_gain"},
    "forest": {"landmarks": "response_quantiles"},
    "ocde": {"landmarks": "response_quantiles"},
}
# Format 1 kept a model's options in a dict, whose keys are now the fields of these classes.
OPTIONS_TAGS = {"cadet": "tree_options", "forest": "forest_options", "ocde": "ocde_options"}


def migrate(record: Record) -> None:
    """Turn a record of format 1 into one of format 2."""
    fields = record.fields
    if record.tag in OPTIONS_TAGS:
        fields["options"] = Record(OPTIONS_TAGS[record.tag], fields["options"])
        fields["saved_grids"] = None
    if record.tag in ("cadet", "forest"):
        fields["options"].fields |= {"shrink": True, "monotone": None}
    if record.tag in ("fit", "tree_fit"):
        fields["_bootstrap"] = None
    if record.tag == "bindings":
        fields["edition"] = 1
    if record.tag == "design":
        fields["regression"] = None
    if record.tag == "frame":
        response = fields["design"].fields["response"].fields
        observations = {
            "y": fields.pop("y"),
            "names": response["names"],
            "levels": response["levels"],
            "given_weights": fields.pop("weights"),
            "given_exposure": fields.pop("exposure"),
            "bounds": None,
        }
        fields["observations"] = Record("observations", observations)
    for old, new in NEW_FIELD_NAMES.get(record.tag, {}).items():
        fields[new] = fields.pop(old)
    migrate_columns(record)
    migrate_rows(record)
    migrate_censoring(record)
    migrate_ocde(record)
    record.tag = NEW_TAGS.get(record.tag, record.tag)

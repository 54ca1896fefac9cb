"""How a fit read its rows, in words."""

from condens.formula.roles import Roles


def row_fields(roles: Roles) -> list[tuple[str, str]]:
    """A report's lines on the weights, groups, times, folds and subset, if any."""

    def named(argument: str) -> str:
        return f", by {roles.texts[argument]}" if argument in roles.texts else ""

    fields = []
    if roles.weight_type is not None:
        column = f"{roles.texts['weights']}, " if "weights" in roles.texts else ""
        kind = "frequencies" if roles.weight_type == "frequency" else "sampling weights"
        fields.append(("Weights", f"{column}read as {kind}"))
    if roles.has("groups"):
        about = "about " if roles.counts.get("groups are estimated") else ""
        fields.append(("Groups", f"{about}{roles.counts['groups']:,}{named('groups')}"))
    if roles.has("time"):
        fields.append(("Times", f"{roles.counts['time']:,}{named('time')}"))
    if roles.has("folds"):
        fields.append(("Folds", f"given{named('folds')}"))
    if roles.has("subset"):
        fields.append(("Subset", roles.texts.get("subset", "given")))
    return fields

"""What to write in place of R's idioms that formulas here lack."""

from collections.abc import Collection

from condens.formula.syntax import Node, column_node

# In a pointer, {terms} is the call's columns as predictors, {name} is the first one's name, and
# {0}, {1} and {2} are its arguments.
_GROUPS = (
    'There are no random effects. If rows that share "{name}" are related, leave this term out '
    'and pass groups="{name}".'
)
_POINTERS = {
    "s te ti t2 pb pbm pbc pbz ps cs scs cy lo loess rcs pspline nsk fp pp pvc ga nn bbs "
    "bols btree lsp pol polym mSpline bSpline naturalSpline": (
        "Write {terms} in its place: the models find curves and interactions themselves. "
        "In ocde(), s({0}) asks for smooth ones. For a curve in a regression, before a bar, "
        "write ns({0}, 4)."
    ),
    "cluster Error frailty frailty.gamma frailty.gaussian frailty.t random re brandom": _GROUPS,
    "strata strat": (
        "Write {terms} in its place: the models let the whole distribution differ between levels."
    ),
    "Surv Surv2 Hist cens": "A censored response is the whole left side: Surv({0}, {1}) ~ .",
    "weights": 'Leave this term out and pass weights="{name}".',
    "lag lead cumsum cummax cummin cumprod rank order ave rollmean ntile row_number "
    "seq_along L d tt length nrow": (
        "Its value for a row depends on the other rows, so compute it as a column of the data."
    ),
    "reorder fct_reorder fct_infreq fct_inorder fct_relevel fct_rev": (
        "Write {0} in its place: a predictor's levels need no order. "
        "For a response, list them in factor()'s levels=."
    ),
    "recode fct_recode fct_collapse": (
        "To rename or merge levels, give factor() both levels= and labels=."
    ),
    "model.matrix dummy": "Write {terms} in its place: a factor is coded for you.",
    "contr.treatment contr.sum contr.helmert contr.poly contr.SAS Treatment Sum Helmert Poly": (
        "Name the contrasts without brackets, as in C(g, contr.sum), or choose the reference "
        'level, as in relevel(g, "b").'
    ),
    "if_else fifelse": "Write ifelse({0}, {1}, {2}) in its place.",
    "replace": "Write ifelse({1}, {2}, {0}) in its place.",
    "coalesce replace_na": "Write ifelse(is.na({0}), {1}, {0}) in its place.",
    "case_when switch": "Nest calls of ifelse(), or compute it as a column of the data.",
    "between": "Write I({0} >= {1} & {0} <= {2}) in its place.",
    "is.element": "Write I(({0}) %in% {1}) in its place.",
    "match": "Write as.integer(factor({0}, levels={1})) in its place.",
    "unclass": "Write as.integer({0}) in its place.",
    "is.nan": "Write is.na({0}) in its place: NaN and NA are one value here.",
    "isTRUE": "Write I(({0}) %in% TRUE) in its place.",
    "cut2 cut_number": (
        "Write cut({0}, quantile({0}), include.lowest=TRUE) in its place, for four groups."
    ),
    "rowSums rowMeans": "Write the arithmetic out inside I().",
    "logit": "Write qlogis({0}) in its place.",
    "expit inv.logit invlogit": "Write plogis({0}) in its place.",
    "ln": "Write log({0}) in its place.",
    "year": 'Write as.numeric(format({0}, "%Y")) in its place.',
    "month": 'Write as.numeric(format({0}, "%m")) in its place.',
    "yday": 'Write as.numeric(format({0}, "%j")) in its place.',
    "hour": 'Write as.numeric(format({0}, "%H")) in its place.',
    "wday": "Write weekdays({0}) in its place.",
    "julian": "Write as.numeric({0}) in its place.",
    "as.POSIXct as.POSIXlt strptime ymd dmy mdy": "Convert the column with pandas.to_datetime().",
    "grepl sub gsub strsplit sprintf": "Compute it as a column, with pandas's .str methods.",
}
_BY_FUNCTION = {name: text for names, text in _POINTERS.items() for name in names.split()}
# The bases with which mgcv's s() is a random effect, whose factor comes last.
_RANDOM_BASES = ("re", "fs")


def pointer(call: Node, columns: Collection[str]) -> str | None:
    """Say what to write in place of a call, if it is a known habit."""
    if call.value not in _BY_FUNCTION:
        return None
    options = {each.value: each.arguments[0] for each in call.arguments if each.kind == "keyword"}
    by_position = [each for each in call.arguments if each.kind != "keyword"]
    arguments = [*by_position, *options.values()]
    written = [name for each in arguments for name in each.named("name")] or ["x"]
    names = [name for name in written if name in columns] or written
    if "bs" in options and options["bs"].value in _RANDOM_BASES:
        return _GROUPS.format(name=names[-1])
    terms = " + ".join(column_node(name).text for name in dict.fromkeys(names))
    texts = [*(each.text for each in arguments), "x", "x", "x"]
    return _BY_FUNCTION[call.value].format(*texts, terms=terms, name=names[0])


def bar_pointer(bar: Node) -> str:
    """Say what to write in place of a term with a bar, such as (1 | g)."""
    name, *_ = bar.arguments[1].named("name") or ("g",)
    return (
        f"{_GROUPS.format(name=name)}\n"
        'For a regression in each leaf, write the bar outside any brackets, as in "y ~ x | z". '
        'Write a logical "or" inside I().'
    )

"""The options `encoding`, `fields` and `interactions`, checked against each other and the table."""

from collections.abc import Mapping, Sequence

from wscore.errors import Invalid, listing
from wscore.model.features import Term
from wscore.tabular.gaps import with_gaps
from wscore.tabular.labels import label_of
from wscore.tabular.table import Table
from wscore.training.columns import Roles
from wscore.training.options import FieldOptions, TrainingOptions, positions
from wscore.training.step_encoding import NamePairs


def chosen_encoding(options: TrainingOptions, classes: list[str]) -> str:
    """`plain`, `woe` or `boosted`."""
    encoding = options.encoding or ("plain" if options.bad_class is None else "auto")
    if len(classes) > 2 and (options.bad_class is not None or encoding in ("woe", "boosted")):
        option = "encoding" if options.bad_class is None else "bad_class"
        message = f"`{option}` needs a target with two classes, not {listing(classes)}."
        raise Invalid.at(option, f"{message} Merge classes, or leave it out.")
    if encoding == "auto":
        encoding = "boosted" if len(classes) == 2 else "plain"
    remedy = 'Give `bad_class` or "encoding": "auto" with two classes, or leave it out.'
    if options.interactions and encoding != "boosted":
        raise Invalid.at("interactions", f"The {encoding} encoding has no `interactions`. {remedy}")
    for name, own in options.fields.items() if encoding == "plain" else ():
        for option in ("edges", "groups", "direction"):
            if getattr(own, option):
                message = f"The plain encoding has no bins, so it cannot follow `{option}`."
                raise Invalid.at(f"fields.{name}.{option}", f"{message} {remedy}")
    return encoding


def chosen_fields(table: Table, options: TrainingOptions) -> dict[str, FieldOptions]:
    """The `fields` option, under the columns' own spellings."""
    fields = {table.column(name, "fields").name: own for name, own in options.fields.items()}
    if len(fields) < len(options.fields):
        raise Invalid.at("fields", "`fields` names a column twice. Give its options together.")
    return fields


def with_codes_as_gaps(table: Table, options: TrainingOptions) -> Table:
    """Without bins, a special code can have no points of its own, so it is read as a gap."""
    codes = {
        name: own.special for name, own in chosen_fields(table, options).items() if own.special
    }
    classes = list(table.column(options.target, "target").levels or [])
    return (
        with_gaps(table, codes) if codes and chosen_encoding(options, classes) == "plain" else table
    )


def chosen_pairs(roles: Roles, options: TrainingOptions) -> NamePairs:
    if options.interactions == "auto":
        return "auto"
    names = [feature.name for feature in roles.inputs]
    pairs: dict[frozenset[int], tuple[str, ...]] = {}
    for pair in options.interactions or []:
        found = positions(pair, names, "interactions")
        pairs.setdefault(frozenset(found), tuple(names[index] for index in found))
    return list(pairs.values())


def field_notes(
    table: Table,
    roles: Roles,
    options: TrainingOptions,
    terms: Sequence[Term],
    special: Mapping[str, Sequence[float]],
) -> list[str]:
    """Which values were taken for codes unasked, and which pairs came to nothing."""
    fields, used = chosen_fields(table, options), {term.feature for term in terms}
    notes = [
        f"Took {', '.join(map(label_of, codes))} in {listing([name])} for a special code, not an "
        "amount. To undo that, give the field an empty `special` in `fields`."
        for name, codes in special.items()
        if codes and name in used and fields.get(name, FieldOptions()).special is None
    ]
    asked, found = chosen_pairs(roles, options), [t.features for t in terms if t.kind == "pair"]
    if asked == "auto":
        return notes if found else [*notes, "No pair of features clearly adds to the score."]
    return notes + [
        f"Dropped the pair {listing(pair)}: it adds nothing, or one of the two was dropped."
        for pair in asked
        if pair not in found
    ]

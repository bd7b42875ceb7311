"""Reading a file when the training options are known."""

from collections.abc import Callable, Iterable

from wscore.errors import Invalid
from wscore.tabular.labels import match_key
from wscore.tabular.options import ReadOptions
from wscore.tabular.table import Table
from wscore.training.options import TrainingOptions


def read_for_training(
    read_with: Callable[[ReadOptions], Table], read: ReadOptions, options: TrainingOptions
) -> Table:
    return read_leniently(read_with, read, [*options.ignore, *options.categorical])


def read_leniently(
    read_with: Callable[[ReadOptions], Table], read: ReadOptions, names: Iterable[str]
) -> Table:
    """A word among numbers is no fault in these columns, such as ignored ones and categories."""
    lenient = set(map(match_key, names))
    lenient -= {match_key(name) for name in read.types}
    while True:
        try:
            return read_with(read)
        except Invalid as problem:
            faulty = {match_key(fault.field) for fault in problem.errors if fault.field} & lenient
            if problem.code != "bad_value" or not faulty:
                raise
            lenient -= faulty
            read = read.model_copy(update={"types": read.types | dict.fromkeys(faulty, "text")})

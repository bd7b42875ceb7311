"""Finding the header below titles and empty rows, in text files and workbooks."""

import re
from collections.abc import Sequence

from wscore.errors import Invalid, listing

Row = Sequence[str | None]

# The header is looked for among this many rows.
HEAD_ROWS = 1_100
_NUMBER = re.compile(r"[-+]?[.,]?\d[\d.,]*([eE][-+]?\d+)?")


def find_header(rows: Sequence[Row], header_row: int | None) -> int:
    """The header's row, counted from 1, or 0 for none."""
    filled = [_filled(row) for row in rows]
    if not any(filled):
        raise Invalid("The file is empty. Send a header and at least one row.", code="no_rows")
    if header_row is not None:
        if header_row and not any(filled[header_row - 1 : header_row]):
            raise Invalid.at("read.header_row", f"`read.header_row`: row {header_row} is empty.")
        return header_row
    widths = sorted(len(cells) for cells in filled if cells)
    usual = widths[len(widths) * 9 // 10]
    header = next(index for index, cells in enumerate(filled) if _is_wide(cells, usual))
    # Export details or group names may come first; the names proper are then a fuller row of words.
    for index in range(header + 1, min(header + 10, len(rows))):
        cells = filled[index]
        if _numbers(cells) and len(cells) >= usual:
            break
        names = {filled[header].get(0, ""), *filled[header].values()}
        # A title with a comma in it is as wide as a narrow table, but an empty row sets it apart.
        set_apart = (
            index == header + 2 and not filled[header + 1] and _numbers(_below(filled, index))
        )
        if not _numbers(cells) and len(set(cells.values())) + bool(set_apart) > len(names):
            header = index
    _check_is_not_data(filled, header)
    return header + 1


def index_width(names: Row) -> int:
    """pandas and R write an index as first columns with no name, which pandas reads back so."""
    unnamed = [(name or "").strip() in ("", f"Unnamed: {at}") for at, name in enumerate(names)]
    return unnamed.index(False) if False in unnamed else 0


def _filled(row: Row) -> dict[int, str]:
    return {position: text for position, cell in enumerate(row) if (text := (cell or "").strip())}


def _is_wide(cells: dict[int, str], usual: int) -> bool:
    """Enough to be a header, which may name only the last columns if the rest are an index."""
    ends_the_row = len(cells) > 1 and list(cells) == list(range(usual - len(cells), usual))
    return 2 * len(cells) > usual or ends_the_row


def _numbers(cells: dict[int, str]) -> dict[int, str]:
    return {position: text for position, text in cells.items() if _NUMBER.fullmatch(text)}


def _below(filled: list[dict[int, str]], index: int) -> dict[int, str]:
    return next((cells for cells in filled[index + 1 :] if cells), {})


def _check_is_not_data(filled: list[dict[int, str]], header: int) -> None:
    numbers = _numbers(filled[header])
    below = _numbers(_below(filled, header))
    # Years, or 0, 1, 2 and so on, are names.
    whole = [int(text) for text in numbers.values() if text.isdecimal() and len(text) < 5]
    counts_up = len(whole) > 1 and whole == list(range(whole[0], whole[0] + len(numbers)))
    if numbers and not counts_up and numbers.keys() >= below.keys() & filled[header].keys():
        raise Invalid(
            f"Row {header + 1} looks like data, not column names: "
            f"{listing(filled[header].values(), 5)}. Add a header, or set `read.header_row` to "
            "the header's row, or to 0 if there is none.",
            code="no_header",
        )

"""Telling the columns that name a row, such as account numbers, from those that describe it."""

import dataclasses
import re

import numpy as np
import polars as pl

from wscore.stats.arrays import Floats
from wscore.tabular.table import Column, Table

# The values are judged by this many rows from the top.
_SAMPLE_ROWS = 10_000
# With fewer values than this, only a name can make an identifier.
_LEAST_VALUES = 20
# A column with more distinct values than this is no small set of codes, such as branches.
_MANY = 50

_BY_NAME = "it is named like one, and has many distinct values"
_WORD = re.compile(r"[A-Z]+(?![^\W\dA-Z_])|[A-Z]?[^\W\dA-Z_]+")
# Patterns on a name's words, in lower case and joined by spaces.
_SUBJECT = (
    r"(client|cliente|cust|customer|borrower|user|member|account|acct|loan|app|application"
    r"|contract|policy|row|case)"
)
_NUMBER = r"(no|nr|nbr|key|ref|reference)"
_ID_NAME = re.compile(
    r"\b(id|ids|uid|uuid|guid|identifier|identyfikator|pesel|nip|regon|ssn|iban|msisdn|cif)\b"
    rf"|{_SUBJECT}id\b|\bid{_SUBJECT}|\b{_SUBJECT} ?{_NUMBER}$|编号|号码|身份证|账号|客户号|合同号"
    # Matched at the end of a name, since a phone_bill or an email_opens is no identifier.
    r"|\b(passport|phone|telephone|telefon|telefonu|tel|email|zip|zipcode|postcode|postal)"
    rf"( ({_NUMBER}|num|number|code|address|home|work))?$"
)
# Counts and amounts are named like this too, so these need more from the values.
_NUMBER_NAME = re.compile(
    rf"(\b({_NUMBER}|idx|code|row|obs|case|subject|rownames|serial|seq|mobile)|num|number|nbr)$"
    r"|nummer$|(?<![abcloru])id$|\b(nr|numer|lp|n[uú]m[eé]ro|cod|c[oó]digo|номер)\b"
    rf"|^(?!loan)({_SUBJECT}|index)$|(?<!\bto )\b(date|dt|dob|timestamp)$"
)
# These endings outweigh a word for an amount, as in payment_id.
_ID_ENDING = re.compile(rf"\b(id|{_NUMBER}|({_SUBJECT}|order) number)$")
_AMOUNT_NAME = re.compile(
    r"\b(amount|amt|amnt|sum|total|income|inc|salary|wage|balance|bal|price|value|cost|debt|limit"
    r"|payment|revenue|sales|turnover|assets|profit|exposure|principal|score|count|population"
    r"|day|week|month|year|hour|minute|call|age|duration|length|tenure"
    r"|kwota|doch[oó]d|saldo|cena|warto[sś][cć])s?\b|金额|收入|余额"
)
# Text such as "1200 kr" or "$5k", which is a number badly written rather than a name.
_AMOUNT_TEXT = r"^[^\w+]?[1-9][0-9., ]{0,12}[\p{L}%/. ]{0,10}$"


def with_identifiers(table: Table) -> Table:
    """The table with each column's `identifier` filled in."""
    first = next(table.chunks([column.name for column in table.columns]))
    columns = [
        column.model_copy(update={"identifier": _reason(column, table.row_count, cells)})
        for column, cells in zip(table.columns, first, strict=True)
    ]
    return dataclasses.replace(table, columns=columns)


def _reason(column: Column, rows: int, first_cells: pl.Series) -> str | None:
    if column.identifier:
        return column.identifier
    values = first_cells.head(_SAMPLE_ROWS).alias("cell").drop_nulls()
    if column.type == "date" or len(values) < 2:
        return None
    words = " ".join(_WORD.findall(re.sub("[#№]|[Nn][°º]", " nr ", column.name))).lower()
    is_amount = bool(_AMOUNT_NAME.search(words)) and not _ID_ENDING.search(words)
    if column.type == "text":
        return None if is_amount else _reason_for_text(values, words)
    numbers = values.to_numpy()
    if (numbers != np.floor(numbers)).any():
        return None
    if _are_dates(numbers):
        return f"its values, such as {numbers.max():.0f}, are dates"
    span = (column.high or 0) - (column.low or 0) + 1
    return (
        None if is_amount else _reason_for_numbers(numbers, words, span / (rows - column.missing))
    )


def _reason_for_text(values: pl.Series, words: str) -> str | None:
    distinct, rows = values.n_unique(), len(values)
    all_different = distinct >= 0.9 * rows
    # A category may have many levels.
    if _ID_NAME.search(words) and (all_different or distinct > max(_MANY, rows / 10)):
        return _BY_NAME
    if _NUMBER_NAME.search(words) and distinct > max(_MANY, rows / 5):
        return _BY_NAME
    is_name = rows >= _LEAST_VALUES and all_different and not _are_amounts(values)
    return "nearly every row has a text of its own" if is_name else None


def _reason_for_numbers(numbers: Floats, words: str, span_for_each_row: float) -> str | None:
    """For whole numbers."""
    distinct = len(np.unique(numbers))
    if _ID_NAME.search(words) and (distinct >= 0.9 * len(numbers) or distinct > _MANY):
        return _BY_NAME
    # A rare 0 or -1 may stand for no number. Many amounts are 0.
    if (low := numbers.min()) <= 0 and (numbers == low).mean() <= 0.1:
        numbers, distinct = numbers[numbers > low], distinct - 1
    if len(numbers) < _LEAST_VALUES or numbers.min() <= 0:
        return None
    # Amounts are often round.
    is_round = (numbers % 10 == 0).mean() > 0.3
    if not is_round and _NUMBER_NAME.search(words) and _are_labels(numbers, distinct):
        return _BY_NAME
    if distinct == len(numbers) >= 99 and (1 <= span_for_each_row <= 1.25 or _count_up(numbers)):
        return "it numbers the rows"
    if not is_round and distinct > len(numbers) / 2 and _are_serial_numbers(numbers):
        return "its values are long numbers of one length, as account and phone numbers are"
    return None


def _are_dates(numbers: Floats) -> bool:
    """Written 20220413, with or without a time, 202204 or 13042022. 0 and nines mean no date."""
    numbers = numbers[~np.isin(numbers, (-1, 0, 999_999, 99_999_999, 99_991_231))]
    if not len(numbers) or numbers.min() < 190_001:
        return False

    def are_valid(year: Floats, month: Floats, day: Floats) -> bool:
        valid = (year >= 1900) & (year <= 2100) & (month >= 1) & (month <= 12) & (day >= 1)
        return bool((valid & (day <= 31)).mean() >= 0.98)

    digits = len(f"{numbers.max():.0f}")
    days = 100 * numbers + 1 if digits == 6 else numbers // {12: 1e4, 14: 1e6}.get(digits, 1)
    year, first, second = numbers % 10_000, numbers // 1_000_000, numbers // 10_000 % 100
    return (
        are_valid(days // 10_000, days // 100 % 100, days % 100)
        or are_valid(year, first, second)
        or are_valid(year, second, first)
    )


def _count_up(numbers: Floats) -> bool:
    """At one pace, as a counter does. Sorted amounts bunch, and short numbers may be doses."""
    steps = np.diff(numbers)
    off_line = np.abs(numbers - np.linspace(numbers[0], numbers[-1], len(numbers))).max()
    return bool(numbers[0] >= 10_000 and (steps > 0).all() and off_line < steps.sum() / 12)


def _are_amounts(text: pl.Series) -> bool:
    one_length = text.str.len_chars().n_unique() == 1
    return not one_length and 2 * text.str.contains(_AMOUNT_TEXT).sum() > len(text)


def _are_labels(numbers: Floats, distinct: int) -> bool:
    """Counts are skewed and repeat. Numbers that were handed out are spread evenly, or long."""
    one_length = numbers.min() >= 1000 and numbers.max() < 10 * numbers.min()
    even = numbers.mean() > numbers.max() / 5
    return bool((distinct >= 0.9 * len(numbers) and even) or (distinct > _MANY and one_length))


def _are_serial_numbers(numbers: Floats) -> bool:
    """Whether the numbers are long and of one length, which amounts are not."""
    lengths = np.floor(np.log10(numbers)) + 1
    # Some may have lost leading zeros, as the PESEL of anyone born from 2000 to 2009 does.
    least_share = 0.8 if lengths.max() >= 11 else 0.95
    long = lengths.min() >= 8 and lengths.max() >= 9
    long = long and (lengths == lengths.max()).mean() >= least_share
    # Within a tenth of one another and spread evenly, as from a counter. Amounts bunch.
    low, span = numbers.min(), np.ptp(numbers)
    narrow = low >= 1e5 and 0 < span < low / 10 and numbers.std() > span / 3.8
    return bool(long or (narrow and len(numbers) >= 100))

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
_ID_NAME = re.compile(
    r"\b(id|ids|uid|uuid|guid|identifier|identyfikator|pesel|nip|regon|ssn|iban|msisdn|passport"
    r"|phone|telephone|telefon|telefonu|tel|email|zip|zipcode|postcode|postal)\b|编号|号码|身份证|账号"
    r"|(client|cust|customer|user|member|account|acct|loan|app|application|contract|row|case)id\b"
)
# Counts are named like this too, so these need more from the values.
_NUMBER_NAME = re.compile(
    r"(\b(no|key|ref|reference|index|idx|code|row|obs|case|subject|rownames)|num|number|nbr)$"
    r"|nummer$|(?<![abcloru])id$"
    r"|\b(nr|numer|lp|mobile)\b|^(account|acct|client|customer|contract|application|member)$"
)
_AMOUNT_NAME = re.compile(
    r"\b(amount|amt|amnt|sum|total|income|inc|salary|wage|balance|bal|price|value|cost|debt|limit"
    r"|payment|revenue|sales|turnover|assets|profit|exposure|principal|score|count|population"
    r"|day|week|month|year|hour|minute|call|age|duration|length"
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
    words = " ".join(_WORD.findall(column.name.replace("#", " no "))).lower()
    if column.type == "number":
        numbers = values.to_numpy()
        if (numbers != np.floor(numbers)).any() or numbers.min() < 0:
            return None
        if _are_dates(numbers):
            return f"its values, such as {numbers.max():.0f}, are dates"
    distinct = values.n_unique()
    all_different = distinct >= 0.9 * len(values)
    is_amount = bool(_AMOUNT_NAME.search(words)) and not words.endswith(" id")
    if _ID_NAME.search(words) and not is_amount:
        # A category may have many levels; a number with many values would be scored by size.
        many = distinct > (_MANY if column.type == "number" else max(_MANY, len(values) / 10))
        if all_different or many:
            return _BY_NAME
    if len(values) < _LEAST_VALUES or is_amount:
        return None
    if column.type == "text":
        if _NUMBER_NAME.search(words) and distinct > max(_MANY, len(values) / 5):
            return _BY_NAME
        is_name = all_different and not _are_amounts(values)
        return "nearly every row has a text of its own" if is_name else None
    if _NUMBER_NAME.search(words) and _are_labels(numbers, distinct):
        return _BY_NAME
    filled, span = rows - column.missing, (column.high or 0) - (column.low or 0) + 1
    if distinct == len(values) >= 100 and filled <= span <= 1.25 * filled:
        return "it numbers the rows"
    if distinct > len(values) / 2 and _are_serial_numbers(numbers):
        return "its values are long numbers of one length, as account and phone numbers are"
    return None


def _are_dates(numbers: Floats) -> bool:
    """Written 20220413 or 202204. Zero and nines may stand for no date."""
    numbers = numbers[~np.isin(numbers, (0, 999_999, 99_999_999, 99_991_231))]
    if not len(numbers) or not 190_001 <= numbers.min() <= numbers.max() <= 21_001_231:
        return False
    days = numbers if numbers.max() > 1e6 else 100 * numbers + 1
    year, month, day = days // 10_000, days // 100 % 100, days % 100
    valid = (year >= 1900) & (year <= 2100) & (month >= 1) & (month <= 12) & (day >= 1)
    return bool((valid & (day <= 31)).mean() >= 0.98)


def _are_amounts(text: pl.Series) -> bool:
    one_length = text.str.len_chars().n_unique() == 1
    return not one_length and 2 * text.str.contains(_AMOUNT_TEXT).sum() > len(text)


def _are_labels(numbers: Floats, distinct: int) -> bool:
    """Counts are skewed and repeat. Numbers that were handed out are spread evenly, or long."""
    one_length = numbers.min() >= 1000 and numbers.max() < 10 * numbers.min()
    even = numbers.mean() > numbers.max() / 5
    return bool((distinct >= 0.9 * len(numbers) and even) or (distinct > _MANY and one_length))


def _are_serial_numbers(numbers: Floats) -> bool:
    """Amounts differ in length, and large ones are mostly round."""
    if (numbers % 10 == 0).mean() > 0.3 or not (low := numbers.min()):
        return False
    lengths = np.floor(np.log10(numbers)) + 1
    # A few may have lost a leading zero.
    long = lengths.min() >= 8 and lengths.max() >= 9 and (lengths == lengths.max()).mean() >= 0.95
    # Within a tenth of one another and spread evenly, as from a counter. Amounts bunch.
    span = numbers.max() - low
    narrow = low >= 1e5 and 0 < span < low / 10 and numbers.std() > span / 3.8
    return bool(long or (narrow and len(numbers) >= 100))

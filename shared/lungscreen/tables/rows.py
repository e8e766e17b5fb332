"""Users' tables, in CSV or xlsx, as people and spreadsheets save them."""

import csv
import difflib
import gzip
import io
import itertools
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path
from typing import IO, TypeVar

from lungscreen.errors import InputError

MAX_BYTES = 256 * 2**20
MAX_ROWS = 5_000_000
HEADER_WITHIN_ROWS = 30
SEPARATORS = ",;\t|"
UNKNOWN = {"", "na", "n/a", "#n/a", "nan", "null", "unknown", "-", "?"}
YES_NO = {"yes": True, "y": True, "true": True, "1": True, "no": False, "n": False, "false": False, "0": False}
NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d{1,2})?", re.IGNORECASE | re.ASCII)
T = TypeVar("T")


class MissingColumnsError(InputError):
    """No line of a table names all the columns that it needs."""


def normalise(word: str) -> str:
    """`Long (mm)`, `long-mm` and `LongMm` are all `longmm`."""
    return re.sub(r"[\W_]+", "", word.casefold())


@dataclass(frozen=True)
class Row:
    """One line. Blank cells and absent columns read as None."""

    table: str
    line: int
    cells: Mapping[str, str]
    unread: tuple[str, ...] = ()  # the table's columns that mean nothing to us

    def error(self, problem: str) -> InputError:
        return InputError(f"{self.table}, line {self.line}: {problem}")

    def _bad(self, column: str, expected: str) -> InputError:
        return self.error(f"{column} is {self.cells[column][:40]!r}, but must be {expected}")

    def text(self, column: str) -> str | None:
        return self.cells.get(column) or None

    def _known(self, column: str) -> str | None:
        value = self.cells.get(column, "")
        return None if value.casefold() in UNKNOWN else value

    def need(self, column: str, value: T | None) -> T:
        if value is None:
            raise self.error(f"{column} is empty")
        return value

    def decimal(self, column: str, low: float = -1e6, high: float = 1e6) -> Decimal | None:
        """A comma is a decimal mark: no column of ours reaches the thousands where it could group digits."""
        value = self._known(column)
        if value is None:
            return None
        value = value.replace("\N{MINUS SIGN}", "-")
        if column.endswith("_mm"):
            value = value.removesuffix("mm").strip()
        if not NUMBER.fullmatch(value):
            raise self._bad(column, "a number")
        number = Decimal(value.replace(",", "."))
        if not low <= number <= high:
            raise self._bad(column, f"from {low:g} to {high:g}")
        return number

    def number(self, column: str, low: float = -1e6, high: float = 1e6) -> float | None:
        value = self.decimal(column, low, high)
        return None if value is None else float(value)

    def integer(self, column: str, low: int, high: int) -> int | None:
        value = self.decimal(column, low, high)
        if value is not None and value % 1:
            raise self._bad(column, "a whole number")
        return None if value is None else int(value)

    def choice(self, column: str, options: Mapping[str, T]) -> T | None:
        value = self._known(column)
        return None if value is None else self.match(column, value, options)

    def match(self, column: str, value: str, options: Mapping[str, T]) -> T:
        if value in options:
            return options[value]
        # A spreadsheet may have turned 1 into 1.0.
        wanted = normalise(re.sub(r"(?<=\d)[.,]0+$", "", value))
        for name, option in options.items():
            if normalise(name) == wanted:
                return option
        raise self.error(f"{column} has {value[:40]!r}, but must be one of: {', '.join(options)}")

    def yes_no(self, column: str) -> bool | None:
        return self.choice(column, YES_NO)

    def date(self, column: str) -> date | None:
        from dateutil import parser

        value = self._known(column)
        if value is None:
            return None
        if not re.search(r"\d{4}", value):
            raise self._bad(column, "a date with a four-digit year, such as 1958-03-24")
        year_first = bool(re.match(r"\d{4}", value))
        try:
            # Two defaults show up a missing day or month, and two orders show up 03/04.
            readings = {
                parser.parse(value, default=datetime(2000, day, day), dayfirst=day == 2 and not year_first).date()
                for day in (1, 2)
            }
        except (ValueError, OverflowError):
            raise self._bad(column, "a date, such as 1958-03-24") from None
        if len(readings) > 1:
            raise self._bad(column, "a date that can be read in one way only: write it as year-month-day")
        return readings.pop()


def _read_bytes(stream: IO[bytes], name: str) -> bytes:
    data = (gzip.GzipFile(fileobj=stream) if name.lower().endswith(".gz") else stream).read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise InputError(f"{name} is larger than the limit of {MAX_BYTES // 2**20} MiB")
    return data


Lines = Iterator[tuple[int, Sequence[str]]]


def _sheets(data: bytes, name: str) -> Iterator[Lines]:
    import openpyxl

    def text(cell: object) -> str:
        return "" if cell is None else str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)

    if sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(data)).infolist()) > MAX_BYTES:
        raise InputError(f"{name} unpacks to more than the limit of {MAX_BYTES // 2**20} MiB")
    for sheet in openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True):
        sheet.reset_dimensions()
        yield enumerate(([text(cell) for cell in row] for row in sheet.iter_rows(values_only=True)), 1)


def _csv_readings(data: bytes) -> Iterator[Lines]:
    text = data.decode("utf-8-sig")
    for separator in SEPARATORS:
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
        yield ((reader.line_num, cells) for cells in reader)


def _check_spelling(name: str, cells: Sequence[str], columns: Mapping[str, str]) -> None:
    """An optional column with a slip in its name would be ignored, and change the result in silence."""
    present = {columns.get(normalise(cell)) for cell in cells}
    absent = [spelling for spelling, column in columns.items() if column not in present]
    for cell in cells:
        if normalise(cell) not in columns and (close := difflib.get_close_matches(normalise(cell), absent, 1, 0.88)):
            raise InputError(f"{name} has a column {cell[:40]!r}: name it {columns[close[0]]}, or remove it")


def _rows(name: str, lines: Lines, titles: Sequence[str], columns: Mapping[str, str]) -> list[Row]:
    header = [columns.get(normalise(title)) for title in titles]
    unread = tuple(title.strip() for title in titles if title.strip() and normalise(title) not in columns)
    repeated = {column for column in header if column and header.count(column) > 1}
    if repeated:
        raise InputError(f"{name} has the column {min(repeated)} twice")
    rows = []
    for line, raw in lines:
        cells = [cell.strip() for cell in raw]
        if not any(cells):
            continue
        row = Row(name, line, {column: cell for column, cell in zip(header, cells, strict=False) if column}, unread)
        if any(cells[len(titles) :]):
            raise row.error("there are more cells than the header has columns; is a separator inside a value?")
        if not all(columns.get(normalise(cell)) == column for column, cell in row.cells.items()):
            rows.append(row)
        if len(rows) > MAX_ROWS:
            raise InputError(f"{name} has more than the limit of {MAX_ROWS:,} rows")
    return rows


def parse_table(
    stream: IO[bytes], name: str, required: Iterable[str], optional: Iterable[str] = (), aliases: Mapping[str, str] = {}
) -> list[Row]:
    """The rows under the first line that names every required column; `a or b` needs either. Others are ignored."""
    needed = list(required)
    columns = {normalise(alias): column for alias, column in aliases.items()}
    columns |= {normalise(column): column for names in (*needed, *optional) for column in names.split(" or ")}
    missing = needed
    try:
        data = _read_bytes(stream, name)
        for lines in _sheets(data, name) if data.startswith(b"PK\x03\x04") else _csv_readings(data):
            for _, cells in itertools.islice(lines, HEADER_WITHIN_ROWS):
                header = [columns.get(normalise(cell)) for cell in cells]
                absent = [column for column in needed if not set(column.split(" or ")) & set(header)]
                if not absent:
                    _check_spelling(name, cells, columns)
                    return _rows(name, lines, cells, columns)
                missing = min(missing, absent, key=len)
    except UnicodeDecodeError:
        raise InputError(f'{name} is not UTF-8 text: save it as "CSV UTF-8" or as xlsx') from None
    except (csv.Error, zipfile.BadZipFile, zlib.error, OSError, EOFError, KeyError, SyntaxError, ValueError) as error:
        raise InputError(f"{name} is damaged, or is not a CSV or xlsx table") from error
    raise MissingColumnsError(f"{name} has no header line with the columns it needs; missing: {', '.join(missing)}")


def read_table(
    path: Path, required: Iterable[str], optional: Iterable[str] = (), aliases: Mapping[str, str] = {}
) -> list[Row]:
    try:
        with path.open("rb") as stream:
            return parse_table(stream, path.name, required, optional, aliases)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}") from error


def write_csv(stream: IO[str], header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""

    def inert(cell: object) -> object:
        return f"'{cell}" if isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell

    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(header)
    writer.writerows([inert(cell) for cell in row] for row in rows)

"""CSV and its relatives, read as text."""

from __future__ import annotations

import codecs
import csv
import io
import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path

import polars as pl

from forepanel._files.blocks import second_table
from forepanel._files.cells import Cells, first, quoted, trimmed
from forepanel._files.header import HEAD_ROWS, HeaderFinder, named_cells, read_header, times_across
from forepanel._files.layout import is_value
from forepanel._files.numbers import is_settled
from forepanel.errors import DataError

# The separator and the header are looked for in this much of the file.
_HEAD_BYTES = 1 << 20
_BATCH_ROWS = 100_000

# A comma comes last since it may as well be the decimal mark.
_SEPARATORS = "\t;|,"

Shortcut = Callable[[list[str]], tuple[str, str] | None]
"""From a header to its time and target, if their names settle them."""


def read_delimited(
    source: Path | bytes, encoding: str | None, find: HeaderFinder, shortcut: Shortcut | None = None
) -> Cells:
    """The table in a text file, without the lines above its header."""
    if encoding:  # Polars reads only UTF-8.
        source = _decode(source, encoding).encode(errors="replace")
    head = _decode(source, size=_HEAD_BYTES)
    separator = _sniff_separator(head)
    top = list(islice(_records(head, separator, strict=False), HEAD_ROWS))
    at, header, has_title = read_header([record for _, record in top], find)
    line = top[at][0]
    first_line = line + 1 + sum(cell.count("\n") for cell in top[at][1])

    frame = None
    is_plain = not re.search(rf'\r[^\n]|{re.escape(separator)} +"', head[:65_536])
    if is_plain:
        read = partial(_read_plain, source, separator, first_line)
        if shortcut and (parts := shortcut(header)):
            frame = _read_typed(
                read, [r for _, r in top[at + 1 :]], len(header), *map(header.index, parts)
            )
        if frame is None:
            frame = read(_text_schema(len(header)))
    if frame is None:
        frame = _read_loose(_decode(source), separator, first_line, len(header))

    def place(row: int) -> str:
        breaks = frame.head(row).select(
            pl.col(pl.String).str.count_matches("\n", literal=True).sum()
        )
        return f"line {first_line + row + sum(column.sum() for column in breaks)}"

    cells = named_cells(Cells(frame, place, separator), header, f"line {line}")
    for surplus in frame.get_columns()[cells.frame.width :]:
        if (filled := trimmed(surplus).is_not_null()).any():
            row = first(filled)
            if row and not any(frame.row(row - 1)) and not any(map(is_value, frame.row(row))):
                raise second_table(place(row), place(len(frame) - 1), frame.row(row))
            raise _too_many_cells(place(row), surplus[row], separator)
    if has_title:
        cells.notes.append(("rows_skipped", f"the text above the header on line {line} is ignored"))
    return cells


def _decode(source: Path | bytes, encoding: str | None = None, size: int = -1) -> str:
    with source.open("rb") if isinstance(source, Path) else io.BytesIO(source) as file:
        data = file.read(size)
    try:
        io.TextIOWrapper(io.BytesIO(), encoding or "utf-8")  # Refuses codecs that give no text.
        decoder = codecs.getincrementaldecoder(encoding or "utf-8")()
        return decoder.decode(data, final=len(data) != size).removeprefix("\ufeff")
    except LookupError:
        raise DataError(
            f"`encoding` is {encoding!r}, which is unknown; try utf-8, cp1252 or utf-16"
        ) from None
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise DataError(
            f"line {line} is not {encoding or 'UTF-8'} text; name the file's encoding, such as "
            "`encoding=cp1252` or `encoding=utf-16`"
        ) from None


def _sniff_separator(head: str) -> str:
    """The separator of the first three lines that agree on one, which passes over any title."""
    unquoted = re.sub(r'"[^"]*"', "x", head[:65_536]).replace("'", "").replace('"', "")
    lines = [line for line in re.split(r"[\r\n]+", unquoted, maxsplit=HEAD_ROWS) if line.strip()]
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_SEPARATORS)
    for start in range(min(len(lines), HEAD_ROWS - 3)):
        try:
            return sniffer.sniff("\n".join(lines[start : start + 3]), _SEPARATORS).delimiter
        except csv.Error:
            continue
    return ","


def _records(text: str, separator: str, *, strict: bool) -> Iterator[tuple[int, list[str]]]:
    """Each record with the line that it starts on."""
    reader = csv.reader(
        io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True, strict=strict
    )
    line = 1
    try:
        for record in reader:
            yield line, record
            line = reader.line_num + 1
    except csv.Error as error:
        raise DataError(
            f"line {line} cannot be split into cells ({error}); close its quotes, and double "
            "any quote inside a cell"
        ) from None


def _read_typed(
    read: Callable[[pl.Schema], pl.DataFrame | None],
    top: list[list[str]],
    width: int,
    time: int,
    target: int,
) -> pl.DataFrame | None:
    """Parse the target and code the times while reading, which spares a pass over each.

    None unless every cell bears out that the text would have given the same.
    """
    if any(len(record) != width for record in top[:-1]):
        return None
    head = pl.Series([record[target] for record in top[:-1]], dtype=pl.String)
    if head.is_empty() or head.cast(pl.Float64, strict=False).fill_nan(None).has_nulls():
        return None
    schema = _text_schema(width)
    schema[f"column_{time + 1}"] = pl.Categorical(pl.Categories.random())
    schema[f"column_{target + 1}"] = pl.Float64()
    frame = read(schema)
    if frame is None or any(frame[:, i].has_nulls() for i in (time, target)):
        return None
    return frame if is_settled(head, frame[:, target]) else None


def _read_plain(
    source: Path | bytes, separator: str, first_line: int, schema: pl.Schema
) -> pl.DataFrame | None:
    """The rows of a well-formed UTF-8 file, read on all threads; None for any other file."""
    try:
        return pl.read_csv(
            source.absolute() if isinstance(source, Path) else source,
            has_header=False,
            separator=separator,
            skip_lines=first_line - 1,
            schema=schema,
            glob=False,
        )
    except pl.exceptions.PolarsError:
        return None


def _read_loose(text: str, separator: str, first_line: int, width: int) -> pl.DataFrame:
    """Slower, but takes uneven rows, stray quotes and any line end, and knows where it fails."""

    def rows() -> Iterator[list[str | None]]:
        records, is_new = _records(text, separator, strict=True), False
        for line, record in records:
            if line < first_line:
                continue
            if surplus := "".join(record[width:]).strip():
                if is_new and (not any(map(is_value, record)) or times_across(record)):
                    lines = [at for at, cells in records if any(cells)] or [line]
                    raise second_table(f"line {line}", f"line {lines[-1]}", record)
                raise _too_many_cells(f"line {line}", surplus, separator)
            is_new = sum(map(bool, record)) < 2  # An empty line or a title.
            yield [cell or None for cell in record[:width]] + [None] * (width - len(record))

    schema, remaining = _text_schema(width), rows()
    batches = [pl.DataFrame(schema=schema)]
    while batch := list(islice(remaining, _BATCH_ROWS)):
        batches.append(pl.DataFrame(batch, schema=schema, orient="row"))
    return pl.concat(batches)


def _text_schema(width: int) -> pl.Schema:
    return pl.Schema({f"column_{i + 1}": pl.String() for i in range(width)})


def _too_many_cells(place: str, surplus: str, separator: str) -> DataError:
    return DataError(
        f"{place} has more cells than the header has names, such as {quoted(surplus)}; put "
        f"quotes around values that contain {separator!r}, or name the column"
    )

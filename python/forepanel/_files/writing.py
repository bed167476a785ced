"""Writing tables as exact Parquet, or as CSV that is safe to open in a spreadsheet."""

from __future__ import annotations

import io
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from forepanel._files.cells import distinct_labels

# Text that a spreadsheet would run. Apostrophes before it count, so that no two ids merge.
_FORMULA = r"^'*(\s*[=+\-@]|[\t\r])"
_SIGNED_NUMBER = r"^[+-]\d+(\.\d+)?$"


def write_parquet(frame: pl.DataFrame | pl.LazyFrame, path: Path) -> None:
    """Write every cell as it is, with a mark by which a later run knows the file."""
    # Through memory, so that a full disk is an OSError like any other.
    buffer = io.BytesIO()
    frame.lazy().sink_parquet(buffer, metadata={"generator": f"forepanel {path.stem}"})
    path.write_bytes(buffer.getbuffer())


def unescaped(ids: pl.Series) -> pl.Series:
    """Ids as they were before `write_csv` escaped them."""
    if ids.dtype != pl.String or not (marked := ids.str.starts_with("'")).any():
        return ids
    bare = ids.str.slice(1)
    return bare.zip_with(marked & _is_formula(bare), ids)


def holds_formulas(frame: pl.DataFrame | pl.LazyFrame) -> bool:
    """Whether `write_csv` will put an apostrophe before some cell or column name."""
    texts = (text for batch in _batches(frame) for text in (_names(batch), *_texts(batch)))
    return any(map(_has_formulas, texts))


def write_csv(frame: pl.DataFrame | pl.LazyFrame, path: Path) -> None:
    """Write UTF-8 with ISO dates, and numbers that read back exactly."""
    with path.open("wb") as file:
        for number, batch in enumerate(_batches(frame)):
            _as_written(batch).write_csv(file, include_header=number == 0)


def _batches(frame: pl.DataFrame | pl.LazyFrame) -> Iterator[pl.DataFrame]:
    """At least one, even of a table without rows."""
    if isinstance(frame, pl.DataFrame):
        yield frame
    else:
        yield pl.DataFrame(schema=frame.collect_schema())
        yield from frame.collect_batches()


def _as_written(frame: pl.DataFrame) -> pl.DataFrame:
    stamps = [
        pl.nth(i).dt.to_string("%Y-%m-%d %H:%M:%S%.f" + ("%:z" if dtype.time_zone else ""))
        for i, dtype in enumerate(frame.dtypes)
        if isinstance(dtype, pl.Datetime)
    ]
    frame = frame.with_columns(map(_escaped, _texts(frame))).with_columns(stamps)
    frame.columns = _escaped(_names(frame)).to_list()
    return frame


def _names(frame: pl.DataFrame) -> pl.Series:
    return pl.Series(frame.columns)


def _texts(frame: pl.DataFrame) -> list[pl.Series]:
    return [c.cast(pl.String) for c in frame if c.dtype in (pl.String, pl.Categorical, pl.Enum)]


def _is_formula(text: pl.Series) -> pl.Series:
    return (text.str.contains(_FORMULA) & ~text.str.contains(_SIGNED_NUMBER)).fill_null(False)


def _has_formulas(text: pl.Series) -> bool:
    return bool(distinct_labels(text).str.contains(_FORMULA).any()) and _is_formula(text).any()


def _escaped(text: pl.Series) -> pl.Series:
    if not _has_formulas(text):
        return text
    return ("'" + text).zip_with(_is_formula(text), text).alias(text.name)

"""Inferring the id, time and target columns."""

from datetime import date

import narwhals as nw
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from forepanel._columns import Columns, infer_columns
from forepanel.errors import DataError

DAYS = [date(2024, 1, day) for day in (1, 2, 3)] * 2
SIX_DAYS = [date(2024, 1, day) for day in range(1, 7)]
IDS = list("aaabbb")
VALUES = [5, 18, 7, 31, 9, 22]
PRICES = [1.5, 2.5, 2.0, 1.0, 3.0, 4.0]


def infer(table, **options):
    return infer_columns(nw.from_native(pl.DataFrame(table)), **options)


@pytest.mark.parametrize("kind", [pl.DataFrame, pd.DataFrame, pa.table])
@pytest.mark.parametrize(
    ("table", "expected"),
    [
        (
            {"Y": VALUES, "price": PRICES, "DS": DAYS, "Unique ID": IDS},
            ("Unique ID", "DS", "Y", ("price",)),
        ),
        ({"wer": IDS, "wann": DAYS, "menge": VALUES}, ("wer", "wann", "menge", ())),
        ({"wer": [7, 7, 7, 9, 9, 9], "wann": DAYS, "menge": VALUES}, ("wer", "wann", "menge", ())),
        ({"k": IDS, "x": [1, 2, 3] * 2, "v": VALUES}, ("k", "x", "v", ())),
        ({"date": SIX_DAYS, "v": VALUES}, (None, "date", "v", ())),
        ({"date": SIX_DAYS, "shift": list("abcabc"), "v": VALUES}, (None, "date", "v", ("shift",))),
        ({"date": DAYS, "name": list("xyzxyz"), "y": PRICES}, (None, "date", "y", ("name",))),
        ({"date": SIX_DAYS, "sku": IDS, "v": VALUES}, ("sku", "date", "v", ())),
        (
            {"id": list(range(6)), "date": DAYS, "store": [1, 1, 1, 2, 2, 2], "sales": VALUES},
            ("store", "date", "sales", ("id",)),
        ),
        (
            {"title": list("xxxyyy"), "sku": IDS, "date": DAYS, "v": VALUES, "promo": [0, 1] * 3},
            ("sku", "date", "v", ("title", "promo")),
        ),
    ],
)
def test_columns_are_found_by_name_type_and_content(kind, table, expected):
    assert infer_columns(nw.from_native(kind(table))) == Columns(*expected)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"sku": IDS, "date": DAYS, "sales": VALUES, "price": PRICES}, "'price'.*`target_col`"),
        ({"sku": IDS, "date": DAYS, "sales": ["12 boxes"] * 6, "price": PRICES}, "`target_col`"),
        ({"sku": IDS, "date": DAYS}, "no column holds numbers"),
        ({"sku": IDS, "y": VALUES}, "no column holds dates"),
        ({"sku": IDS, "n": list(range(6)), "v": VALUES}, "no column holds dates"),
        ({"sku": IDS, "ordered": DAYS, "shipped": DAYS, "y": VALUES}, "'shipped'.*`time_col`"),
        ({"sku": IDS, "year": [2024] * 6, "month": [1, 2, 3] * 2, "y": VALUES}, "`time_col`"),
        (
            {"wo": list("aabbb"), "was": list("xyxyy"), "ds": [1] * 5, "y": VALUES[:5]},
            "`id_col=wo,was`",
        ),
    ],
)
def test_doubt_is_an_error(table, message):
    with pytest.raises(DataError, match=message):
        infer(table)


def test_given_and_taken_columns_settle_the_rest():
    table = {"sku": IDS, "date": DAYS, "sales": VALUES, "price": PRICES}
    assert infer(table, taken=["price"]) == Columns("sku", "date", "sales", ())
    assert infer(table, target_col="PRICE") == Columns("sku", "date", "price", ("sales",))
    with pytest.raises(DataError, match=r"`target_col` names 'units'.*'sales', 'price'"):
        infer(table, target_col="units")
    with pytest.raises(DataError, match="two parts"):
        infer(table, id_col="sku", target_col="sku")

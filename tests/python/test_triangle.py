"""Triangles: reading both layouts, their operations, and the cohorts that models get."""

from __future__ import annotations

import datetime as dt

import narwhals as nw
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from forepanel.errors import DataError, OptionError
from forepanel.reserving import Triangle

nan = np.nan
ROWS = [[10, 30, 35], [0, 40, nan], [15, nan, nan]]


def wide(rows=ROWS, measure="cumulative", header=None, origins=None, **options):
    header = header or [12 * (k + 1) for k in range(len(rows[0]))]
    table = pd.DataFrame(rows, origins or [2020 + k for k in range(len(rows))], header, float)
    return Triangle.from_wide(table, measure=measure, **options)


def long(rows, columns=("origin_period", "eval_date", "value"), measure="cumulative", **options):
    return Triangle.from_long(pd.DataFrame(rows, columns=columns), measure=measure, **options)


def grid(triangle, field=None):
    table = nw.from_native(triangle.to_wide(field))
    return table[[name for name in table.columns if name.isdigit()]].to_numpy()


def cohorts(triangle, field="value", premium=""):
    return triangle._core.cohorts(field, premium, "")


def test_the_basis_is_never_guessed():
    with pytest.raises(OptionError, match="never guessed"):
        wide([[100, 50, 20]], measure=None)


def test_zero_stays_distinct_from_unknown():
    [cohort] = cohorts(wide([[0, 40], [100, 150], [0, nan]]), "paid_loss")
    assert_array_equal(cohort.losses(), [[0, 40], [100, 150], [0, nan]])


def test_an_unknown_early_cell_makes_two_increments_unknown():
    increments = wide([[nan, 200, 260], [5, 6, nan]]).to_incremental()
    assert_array_equal(grid(increments), [[nan, nan, 60], [5, 1, nan]])


def test_recoveries_are_negative_increments():
    assert_array_equal(grid(wide([[100, 130, 120]]).to_incremental()), [[100, 30, -10]])


def test_a_mid_year_valuation_keeps_its_ages_and_date():
    triangle = long([(2023, "2024-06-30", 90), (2024, "2024-06-30", 20)])
    assert triangle.to_long()["dev_lag"].tolist() == [18, 6]
    assert triangle.eval_dates == [dt.date(2024, 6, 30)]
    assert_array_equal(cohorts(triangle)[0].losses(), [[nan, 90], [20, nan]])


@pytest.mark.parametrize(
    "spell",
    [
        int,
        float,
        str,
        "{}-12".format,
        "{}Q4".format,
        "{}-01-01".format,
        "31/12/{}".format,
        "Dec {}".format,
        lambda year: year * 100 + 12,
        lambda year: year * 10_000 + 1231,
        lambda year: dt.date(year, 12, 31),
        lambda year: dt.date(year + 1, 1, 1),
        lambda year: pd.Timestamp(year, 12, 31, 23, tz="America/New_York"),
        lambda year: pd.Period(f"{year}Q4"),
    ],
)
def test_every_spelling_of_a_year_end_gives_the_same_triangle(spell):
    rows = [(2020 + w, spell(2020 + w + d), ROWS[w][d]) for w in range(3) for d in range(3 - w)]
    triangle = long(rows[::-1])
    assert triangle.dev_lags == [12, 24, 36]
    assert triangle.validate() == []
    assert_array_equal(grid(triangle), ROWS)


@pytest.mark.parametrize(
    "header",
    [[12, 24, 36], [1, 2, 3], [0, 1, 2], ["Dev 1", "Dev 2", "Dev 3"], ["12m", "24m", "36m"]],
)
def test_lags_are_months_or_count_periods(header):
    triangle = wide(header=header)
    assert triangle.dev_lags == [12, 24, 36]
    assert triangle.eval_dates[-1] == dt.date(2022, 12, 31)


def test_counted_lags_follow_the_shape_of_the_triangle():
    rows = [[1, 2, 3, 4, 5, 6, 7, 8], [1, 2, 3, 4, *[nan] * 4]]
    assert wide(rows, header=list(range(1, 9))).dev_lags == list(range(3, 25, 3))
    assert wide(header=[1, 2, 3], origins=["2020Q1", "2020Q2", "2020Q3"]).dev_lags == [3, 6, 9]
    assert wide(header=[1, 2, 3], dev_lag_unit="months").dev_lags == [1, 2, 3]


def test_origins_may_be_period_ends_and_headers_valuations():
    ends = ["2020-12-31", "2021-12-31", "2022-12-31"]
    triangle = wide([[10, 30, 35], [nan, 0, 40], [nan, nan, 15]], header=ends, origins=ends)
    assert triangle.origins[0] == dt.date(2020, 1, 1)
    assert_array_equal(grid(triangle), ROWS)


def test_quarters_may_go_by_their_last_month():
    triangle = long([(202003, 202003, 1), (202003, 202006, 2), (202006, 202006, 3)])
    assert triangle.origins == [dt.date(2020, 1, 1), dt.date(2020, 4, 1)]
    assert (triangle.dev_lags, triangle.eval_dates[-1]) == ([3, 6], dt.date(2020, 6, 30))


def test_amounts_may_be_text_with_blanks():
    sheet = {"year": ["2020", "2021", ""], "12": ["1", " 2.5", ""], "24": [4, " ", pd.NA]}
    triangle = Triangle.from_wide(pd.DataFrame(sheet), measure="cumulative")
    assert_array_equal(grid(triangle), [[1, 4], [2.5, nan]])
    assert triangle.validate() == []
    with pytest.raises(DataError, match="column '24' holds 'n/a' in row 1"):
        Triangle.from_wide(pd.DataFrame(sheet | {"24": [4, "n/a", 1]}), measure="cumulative")


@pytest.mark.parametrize("dtype", ["int64", "Int64", "float64", "category", "str", "object"])
def test_segments_of_any_type_can_be_chosen(dtype):
    table = pd.DataFrame({"co": [7, 10, 7], "year": [2020, 2020, 2021], "12": [1, 2, 3]})
    table = table.astype({"co": dtype}).set_axis([5, 5, 2])
    triangle = Triangle.from_wide(table, measure="cumulative", segments="co")
    assert_array_equal(grid(triangle.filter(co=7)), [[1], [3]])
    with pytest.raises(DataError, match="no cohort"):
        triangle.filter(co=8)


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_both_layouts_come_back_in_the_frame_that_went_in(make):
    table = make(
        {"co": [7, 7, 10], "year": [2020, 2021, 2020], "p": [5, 6, 7]}
        | {"12": [1, 2, 3], "24": [4.0, None, 9.0]}
    )
    triangle = Triangle.from_wide(table, measure="cumulative", segments="co", premium="p")
    assert triangle.cohorts == [{"co": 7}, {"co": 10}]
    assert type(triangle.to_long()) is type(triangle.to_wide()) is type(table)
    again = Triangle.from_long(triangle.to_long(), measure="cumulative")
    assert again.to_wide().equals(triangle.to_wide())
    [cohort] = cohorts(again.filter(co=7), "paid_loss", "earned_premium")
    assert_array_equal(cohort.losses(), [[1, 4], [2, nan]])
    assert_array_equal(cohort.premium(), [5, 6])
    assert_array_equal(grid(again.to_incremental(), "earned_premium"), [[5, 5], [6, nan], [7, 7]])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"header": [12, 24, "Total"]}, "'Total' in 'the header' is no development lag"),
        ({"origins": ["2020", "2021", "Total"]}, "holds 'Total', which is no period"),
        ({"origins": ["2020-01", "2020-02-30", "2020-03"]}, "2020-02-30"),
        ({"header": [12, 24, 360], "dev_lag_unit": "years"}, "beyond 2400"),
        ({"origins": ["2020Q1", "2020Q2", "2020Q3"], "origin_grain": "Y"}, "with_origin_grain"),
    ],
)
def test_bad_keys_are_named(options, message):
    with pytest.raises(DataError, match=message):
        wide(**options)


def test_amounts_are_not_taken_for_segments():
    rows = [(2020, 2020, 1, 5), (2020, 2021, 2, 6), (2021, 2021, 3, 7)]
    with pytest.raises(DataError, match="'incurred' for segments"):
        long(rows, ("origin_period", "eval_date", "value", "incurred"))


KEYS = ("origin_period", "dev_lag", "eval_date", "value")
RESTATED = [(2020, 12, 2020, 10), (2020, 12, 2021, 11), (2020, 24, 2021, 30)]


def test_as_of_keeps_the_version_that_was_known():
    triangle = long(RESTATED, KEYS)
    assert_array_equal(grid(triangle.as_of("2021-12-30")), [[10]])
    assert_array_equal(grid(triangle.as_of(2021).to_incremental()), [[11, 19]])
    assert_array_equal(cohorts(triangle)[0].losses(), [[11, 30]])
    assert "no value" in cohorts(triangle.as_of(2019))[0].refusal
    with pytest.raises(DataError, match="origin 2020 at 12 months was restated"):
        triangle.to_incremental()


def test_a_difference_is_restated_with_either_term():
    rows = [(*row, "bulk") for row in RESTATED] + [(2020, 12, 2020, 50, "incurred")]
    triangle = long(rows, (*KEYS, "field")).with_difference("reported", "incurred", "bulk")
    assert triangle.select_fields("reported").to_long()["value"].tolist() == [40, 39]


@pytest.mark.parametrize(
    ("row", "finding"),
    [
        ((2020, 12, 2020, 10), "duplicate"),
        ((None, 12, 2020, 10), "row 6 has a value but no origin"),
        ((2021, 24, 2021, 10), "date before its origin plus its lag"),
        ((2021, 0, 2020, 10), "non-positive lag"),
        ((2021, 18, 2022, 10), "mixed lag offsets"),
        ((2021, 24, 2022, np.inf), "infinite"),
    ],
)
def test_one_bad_cohort_does_not_stop_the_others(row, finding):
    good = [(2020, 12, 2020, 10), (2020, 24, 2021, 30), (2021, 12, 2021, 5)]
    rows = [(*cell, line) for line in "ab" for cell in good] + [(*row, "a")]
    triangle = long(rows, (*KEYS, "line"))
    bad, other = cohorts(triangle.as_of(2030))
    assert finding in bad.refusal
    assert_array_equal(other.losses(), [[10, 30], [5, nan]])
    assert cohorts(triangle.to_incremental().to_cumulative())[0].refusal
    with pytest.raises(DataError, match=f"a: .*{finding}"):
        triangle.validate()


def test_a_null_segment_is_a_cohort_and_a_finding():
    triangle = long([(2020, 12, 2020, 1, "a"), (2020, 12, 2020, 2, None)], (*KEYS, "line"))
    assert triangle.cohorts == [{"line": None}, {"line": "a"}]
    assert triangle.validate(strict=False) == ["segment 'line' is null in some rows"]


def test_a_missing_increment_never_shortens_an_origin_silently():
    triangle = wide([[10, nan, 5], [7, nan, nan], [1, nan, nan]], "incremental", dev_grain="Y")
    for form in (triangle, triangle.to_cumulative()):
        assert "origin 2020 at 36 months is unknown" in cohorts(form, "paid_loss")[0].refusal
    filled = triangle.to_cumulative(absent_is_zero=True)
    assert_array_equal(grid(filled), [[10, 10, 15], [7, 7, nan], [1, nan, nan]])


def test_zeros_below_the_diagonal_are_refused():
    triangle = wide(np.nan_to_num(ROWS).tolist())
    assert "below the diagonal" in cohorts(triangle, "paid_loss")[0].refusal
    assert_array_equal(cohorts(triangle.as_of(2022), "paid_loss")[0].losses(), ROWS)


@pytest.mark.parametrize("n_months", [25, 30, 36])
def test_longer_grains_match_sums_of_payments(n_months):
    rng = np.random.default_rng(n_months)
    paid = [(w, t, rng.integers(-5, 50)) for w in range(n_months) for t in range(w, n_months)]

    def month(k):
        return f"{2020 + k // 12}-{k % 12 + 1:02}"

    monthly = long([(month(w), month(t), x) for w, t, x in paid], measure="incremental")
    expected = np.full((3, 3), nan)
    for year in range(3):
        for step in range(3 - year):
            end = n_months - 12 * (2 - year - step)
            expected[year, step] = sum(x for w, t, x in paid if w // 12 == year and t < end)
    for start in (monthly, monthly.to_cumulative()):
        for yearly in (
            start.with_origin_grain("Y").with_dev_grain("Y"),
            start.with_dev_grain("Q")
            .with_origin_grain("Q")
            .with_dev_grain("Y")
            .with_origin_grain("Y"),
        ):
            assert_array_equal(grid(yearly.to_cumulative()), expected)
    with pytest.raises(OptionError, match="longer"):
        yearly.with_dev_grain("Q")


def test_quarterly_valuations(data_dir):
    table = pd.read_csv(data_dir / "reserving" / "quarterly.csv")
    triangle = Triangle.from_long(
        table,
        measure="cumulative",
        origin="origin",
        eval_date="development",
        fields=["paid", "incurred"],
    )
    assert (triangle.origin_grain, triangle.dev_grain) == ("Y", "Q")
    assert triangle.dev_lags == list(range(3, 136, 3))
    assert triangle.eval_dates[-1] == dt.date(2006, 3, 31)
    yearly = triangle.with_dev_grain("Y")
    assert yearly.dev_lags == list(range(3, 136, 12))
    latest = yearly.latest_diagonal().select_fields("paid").to_long()["value"]
    assert latest.sum() == table.query("development == '2006-01'")["paid"].sum()


def test_every_cohort_of_the_loss_reserve_database(data_dir):
    table = pl.read_csv(data_dir / "reserving" / "clrd.csv.gz")
    triangle = Triangle.from_long(
        table,
        measure="cumulative",
        origin="AccidentYear",
        dev="DevelopmentLag",
        eval_date="DevelopmentYear",
        fields=["IncurLoss", "BulkLoss"],
        segments=["LOB", "GRCODE"],
    ).with_difference("reported", "IncurLoss", "BulkLoss")
    assert triangle.validate() == []
    found = cohorts(triangle, "reported")
    assert len(found) == 779
    total = sum(np.nansum(cohort.losses()) for cohort in found)
    assert total == (table["IncurLoss"] - table["BulkLoss"]).sum()

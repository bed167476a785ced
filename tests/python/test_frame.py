"""Rows become a panel: ids, calendars, duplicates and gaps."""

import datetime as dt
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import forepanel as fp


def series(times, values=None, name="A"):
    values = np.arange(1.0, len(times) + 1) if values is None else values
    return pd.DataFrame({"unique_id": name, "ds": times, "y": values})


def dates(*texts):
    return pd.to_datetime(list(texts))


def next_times(df, steps, **options):
    frame = fp.ForecastFrame.from_frame(df, **options)
    return list(fp.NaiveForecaster().fit(frame).predict(steps)["ds"])


@pytest.mark.parametrize(
    ("seen", "expected"),
    [
        (["2024-01-01", "2024-01-08", "2024-01-15"], ["2024-01-22"]),
        (["2023-11-30", "2023-12-31", "2024-01-31"], ["2024-02-29", "2024-03-31"]),
        (["2023-12-30", "2024-01-30", "2024-02-29"], ["2024-03-30"]),
        (["2024-01-01 09:07", "2024-01-01 09:22", "2024-01-01 09:37"], ["2024-01-01 09:52"]),
        (["2024-03-01", *(f"2024-03-0{d}" for d in range(4, 9))], ["2024-03-11"]),
        (["1899-01-01", "1900-01-01"], ["1901-01-01"]),
    ],
)
def test_calendar_continues(seen, expected):
    assert next_times(series(dates(*seen)), len(expected)) == list(dates(*expected))


@given(
    freq=st.sampled_from(
        [
            "s",
            "min",
            "15min",
            "h",
            "6h",
            "D",
            "2D",
            "B",
            "W-WED",
            "2W",
            "MS",
            "ME",
            "BMS",
            "BME",
            "2MS",
            "QS",
            "QE",
            "QS-FEB",
            "YS",
            "YE",
            "YE-JUN",
        ]
    ),
    start=st.dates(dt.date(1950, 1, 1), dt.date(2100, 1, 1)),
    zone=st.sampled_from([None, "UTC", "Europe/Berlin"]),
)
def test_calendars_agree_with_pandas(freq, start, zone):
    times = pd.date_range(start, periods=45, freq=freq, tz=zone)
    assert next_times(series(times[:30]), 15) == list(times[30:])
    assert next_times(series(times[:30]), 15, freq=freq) == list(times[30:])


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.from_pandas, pa.Table.from_pandas])
@pytest.mark.parametrize("freq", ["h", "D"])
def test_clock_change(kind, freq):
    times = pd.date_range(end="2024-10-29", periods=72, freq=freq, tz="Europe/Berlin")
    for cut in (10, 71):
        predicted = fp.NaiveForecaster().fit(kind(series(times[:cut]))).predict(72 - cut)
        assert type(predicted) is type(kind(series(times)))
        result = predicted if isinstance(predicted, pd.DataFrame) else predicted.to_pandas()
        assert list(result["ds"]) == list(times[cut:])
        assert str(result["ds"].dt.tz) == "Europe/Berlin"


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize("ids", [["s2", "s10", "s1"], [2, 10, 1], [2**53, 2**53 + 1, -1]])
def test_ids_keep_their_type_and_their_values(kind, ids):
    day = dt.date(2024, 1, 1)
    rows = {
        "unique_id": ids * 2,
        "ds": [day + dt.timedelta(1)] * 3 + [day] * 3,
        "y": [2, 10, 1] * 2,
    }
    result = pa.table(fp.NaiveForecaster().fit(kind(rows)).predict(1)).to_pydict()
    assert dict(zip(result["unique_id"], result["forecast"], strict=True)) == dict(
        zip(ids, [2, 10, 1], strict=True)
    )
    assert result["ds"] == [dt.date(2024, 1, 3)] * 3


def test_categorical_ids_stay_categorical():
    df = pd.concat([series([1, 2], name=7), series([1, 2], name=10)])
    result = fp.NaiveForecaster().fit(df.astype({"unique_id": "category"})).predict(1)
    assert result["unique_id"].dtype == "category"
    assert list(result["unique_id"]) == [7, 10]


@pytest.mark.parametrize(
    ("df", "options", "message"),
    [
        (
            series(dates("2024-05-02", "2024-05-03", "2024-05-03")),
            {},
            "duplicate rows on 2024-05-03",
        ),
        (series(dates("2024-05-01", "2024-05-02", "2024-05-04")), {}, "no value on 2024-05-03"),
        (series([1, 2, 3], [4, np.nan, 8]), {}, "no value at step 2"),
        (series([1, 2, 3], [4, np.inf, 8]), {}, "inf as its target at step 2"),
        (series(dates("2024-01-01", "2024-02-01")), {"freq": "ME"}, "month start.*freq=MS"),
        (series([0, 7, 14, 22, 28, 35]), {}, "step 22"),
        (
            series(dates("2024-01-01", "2024-02-01", "2024-03-15", "2024-04-01", "2024-05-01")),
            {},
            "2024-03-15",
        ),
    ],
)
def test_bad_rows_are_named(df, options, message):
    with pytest.raises(fp.DataError, match=message) as caught:
        fp.ForecastFrame.from_frame(pd.concat([df, df.assign(unique_id="B")]), **options)
    assert caught.value.series == ("A", "B")


def test_gap_and_duplicate_policies_leave_notes():
    df = pd.concat(
        [
            series(dates("2024-05-01", "2024-05-01", "2024-05-03"), [1, 2, 5]),
            series(dates("2024-05-03", "2024-05-04"), name="B"),
        ]
    )
    frame = fp.ForecastFrame.from_frame(df, gaps="zero", duplicates="sum")
    assert list(frame.to_pandas()["y"]) == [3, 0, 5, 0, 1, 2]
    assert list(frame.notes["code"]) == ["duplicates_summed", "gaps_filled"]
    assert fp.ForecastFrame.from_frame(df, allow_irregular=True, duplicates="sum").n_rows == 4


def test_a_mistyped_year_is_refused_before_it_is_filled():
    df = series(dates("2024-01-01 00:00", "2024-01-01 00:01", "9024-01-01 00:00"))
    with pytest.raises(fp.DataError, match="mistyped date"):
        fp.ForecastFrame.from_frame(df, gaps="zero")


def test_covariates_have_one_role_and_round_trip(ragged_df):
    df = ragged_df.assign(size=ragged_df["unique_id"].str[1].astype(float), promo=1.0, w=2.0)
    df["footfall"] = np.arange(len(df), dtype=float)
    roles = {"static_covariates": ["size"], "known_future_covariates": ["promo"]}
    frame = fp.ForecastFrame.from_pandas(
        df.iloc[::-1], historical_covariates=["footfall"], sample_weight_col="w", **roles
    )
    pd.testing.assert_frame_equal(frame.to_pandas()[df.columns], df)
    assert frame.to_metadata().items() >= {**roles, "freq": "D", "n_rows": len(df)}.items()
    for wrong, message in [
        ({"historical_covariates": ["promo"], **roles}, "two roles"),
        ({"static_covariates": ["footfall"]}, "several values"),
        ({"sample_weight_col": "size"}, "weights must be positive"),
        ({"known_future_covariates": ["price"]}, "price"),
    ]:
        with pytest.raises(fp.DataError, match=message):
            fp.ForecastFrame.from_pandas(df, **wrong)


def test_dates_written_as_text():
    assert next_times(series(["12/04/2024", "13/04/2024"]), 1) == list(dates("2024-04-14"))
    with pytest.raises(fp.DataError, match="convert the column to dates"):
        next_times(series(["01/04/2024", "02/04/2024"]), 1)


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.from_pandas, pa.Table.from_pandas])
@pytest.mark.parametrize("known", [5, 12])
@pytest.mark.parametrize(
    ("zone", "start"), [("America/Santiago", "2024-09-01"), ("America/Havana", "2024-10-27")]
)
def test_days_survive_a_clock_change_at_midnight(zone, start, known, kind):
    days = pd.date_range(start, periods=15).tz_localize(
        zone, nonexistent="shift_forward", ambiguous=np.ones(15, bool)
    )
    forecast = fp.NaiveForecaster().fit(kind(series(days[:known]))).predict(15 - known)
    forecast = forecast if kind is pd.DataFrame else forecast.to_pandas()
    assert list(pd.to_datetime(forecast["ds"], utc=True)) == list(days[known:].tz_convert("UTC"))


def test_far_dates_do_not_wrap_around():
    df = series(pd.date_range("2000-01-01", periods=20, freq="YS").as_unit("ns"))
    assert next_times(df, 300)[-1].year == 2319
    with pytest.raises(fp.OptionError, match="at most 7980; got 40000"):
        next_times(df, 40_000)


def test_integer_ids_in_an_object_column_stay_integers():
    df = series([1, 2, 3], name=7).astype({"unique_id": object})
    assert fp.ForecastFrame.from_frame(df).series_ids == [7]


def test_a_column_of_the_result_gives_way_to_the_users():
    df = series([11, 12, 13]).rename(columns={"ds": "step"})
    forecast = fp.NaiveForecaster().fit(df).predict(2, level=np.int64(80))
    assert (list(forecast["step"]), list(forecast["step_"])) == ([14, 15], [1, 2])


def test_a_table_without_ids_is_just_the_series():
    with pytest.raises(fp.DataError, match=r"^the series has a gap"):
        fp.ForecastFrame.from_frame(series([1, 2, 4]).drop(columns="unique_id"))


def test_a_series_of_another_frequency_is_no_gap():
    daily = series(pd.date_range("2024-01-01", periods=9))
    monthly = series(pd.date_range("2024-01-01", periods=9, freq="MS"), name="B")
    with pytest.raises(fp.DataError, match=r"series B has one row in 31 steps.*one frequency"):
        fp.ForecastFrame.from_frame(pd.concat([daily, monthly]))


def test_a_mistyped_year_does_not_fill_the_panel_with_zeros():
    days = pd.date_range("2024-01-01", periods=40)
    df = pd.concat([series(days), series(days.append(dates("2042-02-10")), name="B")])
    with pytest.raises(fp.DataError, match=r"B has a row on 2042-02-10.*end on 2024-02-09"):
        fp.ForecastFrame.from_frame(df, gaps="zero")
    confirmed = pd.concat([df, series(dates("2042-02-09"), [0.0], name="B")])
    assert next_times(confirmed, 1, gaps="zero")[0] == pd.Timestamp("2042-02-11")


def in_backend(df, backend):
    return {"pandas": df.to_pandas, "polars": df.clone, "pyarrow": df.to_arrow}[backend]()


@pytest.mark.parametrize("backend", ["pandas", "polars", "pyarrow"])
@pytest.mark.parametrize("id_type", [pl.String, pl.Categorical, pl.Int64, pl.UInt8])
@pytest.mark.parametrize("order", ["by series", "by time", "in halves", "shuffled"])
def test_long_frames_read_alike_in_any_order(backend, id_type, order):
    rows = pl.int_range(12 * 200, eager=True)
    ids = (11 - rows // 200).cast(pl.String)
    months = pl.date_range(pl.date(2000, 1, 1), pl.date(2016, 8, 1), "1mo", eager=True)
    df = pl.DataFrame({"unique_id": ids.cast(id_type), "ds": months[rows % 200], "y": rows * 1.0})
    given = {
        "by series": df,
        "by time": df.sort("ds"),
        "in halves": pl.concat(df.with_columns(k=rows % 200 < 100).partition_by("k")).drop("k"),
        "shuffled": df.sample(fraction=1, shuffle=True, seed=0),
    }[order]
    frame = fp.ForecastFrame.from_frame(in_backend(given, backend))
    key = int if id_type.is_integer() else str
    expected = sorted(zip(map(key, ids), df["y"], strict=True))
    back = frame.to_pandas()
    assert frame.freq == "MS"
    assert list(zip(back["unique_id"], back["y"], strict=True)) == expected
    assert back["ds"].astype(str).tolist() == df["ds"].cast(pl.String).to_list()


@pytest.mark.parametrize("backend", ["pandas", "polars", "pyarrow"])
def test_long_zoned_frames_keep_their_clock(backend):
    days = pd.date_range("2023-01-01", periods=600, tz="Europe/Berlin")
    df = pl.from_pandas(pd.DataFrame({"unique_id": np.repeat(["a", "b"], 600), "ds": [*days] * 2}))
    frame = fp.ForecastFrame.from_frame(in_backend(df.with_columns(y=1.0), backend))
    assert frame.freq == "D"
    assert frame.to_pandas()["ds"].tolist() == [*days] * 2


def test_a_gap_names_an_id_that_differs_only_in_case():
    df = pd.DataFrame({"unique_id": ["North"] * 2 + ["NORTH", "North"], "ds": range(4), "y": 1.0})
    with pytest.raises(fp.DataError, match=r"North has a gap.*if NORTH is the same series"):
        fp.ForecastFrame.from_frame(df)


def test_an_empty_cell_among_objects_is_missing():
    df = pd.DataFrame({"ds": range(3), "y": pd.Series([4, pd.NA, 8], dtype=object)})
    assert fp.ForecastFrame.from_frame(df, gaps="missing").n_rows == 2


def test_a_frame_survives_pickling(ragged_df):
    df = ragged_df.assign(price=np.arange(len(ragged_df)) / 7).drop(index=5)
    frame = fp.ForecastFrame.from_frame(df, gaps="missing", historical_covariates=["price"])
    restored = pickle.loads(pickle.dumps(frame))
    assert restored.to_metadata() == frame.to_metadata()
    pd.testing.assert_frame_equal(restored.to_frame(), frame.to_frame())
    assert restored.notes["code"].tolist() == ["gaps_filled"]


def test_arrow_views_of_text_are_ids():
    table = pa.table(
        {"unique_id": pa.array("aabb", pa.string_view()), "ds": [1, 2] * 2, "y": [1] * 4}
    )
    assert fp.ForecastFrame.from_frame(table).series_ids == ["a", "b"]
    coded = pa.table(pl.from_arrow(table).cast({"unique_id": pl.Categorical}))
    assert fp.ForecastFrame.from_frame(coded).series_ids == ["a", "b"]

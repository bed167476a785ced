"""Long tables as matrices, and back."""

import datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import forepanel as fp
from forepanel import panel

DAYS = np.array(["2024-05-01", "2024-05-02", "2024-05-03", "2024-05-04"], "datetime64[ns]")


def test_the_m4_hourly_panel(real_data):
    df = real_data("m4_hourly_panel")
    matrix, index = panel.long_to_panel(df["y"], df["unique_id"], df["ds"], freq="h")
    assert (matrix.shape, np.isnan(matrix).sum()) == ((8, 672), 504)
    assert index.series_ids == ("H1", "H10", "H100", "H150", "H200", "H300", "H400", "H50")
    assert index.lengths.tolist() == [672, 672, 600, 576, 528, 504, 672, 648]


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(1, 6)), min_size=1), st.randoms())
def test_shuffled_rows_come_back_sorted(spans, random):
    rows = [(2**53 + i, t, i + t / 8) for i, (a, n) in enumerate(spans) for t in range(a, a + n)]
    ids, times, values = zip(*random.sample(rows, len(rows)), strict=True)
    matrix, index = panel.long_to_panel(values, ids, times, align="end", dtype=np.float32)
    assert matrix.dtype == np.float32
    assert not np.isnan(matrix[:, -1]).any()
    assert list(zip(*panel.panel_to_long(matrix, index), strict=True)) == rows


@pytest.mark.parametrize(
    ("times", "freq"),
    [
        (list(DAYS), "D"),
        (DAYS, "D"),
        ([datetime.date(2024, month, 1) for month in (1, 2, 3, 4)], "MS"),
        (pd.date_range("2024-10-27 01:00", periods=4, freq="h", tz="Europe/Berlin"), "h"),
        (["2024-01", "2024-02", "2024-03", "2024-04"], None),
        ([10, 20, 30, 40], 10),
    ],
)
def test_times_keep_their_type(times, freq):
    matrix, index = panel.long_to_panel([1, 2, 3, 4], ["a"] * 4, times, freq=freq)
    back = panel.panel_to_long(matrix, index)[1]
    assert [(type(time), time) for time in back] == [(type(time), time) for time in times]


def test_positions_stand_in_for_absent_timestamps():
    index = panel.PanelIndex(("a", "b"), [0, 1], [2, 1], None)
    ids, times, values = panel.panel_to_long([[1, 2], [np.nan, 3]], index)
    assert (ids, times, values.tolist()) == (["a", "a", "b"], [0, 1, 1], [1, 2, 3])


@pytest.mark.parametrize(
    ("ids", "days", "freq", "message"),
    [
        ("aabbb", [1, 2, 1, 2, 2], None, "b has duplicate rows at 2024-05-03"),
        ("aaabb", [1, 2, 3, 1, 3], None, "b has a gap: no value at 2024-05-03"),
        ("abbb", [3, 0, 1, 3], "D", "b has a gap: no value on 2024-05-03"),
        ("aab", [0, 1, 0], None, "b at 2024-05-01.*align=end"),
    ],
)
def test_faults_name_the_series_and_the_time(ids, days, freq, message):
    with pytest.raises(fp.DataError, match=message) as caught:
        panel.long_to_panel(np.ones(len(ids)), list(ids), DAYS[days], freq=freq)
    assert (caught.value.series, caught.value.series_indices) == (("b",), (1,))


@pytest.mark.parametrize(
    ("values", "ids", "times", "message"),
    [
        ([1, 2], ["a"], [1], "equally long"),
        ([], [], [], "no rows"),
        ([1, np.inf], ["a", "a"], [1, 2], "finite"),
        ([1, np.nan], ["a", "a"], [1, 2], "last value is NaN"),
        ([np.nan, 1], ["a", "b"], [1, 1], "last value is NaN"),
        ([1, 2], ["a", 1], [1, 1], "one type"),
        ([1, 2], ["a", "a"], [1, np.nan], "missing"),
    ],
)
def test_bad_columns_are_refused(values, ids, times, message):
    with pytest.raises(ValueError, match=message):
        panel.long_to_panel(values, ids, times)


def test_valid_windows_are_packed_to_the_right():
    nan = np.nan
    first = np.array([[1, 2, 3, nan], [nan, 6, 7, 8]], np.float32)[..., None]
    second = np.array([[1, 1, 1, 1], [1, 1, nan, 1]])[..., None]
    for options, expected in [
        ({"aligned": True}, first[..., 0]),
        ({"aligned": False}, [[2, 3], [6, 8]]),
        ({"aligned": False, "truncate": False}, [[1, 2, 3], [nan, 6, 8]]),
    ]:
        packed = panel.cv_frames_to_arrays([first, second], **options)
        np.testing.assert_array_equal(packed[0][..., 0], np.float32(expected), strict=True)
    for cubes in ([], [first, second[:1]], [first * nan]):
        with pytest.raises(ValueError, match=r"cubes|every window"):
            panel.cv_frames_to_arrays(cubes, aligned=False)


def test_levels_and_quantiles():
    assert panel.level_to_quantiles(80) == (0.1, 0.9)
    assert panel.quantiles_to_level(0.1, 0.9) == 80
    assert panel.quantiles_to_level(*panel.level_to_quantiles(99.5)) == 99.5
    with pytest.raises(ValueError, match="equally far"):
        panel.quantiles_to_level(0.1, 0.8)
    for level in (-10, 150):
        with pytest.raises(ValueError, match="between 0 and 100"):
            panel.level_to_quantiles(level)


def test_features_become_rows():
    ids, windows, steps, rows = fp.panel.exog_to_long(np.arange(8).reshape(2, 2, 2, 1), ["a", "b"])
    assert (ids, windows, steps) == (list("aaaabbbb"), [0, 0, 1, 1] * 2, [0, 1] * 4)
    assert rows.tolist() == [[i] for i in range(8)]

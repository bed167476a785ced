"""Sales extracts: absent days, dormant series, periods, plans and new series."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import forepanel as fp
from forepanel import _core
from forepanel._frames import as_frame, to_long_table
from forepanel.cli import main

QUICK = {"models": ["naive", "historic_mean"]}
NESTED = [f"forecast-{name}" for name in ("lo-95", "lo-80", "median", "hi-80", "hi-95")]


def series(times, y=1.0, name="A", **columns):
    return pd.DataFrame({"unique_id": name, "ds": times, "y": y, **columns})


def days(first, last, freq="D", **options):
    return pd.date_range(first, last, freq=freq, **options)


def laid_out(df, name="A", **options):
    """The values of one series by date, and the messages of the notes by code."""
    frame = fp.ForecastFrame.from_frame(df, **options)
    rows = frame.to_frame().query("unique_id == @name")
    notes = frame.notes.groupby("code")["message"].agg(" ".join).to_dict()
    return dict(zip(rows["ds"].astype(str).str[:10], rows["y"], strict=True)), notes


def test_zeros_run_from_a_series_first_row_to_the_panels_last_date():
    df = pd.concat(
        [
            series(days("2024-05-02", "2024-05-04", "2D")),
            series(days("2024-05-01", "2024-05-06"), 2, "B"),
        ]
    )
    assert list(laid_out(df, gaps="zero")[0].values()) == [1, 0, 1, 0, 0]
    with pytest.raises(fp.DataError, match=r"holds no zeros.*`gaps=zero`"):
        laid_out(df)


def test_integer_steps_are_a_calendar_unless_all_series_start_alike():
    longer = series(range(1, 7), name="B")
    values, _ = laid_out(pd.concat([series([2, 4]), longer]), gaps="zero")
    assert list(values.values()) == [1, 0, 1, 0, 0]
    values, notes = laid_out(pd.concat([series([1, 3]), longer]), gaps="zero")
    assert list(values.values()) == [1, 0, 1]
    assert "own_clocks" in notes


@pytest.mark.parametrize("gaps", ["zero", "error", "missing"])
def test_a_dormant_series_retires_and_a_sale_revives_it(gaps):
    times = days("2024-05-01", "2024-05-20")
    df = pd.concat([series(times, [3, 0, 2] + [0] * 17), series(times, name="B")])
    df = df[df["y"] > 0] if gaps == "zero" else df
    run = fp.forecast(df, 2, gaps=gaps, retire_after=4, **QUICK)
    assert run.forecast["ds"].dt.day.tolist() == [8, 9, 21, 22]
    assert {"retired", "stale"} <= set(run.notes.query("id == 'A'")["code"])

    revived = pd.concat([df, series(days("2024-05-21", "2024-05-21"), 5)])
    values, notes = laid_out(revived, gaps=gaps, retire_after=4)
    assert list(values.values()) == [3, 0, 2, *[0] * 17, 5]
    assert "retired" not in notes


@pytest.mark.parametrize(
    ("aggregate", "period"), [("D", "D"), ("W", "W-SUN"), ("M", "M"), ("Q", "Q"), ("Y", "Y")]
)
def test_sums_and_means_agree_with_pandas(aggregate, period):
    times = days("2021-02-03 06:00", "2024-05-08 12:00", "6h")
    rng = np.random.default_rng(0)
    df = series(times, rng.poisson(5, len(times)), price=rng.uniform(size=len(times)))
    frame = fp.ForecastFrame.from_frame(
        df.sample(frac=1, random_state=0), aggregate=aggregate, known_future_covariates=["price"]
    )
    periods = df.groupby(df["ds"].dt.to_period(period).dt.start_time)
    expected = periods.agg({"y": "sum", "price": "mean"})[1:-1]
    assert list(frame.to_frame()["ds"]) == list(expected.index)
    np.testing.assert_allclose(frame.to_frame()[["y", "price"]], expected)
    assert list(frame.notes["code"]) == ["aggregated", "incomplete_period", "incomplete_period"]


@pytest.mark.parametrize("n_open", [5, 6, 7])
def test_a_closed_weekday_is_no_gap(n_open):
    times = days("2024-01-01", "2024-03-31")
    df = series(times[times.day_of_week < n_open])
    weeks, notes = laid_out(df, aggregate="W")
    assert (list(weeks.values()), list(notes)) == ([n_open] * 13, ["aggregated"])
    assert len(laid_out(df, aggregate="M")[0]) == 3
    weeks, notes = laid_out(df[:-1], aggregate="W")
    assert len(weeks) == 12
    assert "the week of 2024-03-25" in notes["incomplete_period"]


def test_an_absent_day_follows_the_gap_policy():
    df = series(days("2024-01-01", "2024-01-28")).drop(index=9)
    with pytest.raises(fp.DataError, match="no value on 2024-01-10, within the week of 2024-01-08"):
        laid_out(df, aggregate="W")
    assert list(laid_out(df, aggregate="W", gaps="zero")[0].values()) == [7, 6, 7, 7]
    values, notes = laid_out(df, aggregate="W", gaps="missing")
    assert values == {"2024-01-01": 7, "2024-01-15": 7, "2024-01-22": 7}
    assert "1 period" in notes["gaps_filled"]


def test_a_series_own_partial_periods_count_only_in_an_extract():
    whole = series(days("2024-01-01", "2024-02-04"), name="B")
    df = pd.concat([series(days("2024-01-04", "2024-01-23")), whole])
    assert laid_out(df, aggregate="W")[0] == {"2024-01-08": 7, "2024-01-15": 7}
    assert list(laid_out(df, aggregate="W", gaps="zero")[0].values()) == [4, 7, 7, 2, 0]


def test_weeks_are_shared_between_months_by_their_days():
    df = series(days("2024-01-01", "2024-04-08", "W-MON"), 7)
    months = laid_out(df, aggregate="M")[0]
    assert months == pytest.approx({"2024-01-01": 31, "2024-02-01": 29, "2024-03-01": 31})
    assert len(laid_out(df, aggregate="W")[0]) == len(df)


def test_hours_keep_to_the_local_day_through_a_clock_change():
    df = series(days("2024-10-25", "2024-10-28 23:00", "h", tz="Europe/Berlin"))
    assert list(laid_out(df, aggregate="D")[0].values()) == [24, 24, 25, 24]


def transactions(n=3000, n_days=70):
    rng = np.random.default_rng(0)
    seconds = rng.integers(0, n_days, n) * 86_400 + rng.integers(8 * 3600, 20 * 3600, n)
    times = pd.Timestamp("2024-01-01") + pd.to_timedelta(seconds, "s")
    return series(times, rng.integers(1, 6, n), rng.choice(list("ABC"), n))


@pytest.mark.parametrize("unit", ["s", "min", "h", "D"])
def test_transactions_are_summed(unit):
    df = transactions()
    df["ds"] = df["ds"].dt.floor(unit)
    expected = df.query("unique_id == 'A'").resample("W", on="ds")["y"].sum()
    assert list(laid_out(df, aggregate="W")[0].values()) == list(expected)


def test_transactions_that_stop_at_noon_leave_their_period_incomplete():
    df = transactions()
    weeks, notes = laid_out(df[df["ds"] < "2024-03-10 12:00"], aggregate="W")
    assert len(weeks) == 9
    assert "end early on 2024-03-10" in notes["incomplete_period"]


@pytest.mark.parametrize(
    ("df", "message"),
    [
        (series(range(30)), "needs dates"),
        (series(days("2024-01-01", "2024-12-01", "MS")), "monthly .* cannot be summed into weeks"),
        (series(days("2024-01-02", "2024-01-10")), "no series has a whole week"),
        (pd.concat([series(days("2024-01-01", "2024-01-28"))] * 2), "duplicate rows on 2024-01-01"),
        (series(days("2024-01-01", "2024-01-07"), [1, np.inf] + [1] * 5), "inf .* on 2024-01-02"),
    ],
)
def test_rows_that_cannot_be_summed(df, message):
    with pytest.raises(fp.DataError, match=message):
        laid_out(df, aggregate="W")


@given(
    seed=st.integers(0, 2**32),
    gaps=st.sampled_from(["zero", "missing", "error"]),
    aggregate=st.sampled_from([None, "W"]),
    retire_after=st.sampled_from([None, 3]),
    is_dated=st.booleans(),
)
def test_rows_in_two_parts_give_the_panel_of_all(seed, gaps, aggregate, retire_after, is_dated):
    """The first part is kept raw if it is aggregated, and otherwise as its filled history."""
    rng = np.random.default_rng(seed)
    times = days("2024-01-01", "2024-03-30") if is_dated or aggregate else np.arange(90)
    parts = [series(times[k:], 1.0 * rng.poisson(0.2, 90 - k), f"s{k}") for k in (1, 2, 9)]
    df = pd.concat([series(times), *parts], ignore_index=True)
    df = df[df["y"] > 0] if gaps == "zero" else df
    options = {"gaps": gaps, "aggregate": aggregate, "retire_after": retire_after}
    is_old = df["ds"] < times[60]
    first = fp.ForecastFrame.from_frame(df[is_old], **options)
    merged = pd.concat([df[is_old] if aggregate else first.to_frame(), df[~is_old]])
    table = to_long_table(as_frame(merged), "unique_id", "ds", "y")
    panel, _ = _core.make_panel(table.rows, options, first._panel.calendar)
    expected = fp.ForecastFrame.from_frame(df, **options)._panel
    np.testing.assert_equal(panel.to_table(), expected.to_table())


def promoted(n_days):
    times = pd.date_range("2024-01-01", periods=n_days)
    promo = np.random.default_rng(0).uniform(size=n_days) < 0.2
    return pd.concat(series(times, 10.0 + 20 * promo, name, promo=promo) for name in "AB")


def planned(df, horizon, **options):
    run = fp.forecast(df, horizon, known_future=["promo"], models=["piecewise_linear"], **options)
    return run.forecast["forecast"].to_numpy().reshape(-1, horizon), list(run.notes["code"])


def test_a_fill_covers_the_dates_and_series_that_the_future_does_not_list():
    df = promoted(91)
    future = pd.DataFrame({"unique_id": "B", "ds": days("2024-04-02", "2024-04-02"), "promo": 1})
    means, codes = planned(df, 3, future=future, future_fill={"promo": 0})
    np.testing.assert_allclose(means, [[10, 10, 10], [10, 30, 10]], atol=1)
    assert "future_filled" in codes
    np.testing.assert_allclose(planned(df, 3, future_fill={"promo": 1})[0], 30, atol=1)
    with pytest.raises(fp.DataError, match="future_fill"):
        planned(df, 3, future=future)
    with pytest.raises(fp.OptionError, match="'price', which is not a known-future column"):
        planned(df, 3, future_fill={"price": 0})


def test_the_future_is_aggregated_like_the_history():
    df = promoted(7 * 60 + 2)
    rest = pd.date_range(df["ds"].max(), periods=13)[1:]
    future = pd.DataFrame({"ds": rest, "promo": [0] * 6 + [1] * 3 + [0] * 3})
    expected = [70 + 20 * df["promo"][-2:].sum(), 130]
    means, _ = planned(df, 2, aggregate="W", future=future)
    np.testing.assert_allclose(means, [expected] * 2, atol=3)
    only_promos = {"future": future.query("promo == 1"), "future_fill": {"promo": 0}}
    np.testing.assert_allclose(planned(df, 2, aggregate="W", **only_promos)[0], means)
    in_rows = pd.concat([df.astype({"promo": int}), *(future.assign(unique_id=k) for k in "AB")])
    np.testing.assert_allclose(planned(in_rows, 2, aggregate="W")[0], means)


def assortment(ids, rng, start=0):
    times = pd.date_range("2024-01-01", periods=60)[start:]
    return pd.concat(series(times, rng.poisson(rng.lognormal(3), len(times)), k) for k in ids)


@pytest.mark.parametrize("new", [5, 1000, "N"])
def test_a_new_id_takes_its_place_in_every_result(new, tmp_path):
    df = assortment([1, 2, 10], np.random.default_rng(0)).astype({"unique_id": "int8"})
    future = pd.DataFrame({"unique_id": [new]})
    run = fp.forecast(df, 2, future=future, total_steps=2, **QUICK)
    ids = [str(name) for name in run.forecast["unique_id"][::2]]
    assert ids == (["1", "2", "5", "10"] if new == 5 else ["1", "2", "10", str(new)])
    assert [str(name) for name in run.totals["unique_id"]] == ids
    assert run.forecast["ds"].nunique() == 2
    assert (np.diff(run.forecast[NESTED]) >= 0).all()
    assert list(run.notes.query("code == 'no_history'")["id"].astype(str)) == [str(new)]
    others = run.forecast[run.forecast["unique_id"].astype(str) != str(new)]
    np.testing.assert_array_equal(others[NESTED], fp.forecast(df, 2, **QUICK).forecast[NESTED])
    run.save(tmp_path / "run.fpl")
    pd.testing.assert_frame_equal(fp.load(tmp_path / "run.fpl").forecast, run.forecast)
    shown = run.plot(others["unique_id"].iloc[-1:]).axes[0].lines[-1].get_ydata()
    assert shown[-1] == others["forecast"].iloc[-1]


@pytest.mark.parametrize("n_series", [3, 12, 40])
def test_the_bounds_of_a_new_id_cover_one_more_series(n_series):
    rng = np.random.default_rng(0)
    outcomes = rng.poisson(rng.lognormal(3, size=2000))
    covered = []
    for _ in range(20):
        df = assortment(range(n_series), rng)
        run = fp.forecast(df, 1, future=pd.DataFrame({"unique_id": [-1]}), models=["historic_mean"])
        lo95, lo80, _, hi80, hi95 = run.forecast[NESTED].iloc[0]
        covered.append(
            [
                ((lo <= outcomes) & (outcomes <= hi)).mean()
                for lo, hi in [(lo80, hi80), (lo95, hi95)]
            ]
        )
    at_80, at_95 = np.mean(covered, axis=0)
    assert 0.75 < at_80 < 0.95
    assert at_95 > 0.92


def test_a_new_id_follows_earlier_launches():
    rng = np.random.default_rng(0)
    times = pd.date_range("2024-01-01", periods=60)
    ramps = [series(times[20 + k :], np.arange(1.0, 41 - k), k) for k in range(25)]
    df = pd.concat([*ramps, assortment(range(100, 110), rng)])
    run = fp.forecast(df, 3, future=pd.DataFrame({"unique_id": [999]}), **QUICK)
    assert list(run.forecast["forecast"][-3:]) == [1, 2, 3]


def test_the_command_takes_an_extract_as_it_is(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    df = promoted(150).astype({"promo": int})
    df[(df["unique_id"] == "B") | (df["ds"] < "2024-03-01")].to_csv("sales.csv", index=False)
    (tmp_path / "new.csv").write_text("unique_id\nAB\n")
    flags = "--horizon 2 --out run --gaps zero --aggregate W --retire-after 4 --models naive"
    flags += " --known-future promo --future-fill Promo=0 --future new.csv"
    assert main(["forecast", "sales.csv", *flags.split()]) == 0
    assert list(pd.read_csv("run/forecast.csv")["unique_id"][::2]) == ["A", "AB", "B"]
    codes = set(pd.read_csv("run/notes.csv")["code"])
    assert {"aggregated", "incomplete_period", "retired", "future_filled", "no_history"} <= codes


@pytest.mark.parametrize("typo", ["2204-02-10", "1724-02-10"])
@pytest.mark.parametrize("aggregate", [None, "W"])
@pytest.mark.parametrize("gaps", ["error", "zero", "missing"])
def test_a_mistyped_year_is_refused_under_every_policy(typo, aggregate, gaps):
    times = days("2024-01-01", "2024-03-01")
    df = pd.concat([series(times), series(times.append(days(typo, typo)), name="B")])
    with pytest.raises(fp.DataError, match=f"gap|has a row on {typo}") as caught:
        laid_out(df, gaps=gaps, aggregate=aggregate)
    assert caught.value.series == ("B",)


@pytest.mark.parametrize(
    ("n_series", "options", "message"),
    [
        (1, {"horizon": 100_001}, "at most 1e\\+05|at most 100000"),
        (200, {"horizon": 100_000, "level": list(range(50, 99))}, "the limit is"),
        (3, {"horizon": 100_000, "level": list(np.linspace(1, 99, 2000))}, "the limit is"),
        (1, {"horizon": 100_000}, "year 9999"),
    ],
)
def test_a_result_past_the_limits_is_refused_before_any_work(n_series, options, message):
    df = pd.concat(series(days("2024-01-01", "2024-03-01", "MS"), name=k) for k in range(n_series))
    stages = []
    with pytest.raises(fp.OptionError, match=message):
        fp.forecast(df, progress=lambda stage, _: stages.append(stage), **options)
    assert stages == []


def test_an_update_carries_a_new_id_until_it_has_rows():
    df = assortment("AC", np.random.default_rng(0))
    future = pd.DataFrame({"unique_id": ["B"]})
    run = fp.forecast(df[df["ds"] < "2024-02-20"], 1, **QUICK)
    run = run.update(df[df["ds"] == "2024-02-19"], future=future)
    assert run.update(df[df["ds"] == "2024-02-19"], future=future) is run
    run = run.update(df, refit=True)
    assert list(run.forecast["unique_id"]) == ["A", "B", "C"]
    assert run.forecast["ds"].nunique() == 1
    run = run.update(series(days("2024-02-29", "2024-02-29"), 7, "B"))
    assert (run.forecast["forecast"][1], "no_history" in set(run.notes["code"])) == (7, False)


def test_an_update_completes_a_period_and_revives_a_series():
    df = transactions()
    df = df[(df["unique_id"] != "C") | ~df["ds"].between("2024-01-20", "2024-03-05")]
    options = {"aggregate": "W", "gaps": "zero", "retire_after": 2, "models": ["naive"]}
    run = fp.forecast(df[df["ds"] < "2024-02-29"], 2, **options)
    assert "retired" in set(run.notes["code"])
    run, fresh = run.update(df[df["ds"] >= "2024-02-29"]), fp.forecast(df, 2, **options)
    columns = ["unique_id", "ds", "forecast"]
    pd.testing.assert_frame_equal(run.forecast[columns], fresh.forecast[columns])


def test_a_new_id_may_have_several_columns():
    df = assortment([1, 2], np.random.default_rng(0)).assign(store="north")
    future = pd.DataFrame({"store": ["south"], "unique_id": ["N"]})
    run = fp.forecast(df, 1, id_col=["store", "unique_id"], future=future, **QUICK)
    rows = run.forecast[["store", "unique_id"]].to_numpy().tolist()
    assert rows == [["north", "1"], ["north", "2"], ["south", "N"]]

"""Appending actuals to a run."""

import pickle
from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
import pytest

import forepanel as fp
from forepanel.cli.app import run as command

START = date(2024, 1, 1)
QUICK = {"models": ["theta", "naive", "pooled_smoothing"]}
TABLES = ("forecast", "totals", "weights", "notes", "leaderboard")


def day(n):
    return START + timedelta(n)


def daily(values):
    n_series, length = values.shape
    days = pl.date_range(START, day(length - 1), eager=True)
    ids = np.repeat([f"s{i:04}" for i in range(n_series)], length)
    return pl.DataFrame({"sku": ids, "day": pl.concat([days] * n_series), "y": values.ravel()})


def days(df, first, end):
    return df.filter(pl.col("day").is_between(day(first), day(end), closed="left"))


@pytest.fixture(scope="module")
def sales():
    return daily(100 + np.random.default_rng(0).normal(size=(12, 120)).cumsum(axis=1))


@pytest.fixture(scope="module")
def run(sales):
    return fp.forecast(days(sales, 0, 100), 5, total_steps=3, **QUICK)


def assert_same(a, b):
    for table in TABLES:
        assert getattr(a, table).equals(getattr(b, table)), table
    assert a.scores("time").equals(b.scores("time"))


def test_models_advance_as_they_do_alone(sales):
    run = fp.forecast(days(sales, 0, 100), 5, models=["ets"]).update(days(sales, 100, 107))
    alone = fp.model("ets").fit(days(sales, 0, 100)).advance(days(sales, 100, 107)).predict(5)
    assert run.forecast["day"].equals(alone["day"])
    np.testing.assert_allclose(run.forecast["forecast"], alone["forecast"])
    refitted = fp.model("ets").fit(days(sales, 0, 107)).predict(5)
    assert not np.allclose(run.forecast["forecast"], refitted["forecast"], rtol=1e-9)


def test_the_forecasts_that_were_issued_are_scored(sales, run):
    issued = []
    for first in range(100, 112, 2):
        issued.append(run.forecast)
        run = run.update(days(sales, first, first + 2))
    rows = pl.concat(issued).join(days(sales, 100, 112), on=["sku", "day"])
    scores = run.scores().filter(source="issued").row(0, named=True)
    assert scores["n_cells"] == len(rows)
    assert scores["bias"] == pytest.approx(rows["forecast"].sum() / rows["y"].sum() - 1)
    held = rows["y"].is_between(rows["forecast-lo-80"], rows["forecast-hi-80"])
    assert scores["coverage_80"] == held.mean()
    assert run.scores("time").filter(source="issued")["day"].to_list() == list(
        map(day, range(100, 112))
    )
    assert run.summary["update"]["n_new_rows"] == 24
    assert "drift" not in run.notes["code"]


def test_an_update_is_safe_to_retry(sales, run):
    assert run.update(days(sales, 90, 100)) is run
    assert run.update(sales.clear()) is run
    assert run.update(days(sales, 90, 100), refit=True) is run
    once = run.update(days(sales, 100, 107))
    assert once.update(days(sales, 100, 107)) is once
    assert_same(run.update(days(sales, 0, 107).reverse()), once)
    assert_same(pickle.loads(pickle.dumps(run)).update(days(sales, 100, 107)), once)
    assert run.forecast["day"].min() == day(100)


def test_an_empty_cell_erases_nothing(sales, run):
    assert run.update(days(sales, 95, 100).with_columns(y=pl.lit(None, pl.Float64))) is run


def test_changed_rows_restate_their_series_alone(sales, run):
    change = days(sales, 98, 100).filter(sku="s0003").with_columns(y=pl.col("y") + 50)
    after = run.update(change)
    is_own = pl.col("sku") == "s0003"
    assert after.forecast.filter(~is_own).equals(run.forecast.filter(~is_own))
    assert (
        after.forecast.filter(is_own)["forecast"][0]
        > run.forecast.filter(is_own)["forecast"][0] + 20
    )
    note = after.notes.filter(code="restated").row(0)
    assert note[0] == "s0003"
    assert "2 rows, the first at 2024-04-08" in note[2]


def test_older_rows_may_arrive_late(sales):
    run = fp.forecast(days(sales, 30, 100), 5, **QUICK).update(days(sales, 0, 103))
    assert run.summary["n_rows"] == 12 * 103
    assert run.scores().filter(source="issued")["mase"].item() < 1


def test_series_come_and_go(sales, run):
    new = days(sales, 101, 104).filter(sku="s0001").with_columns(sku=pl.lit("s0001b"))
    after = run.update(pl.concat([days(sales, 100, 104).filter(pl.col("sku") != "s0000"), new]))
    starts = dict(after.forecast.group_by("sku", maintain_order=True).agg(pl.min("day")).rows())
    assert list(starts)[:4] == ["s0000", "s0001", "s0001b", "s0002"]
    assert (starts["s0000"], starts["s0001b"]) == (day(100), day(104))
    assert after.forecast.head(5).equals(run.forecast.head(5))
    assert {("s0000", "stale"), ("s0001b", "new_series")} <= set(after.notes["id", "code"].rows())
    assert np.isfinite(after.forecast.drop("sku", "day").to_numpy()).all()

    late = after.update(days(sales, 100, 104))
    assert late.forecast["day"].min() == day(104)
    assert "stale" not in late.notes["code"]


def test_a_sales_extract_is_filled_to_the_new_last_date():
    sold = daily(np.random.default_rng(1).poisson(0.3, (8, 70))).filter(pl.col("y") > 0)
    run = fp.forecast(days(sold, 0, 60), 3, gaps="zero", **QUICK)
    after = run.update(days(sold, 60, 70).filter(sku="s0002"))
    last = sold.filter(sku="s0002")["day"].max()
    assert set(after.forecast["day"]) == {last + timedelta(k) for k in (1, 2, 3)}


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda rows: days(rows, 102, 104), "gap: no value on 2024-04-10"),
        (lambda rows: pl.concat([rows, rows.head(1)]), "duplicate rows on 2024-04-10"),
        (lambda rows: rows.with_columns(day=pl.int_range(pl.len())), "same kind of time"),
        (lambda rows: rows.drop("y"), "no column 'y'"),
    ],
)
def test_bad_rows_are_refused(sales, run, spoil, message):
    with pytest.raises(fp.DataError, match=message):
        run.update(spoil(days(sales, 100, 104)))


def test_a_refit_is_a_fresh_run_that_keeps_the_scores(sales, run):
    moved = run.update(days(sales, 100, 102))
    refitted = moved.update(days(sales, 102, 104), refit=True)
    fresh = fp.forecast(days(sales, 0, 104), 5, total_steps=3, **QUICK)
    for table in ("forecast", "totals", "leaderboard"):
        assert getattr(refitted, table).equals(getattr(fresh, table))
    assert refitted.update(days(sales, 102, 104), refit=True) is refitted
    later = pickle.loads(pickle.dumps(refitted)).update(days(sales, 104, 110))
    assert later.scores().filter(source="issued")["n_cells"].item() == 12 * 5 * 3


def test_a_plan_is_remembered_and_can_be_revised():
    rng = np.random.default_rng(2)
    promo = rng.random((3, 330)) < 0.3
    df = daily(100 + 40 * promo + rng.normal(size=promo.shape)).with_columns(
        promo=promo.ravel() * 1
    )
    plan = days(df, 300, 310).drop("y")
    run = fp.forecast(days(df, 0, 300), 4, known_future=["promo"], future=plan, preset="fast")
    run = run.update(days(df, 300, 304).drop("promo"))
    np.testing.assert_allclose(run.forecast["forecast"], days(df, 304, 308)["y"], atol=8)
    assert "covariate_filled" not in run.notes["code"]

    with pytest.raises(fp.DataError, match="'promo' has no value for 2024-11-06"):
        run.update(days(df, 304, 308))
    always = days(df, 304, 308).select("day", promo=1).unique()
    revised = run.update(days(df, 300, 304), future=always)
    np.testing.assert_allclose(revised.forecast["forecast"], 140, atol=8)
    assert revised.update(days(df, 300, 304), future=always) is revised


@pytest.mark.parametrize("clock", ["integer", "zoned"])
def test_other_clocks_go_on(sales, clock):
    step = (pl.col("day") - START).dt.total_days()
    first = pl.lit(datetime(2024, 10, 22, 19)).dt.replace_time_zone("Europe/Berlin")
    df = sales.with_columns(
        n=step, day=step if clock == "integer" else first + pl.duration(hours=step)
    )
    part = {k: rows.drop("n") for (k,), rows in df.group_by(pl.col("n").clip(99) // 10)}
    run = fp.forecast(part[9], 4, models=["naive", "theta"]).update(part[10]).update(part[11])
    fresh = fp.forecast(df.drop("n"), 4, models=["naive"])
    assert run.forecast["day"].equals(fresh.forecast["day"])
    assert run.scores().filter(source="issued")["n_cells"].item() == 2 * 12 * 4


def test_a_break_is_noted_and_the_bounds_recover():
    values = 1000 + 10 * np.random.default_rng(3).normal(size=(200, 140))
    values[:, 100:] *= 0.2
    df = daily(values)
    run = fp.forecast(days(df, 0, 100), 3, preset="fast")
    for n in range(100, 140):
        run = run.update(days(df, n, n + 1))
        if n == 101:
            assert "too high" in run.notes.filter(code="drift")["message"][0]
            assert "too high" in run.report()
    assert "drift" not in run.notes["code"]
    assert run.scores("time").tail(10)["coverage_80"].mean() == pytest.approx(0.8, abs=0.1)


def test_daily_updates_score_every_step_of_every_forecast(sales):
    run = fp.forecast(days(sales, 0, 70), 28, models=["naive", "theta"])
    issued = []
    for n in range(70, 105):
        issued.append(run.forecast)
        run = pickle.loads(pickle.dumps(run.update(days(sales, n, n + 1))))
    cells = pl.concat(issued).join(days(sales, 70, 105), on=["sku", "day"])
    scores = run.scores().filter(source="issued").row(0, named=True)
    assert scores["n_cells"] == len(cells)
    assert scores["bias"] == pytest.approx(cells["forecast"].sum() / cells["y"].sum() - 1)
    is_covered = pl.col("y").is_between("forecast-lo-80", "forecast-hi-80")
    assert scores["coverage_80"] == pytest.approx(cells.select(is_covered.mean()).item())


def test_a_long_horizon_keeps_the_state_bounded():
    sales = daily(100 + np.random.default_rng(0).normal(size=(3, 220)).cumsum(axis=1))
    run = fp.forecast(days(sales, 0, 70), 120, models=["naive"])
    sizes = []
    for n in range(70, 220):
        run = run.update(days(sales, n, n + 1))
        sizes.append(len(pickle.dumps(run)))
    assert set(run.scores("step").filter(source="issued")["step"]) == set(range(1, 121))
    assert run.scores("step").filter(source="issued")["n_cells"][0] == 3 * 150
    assert sizes[-1] < 2 * sizes[30]


def test_a_retired_series_is_forecast_as_in_a_fresh_run(sales):
    rows = days(sales, 0, 110).filter((pl.col("sku") != "s0000") | (pl.col("day") < day(100)))
    after = fp.forecast(days(rows, 0, 100), 5, models=["naive"]).update(rows)
    fresh = fp.forecast(rows, 5, models=["naive"])
    assert after.forecast["sku", "day", "forecast"].equals(fresh.forecast["sku", "day", "forecast"])
    assert "wholly in the past" in after.notes.filter(id="s0000", code="stale")["message"].item()


@pytest.mark.parametrize(
    ("known", "new"),
    [
        ({"a": [1, 2, 9]}, {"a": [10]}),
        ({"a": [-20, -3, 5]}, {"a": [-10, 0]}),
        ({"a": [0.25, 1.5, 10.0]}, {"a": [2.125]}),
        ({"a": ["1", "10", "9"]}, {"a": ["2"]}),
        ({"a": ["x", "x", "y"], "b": [2, 10, 1]}, {"a": ["x"], "b": [3]}),
    ],
)
def test_new_ids_take_their_place_in_the_order(known, new):
    ids = pl.DataFrame(known), pl.DataFrame(new)
    steps = pl.DataFrame({"ds": range(6), "y": [1.0, 3, 2, 5, 4, 6]})
    old, later = (table.join(steps, how="cross") for table in ids)
    options = {"id_col": list(known), "models": ["naive"]}
    for run in (
        fp.forecast(old, 1, **options).update(later),
        fp.forecast(old, 1, future=ids[1], **options),
    ):
        assert run.forecast[list(known)].equals(pl.concat(ids).sort(list(known)))


def test_series_beyond_the_sample_and_their_groups_move_on():
    df = daily(50 + np.random.default_rng(4).normal(size=(4300, 16)))
    df = df.with_columns(store=pl.col("sku").str.slice(1, 2))
    old = df.filter(pl.col("sku") < "s4200")
    run = fp.forecast(days(old, 0, 14), 2, models=["naive", "theta"], group_cols=["store"])
    run = pickle.loads(pickle.dumps(run.update(days(df, 14, 16))))
    assert run.scores().filter(source="issued")["n_cells"].item() == 4200 * 2
    assert set(run.forecast["day"]) == {day(16), day(17)}
    assert run.totals["n_series"].to_list() == [100] * 43 * 2


def test_the_command_reuses_the_runs_formats_and_options(sales, tmp_path, capsys):
    def save(name, rows):
        rows.write_csv(tmp_path / name, separator=";", date_format="%d/%m/%Y")
        return str(tmp_path / name)

    out = tmp_path / "run"
    flags = [
        "--horizon",
        "3",
        "--models",
        "theta,naive",
        "--total-steps",
        "2",
        "--level",
        "50",
        "--date-format",
        "%d/%m/%Y",
    ]
    assert (
        command(["forecast", save("all.csv", days(sales, 0, 92)), *flags, "--out", str(out)]) == 0
    )
    week = save("week.csv", days(sales, 92, 99))
    assert command(["update", str(out), week]) == 0
    assert "84 new rows" in capsys.readouterr().out
    forecast = pl.read_csv(out / "forecast.csv", try_parse_dates=True)
    assert (forecast["day"].min(), forecast.columns[-1]) == (day(99), "forecast-hi-50")
    assert pl.read_csv(out / "totals.csv", try_parse_dates=True)["day"].min() == day(99)
    assert pl.read_csv(out / "scores.csv").filter(source="issued")["n_cells"].sum() == 36

    def state():
        return {path.name: (path.read_bytes(), path.stat().st_mtime_ns) for path in out.iterdir()}

    before = state()
    assert command(["update", str(out), week]) == 0
    assert "unchanged" in capsys.readouterr().out
    assert command(["update", str(out), save("gap.csv", days(sales, 105, 110))]) == 2
    assert command(["update", str(tmp_path), week]) == 2
    assert "holds no run.fpl" in capsys.readouterr().err
    assert state() == before


@pytest.fixture
def cycle(tmp_path, capsys):
    """Runs `forecast` on its first file and `update` on later ones, and gives what was printed."""
    out = tmp_path / "run"

    def step(content, *flags, status=0):
        path = tmp_path / "sales.csv"
        path.write_text(content if isinstance(content, str) else content.write_csv())
        first = ["forecast", "--horizon", "2", "--models", "naive", "--out", str(out)]
        code = command([*(["update", str(out)] if out.exists() else first), str(path), *flags])
        printed = " ".join("".join(capsys.readouterr()).split())
        assert code == status, printed
        return printed

    def start(run):
        out.mkdir()
        run.save(out / "run.fpl")

    step.start = start
    step.run = lambda: fp.load(out / "run.fpl")
    step.first_steps = lambda: [row[:3] for row in step.run().forecast.gather_every(2).rows()]
    return step


def lines(header, row, n_days=92):
    return "\n".join([header, *(row.format(day(n)) for n in range(n_days))])


@pytest.mark.parametrize(
    ("first", "later", "value"),
    [
        ("a;{:%d/%m/%Y};12,5", "a;02/04/2024;1.234", 1234),
        ("a;{:%d/%m/%Y};12,5", "a;02/04/24;1,234", 1.234),
        ("a;{:%m/%d/%Y};12.5", "a;04/02/2024;1.234", 1.234),
        ("a;{:%m/%d/%Y};1,012.5", "a;04/02/2024;1,234", 1234),
        ("a;{:%d/%m/%Y};12,5", "a;2024-04-02;1.25", 1.25),
    ],
)
def test_what_the_first_file_settled_reads_an_ambiguous_one(cycle, first, later, value):
    cycle(lines("sku;day;sales", first))
    cycle(f"SKU;Day;SALES\n{later}")
    assert cycle.first_steps() == [("a", day(93), value)]


def test_a_later_file_may_settle_a_habit(cycle):
    cycle(lines("sku,day,sales", "a,{},5"))
    assert "reads two ways" in cycle("sku,day,sales\na,02/04/2024,6", status=2)
    cycle("sku,day,sales\na,31/03/2024,5\na,02/04/2024,6")
    assert "like earlier ones" in cycle("sku,day,sales\na,03/04/2024,7")
    assert cycle.first_steps() == [("a", day(94), 7)]


@pytest.mark.parametrize(
    "later",
    [
        "Day,North Store,South Store\n02/04/2024,0,1",
        "unique_id,remark,02/04/2024\nNorth Store,x,0\nSouth Store,y,1",
        "Unique_ID,Day,Y\nNorth Store,02/04/2024,0\nSouth Store,02/04/2024,1",
    ],
)
def test_one_date_may_come_in_any_layout(cycle, later):
    cycle(lines("day,North Store,South Store", "{0:%d/%m/%Y},1{0:%d},2{0:%d}"))
    cycle(later)
    assert cycle.first_steps() == [("North Store", day(93), 0), ("South Store", day(93), 1)]


def test_further_columns_and_even_rows_may_be_absent(cycle, tmp_path):
    flags = ["--known-future", "promo", "--future-fill", "promo=0", "--group-cols", "region"]
    cycle(lines("sku,region,day,sales,promo", "a,N,{0},5,False\nb,N,{0},6,True"), *flags)
    assert "unchanged" in cycle("sku,day,sales\n")
    assert "no rows" in cycle("Export failed,try again\n", status=2)
    cycle("sku,day,sales\na,2024-04-02,7\nb,2024-04-02,8")
    cycle("sku,REGION,day,sales,Promo\nc,S,2024-04-02,9,TRUE")
    assert cycle.run().totals["region", "forecast"].unique().sort("region").rows() == [
        ("N", 15),
        ("S", 9),
    ]
    (tmp_path / "plan.csv").write_text("day,promo\n2024-04-03,1")
    assert "0 new rows" in cycle("sku,day,sales\n", "--future", str(tmp_path / "plan.csv"))
    assert "fitted again" in cycle("sku,day,sales\n", "--refit")


def test_the_command_updates_a_run_from_pandas(cycle):
    pd = pytest.importorskip("pandas")
    hours = pd.date_range("2024-10-25", "2024-10-26 23:00", freq="h", tz="Europe/Berlin")
    df = pd.DataFrame({"sku": 7, "at": hours, "y": 5.0, "open": True})
    cycle.start(fp.forecast(df, 2, models=["naive"], group_cols=["open"]))
    cycle("sku,at,y,open\n007,2024-10-26T22:00:00Z,6,TRUE")
    cycle("sku,at,y\n7,2024-10-27 01:00,7")
    assert "skip or repeat" in cycle("sku,at,y\n7,2024-10-27 02:00,8", status=2)
    cycle("sku,at,y,open\n7,2024-10-27 02:00+02:00,8,1\nnew,2024-10-27 02:00+02:00,9,0")
    start = hours[-1] + timedelta(hours=4)
    rows = pl.DataFrame(cycle.run().forecast).gather_every(2)
    assert rows["sku", "forecast"].rows() == [("7", 8), ("new", 9)]
    assert [time.timestamp() for time in rows["at"]] == [start.timestamp()] * 2


def test_an_update_reuses_the_policies_of_a_forecast_frame(cycle, sales):
    frame = fp.ForecastFrame.from_frame(days(sales, 0, 20), gaps="zero", duplicates="sum")
    cycle.start(fp.forecast(frame, 2, models=["naive"]))
    cycle("sku,day,y\ns0000,2024-01-25,1\ns0000,2024-01-25,2")
    assert cycle.first_steps()[:2] == [("s0000", day(25), 3), ("s0001", day(25), 0)]


@pytest.mark.parametrize("backend", ["polars", "pandas"])
def test_groups_keep_their_types(sales, backend):
    number = pl.col("sku").str.slice(1).cast(pl.Int32)
    df = sales.with_columns(store=number % 2, is_big=number > 5, size=number % 2 / 2)
    old, new = (
        part.to_pandas() if backend == "pandas" else part
        for part in (days(df, 0, 20), days(df, 20, 22))
    )
    run = fp.forecast(old, 2, models=["naive"], group_cols=["store", "is_big", "size"])
    totals = pl.DataFrame(pickle.loads(pickle.dumps(run)).update(new).totals)
    assert totals["store", "is_big", "size"].dtypes == [pl.Int32, pl.Boolean, pl.Float64]
    assert set(totals["is_big"].drop_nulls()) == {True, False}
    assert "is_big" in run.report()


@pytest.mark.parametrize("is_named", [False, True])
@pytest.mark.parametrize(("name", "part"), [("sku", "id"), ("day", "time"), ("y", "target")])
def test_a_column_with_a_part_is_no_group(cycle, sales, name, part, is_named):
    message = f"names '{name}', which is the {part} column"
    named = {f"{part}_col": name} if is_named else {}
    with pytest.raises(fp.DataError, match=message):
        fp.forecast(sales, 2, group_cols=[name], **named)
    flags = [f"--{part}-col", name] if is_named else []
    assert message in cycle(days(sales, 0, 9), "--group-cols", name, *flags, status=2)


def test_an_aggregated_forecast_frame_keeps_its_history(sales):
    def weekly(first, end):
        return fp.ForecastFrame.from_frame(days(sales, first, end), aggregate="W")

    run = fp.forecast(weekly(0, 98), 2, models=["naive"])
    assert run.update(weekly(98, 112)).summary["n_rows"] == 12 * 16
    with pytest.raises(fp.DataError, match="weekly"):
        run.update(days(sales, 98, 112))


def test_another_spelling_of_an_id_is_not_guessed(cycle):
    cycle(lines("store,sku,day,sales", "North,a,{0},5\nNorth,b,{0},6"), "--id-col", "store,sku")
    later = "store,sku,day,sales\nNORTH,a,2024-04-02,7\nNORTH,B,2024-04-02,8"
    assert "--alike-ids merge" in cycle(later, status=2)
    assert "other spellings of 'North'" in cycle(later, "--alike-ids", "merge")
    assert cycle.run().forecast["forecast"].to_list() == [7, 7, 8, 8]
    assert "new series" not in cycle("store,sku,day,sales\nnorth,a,2024-04-03,7")
    assert "1 new series" in cycle(
        "store,sku,day,sales\nNorth,A,2024-04-04,1", "--alike-ids", "keep"
    )
    assert "the run's time is 'day'" in cycle("store,sku,at,sales\nNorth,a,2024-04-04,7", status=2)


def test_both_spellings_in_one_update_are_not_guessed(cycle):
    cycle(lines("store,day,sales", "North,{0},5\nSouth,{0},6"))
    later = "store,day,sales\nNorth,2024-04-02,7\nNORTH,2024-04-03,8"
    assert "'NORTH' in column 'store'" in cycle(later, status=2)
    assert "1 new series" in cycle(later.replace("04-03", "04-02"))


def test_files_may_end_within_a_period(cycle, sales):
    cycle(days(sales, 0, 100), "--aggregate", "W")
    assert "0 new complete periods" in cycle(days(sales, 100, 102))
    assert "12 new complete periods" in cycle(days(sales, 102, 107))
    week = days(sales, 98, 105).filter(sku="s0000")["y"].sum()
    assert cycle.first_steps()[0] == ("s0000", day(105), pytest.approx(week))


def test_a_new_kind_of_id_gets_a_future_without_ids():
    df = daily(np.arange(60.0).reshape(2, 30)).with_columns(promo=0)
    old = df.with_columns(sku=pl.col("sku").str.slice(1).cast(pl.Int64))
    run = fp.forecast(old, 1, id_col="sku", known_future=["promo"], models=["naive"])
    new = df.filter(sku="s0000").with_columns(sku=pl.lit("new"))
    after = run.update(new, future=pl.DataFrame({"day": [day(30)], "promo": [1]}))
    assert set(after.forecast["sku"]) == {"0", "1", "new"}


@pytest.mark.parametrize(
    "first",
    [
        "sku,2024-01,2024-02,2024-03\nA,1,2,3\nB,4,5,6",
        "month,A,B\n2024-01,1,4\n2024-02,2,5\n2024-03,3,6",
    ],
)
def test_a_long_file_updates_a_wide_one_under_its_own_names(cycle, first):
    cycle(first)
    printed = cycle("month,sku,sales\n2024-04,A,7\n2024-04,B,8")
    assert "is read as the run's" in printed
    assert [(sku, y) for sku, _, y in cycle.first_steps()] == [("A", 7), ("B", 8)]
    assert "1 new row" in cycle("month,sku,units\n2024-05,B,9")
    cycle("month,sales\n2024-06,9", status=2)

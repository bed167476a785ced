"""The main job in parts: through the disk, on a Dask cluster, and on Spark."""

import gc
import os
import shutil
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import forepanel as fp
from forepanel import _core
from forepanel._files import large
from forepanel._frames import as_frame, to_long_table
from forepanel.cli.app import run as command

N_SERIES, LENGTH, KNOWN = 11_000, 14, 11
START = date(2024, 1, 1)
OPTIONS = {
    "horizon": 2,
    "models": ["naive", "pooled_smoothing"],
    "season_length": 1,
    "total_steps": 2,
    "group_cols": ["store"],
    "gaps": "zero",
}
TABLES = ("forecast", "totals", "weights", "notes", "leaderboard")


@pytest.fixture(scope="module")
def sales():
    """A ragged extract in no order. The last hundred series begin in the new rows."""
    rng = np.random.default_rng(0)
    sku, day = np.divmod(np.arange(N_SERIES * LENGTH), LENGTH)
    y = rng.poisson(rng.uniform(0.5, 30, N_SERIES)[sku])
    df = pl.DataFrame({"sku": sku, "store": sku % 7, "day": day, "y": y.astype(float)})
    first = pl.when(pl.col("sku") >= N_SERIES - 100).then(KNOWN).otherwise(pl.col("sku") % 3)
    return (
        df.filter(pl.col("y") > 0, pl.col("day") >= first)
        .with_columns(day=pl.lit(START) + pl.duration(days="day"), store=pl.format("s{}", "store"))
        .sample(fraction=1, shuffle=True, seed=0)
    )


@pytest.fixture(scope="module")
def old(sales):
    return sales.filter(pl.col("day") < START + timedelta(KNOWN))


@pytest.fixture(scope="module")
def new(sales):
    return sales.filter(pl.col("day") >= START + timedelta(KNOWN - 1))


@pytest.fixture(scope="module")
def whole(old):
    return fp.forecast(old, **OPTIONS)


@pytest.fixture(scope="module")
def updated(whole, new):
    return whole.update(new)


def as_polars(frame):
    if isinstance(frame, pl.LazyFrame):
        return frame.collect()
    if hasattr(frame, "toArrow"):
        return pl.from_arrow(frame.toArrow())
    return pl.from_pandas(frame.compute())


def assert_same_table(found, expected):
    found = as_polars(found).cast(expected.schema)
    assert_frame_equal(found, expected, check_row_order=False, check_exact=True)


def assert_same(run, expected, tables=TABLES):
    for name in tables:
        assert_same_table(getattr(run, name), getattr(expected, name))
    assert_same_table(run.scores("time"), expected.scores("time"))
    assert run.summary | {"n_parts": 1} == expected.summary


def streamed(df):
    return fp.Streamed(df.lazy())


@pytest.fixture(scope="module")
def on_disk(old):
    return fp.forecast(streamed(old), **OPTIONS)


def test_parts_give_the_numbers_of_the_whole(on_disk, whole):
    assert on_disk.summary["n_parts"] > 2
    assert len(on_disk.sample.weights) == whole.summary["n_sampled"] + 1
    assert_same(on_disk, whole)
    assert_same_table(on_disk.scores("series"), whole.scores("series"))
    assert "10,9" in on_disk.report()


def test_parts_are_saved_updated_and_refitted(on_disk, whole, updated, new, tmp_path):
    on_disk.save(tmp_path)
    loaded = fp.load(tmp_path)
    assert_same(loaded, whole, ["forecast"])
    moved = loaded.update(new)
    assert_same(moved, updated)
    assert moved.update(new) is moved
    moved.save(tmp_path)
    assert len(list(tmp_path.iterdir())) == moved.summary["n_parts"]
    assert_same(fp.load(tmp_path).update(new, refit=True), updated.update(new, refit=True))

    next(tmp_path.glob("part-*")).unlink()
    with pytest.raises(fp.FileError, match="cannot read"):
        fp.load(tmp_path).update(new)


def test_a_refit_counts_the_new_outcomes_once(on_disk, whole, new):
    assert_same(on_disk.update(new, refit=True), whole.update(new, refit=True), ["forecast"])


def test_threads_read_the_tables_of_one_run_at_once(on_disk, whole):
    names = ["forecast", "totals"] * 20
    with ThreadPoolExecutor(4) as pool:
        sizes = pool.map(lambda name: len(getattr(on_disk, name).collect()), names)
    assert list(sizes) == [len(getattr(whole, name)) for name in names]
    assert len(on_disk.forecast.head(3).collect()) == 3


def test_progress_moves_through_the_parts(old):
    seen = []
    fp.forecast(streamed(old), progress=lambda _, share: seen.append(share), **OPTIONS)
    assert seen == sorted(seen)
    assert 0 < seen[-2] < seen[-1] == 1


def test_few_long_series_are_split_too():
    batch = pl.DataFrame({"id": np.repeat(range(100), 1000), "t": range(100_000), "y": 1.0})
    table = to_long_table(as_frame(batch), "id", "t", "y")
    one, survey = (_core.Survey(table.rows, {"horizon": 2}) for _ in range(2))
    for _ in range(999):  # A million rows of each series.
        survey.add(one)
    assert one.routing.n_parts == 0
    assert survey.routing.n_parts == 50
    assert (survey.routing.parts_of(table.rows.ids) == 0).sum() == 21


def test_another_type_of_id_is_refused(on_disk, new):
    with pytest.raises(fp.DataError, match="ids are Int64, which cannot hold some of the further"):
        on_disk.update(new.with_columns(sku=pl.format("x{}", "sku")))


def test_a_shared_network_and_a_plan_serve_every_part(old):
    df = old.filter(pl.col("sku") < 4400).with_columns(promo=(pl.col("y") > 20).cast(pl.Int8))
    days = [START + timedelta(KNOWN + k) for k in range(2)]
    plan = pl.DataFrame({"day": days, "promo": [0, 1]})
    options = OPTIONS | {"models": [], "preset": "fast", "known_future": ["promo"]}
    expected = fp.forecast(df, future=plan, **options)
    assert "linear_panel" in expected.summary["weights"]
    assert_same(fp.forecast(streamed(df), future=plan, **options), expected)


def test_a_small_panel_and_new_ids(old):
    df = old.filter(pl.col("sku") < 4200)
    future = pl.DataFrame({"sku": range(90_000, 90_040)})
    for rows in (df, df.filter(pl.col("sku") < 5)):
        expected = fp.forecast(rows, future=future, save_backtests=True, **OPTIONS)
        run = fp.forecast(streamed(rows), future=future, save_backtests=True, **OPTIONS)
        assert_same(run, expected, [*TABLES, "backtests"])


def test_a_bad_series_is_named(old, on_disk):
    sample = set(on_disk.sample.weights["sku"])
    bad = [sku for sku in range(40) if sku not in sample]
    repeats = old.filter(pl.col("sku").is_in(bad))
    with pytest.raises(fp.DataError, match=r"series \d+ has duplicate rows") as caught:
        fp.forecast(streamed(pl.concat([old, repeats])), **OPTIONS)
    assert sorted(caught.value.series) == bad


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda df: df, {"aggregate": "W"}, "needs the whole panel"),
        (lambda df: df.with_columns(pl.col("day").cast(pl.String)), {}, "convert it to dates"),
        (lambda df: df.clear(), {}, "no rows"),
    ],
)
def test_what_parts_cannot_do_is_refused(old, change, options, message):
    with pytest.raises(fp.ForepanelError, match=message):
        fp.forecast(streamed(change(old)), id_col="sku", **OPTIONS, **options)


def test_the_command_streams_a_long_parquet_file(old, new, updated, tmp_path, monkeypatch):
    monkeypatch.setattr(large, "MOST_ROWS_IN_MEMORY", 1000)
    old.sort("sku", "day").write_parquet(tmp_path / "old.parquet")
    new.write_csv(tmp_path / "new.csv")
    flags = "--horizon 2 --models naive,pooled_smoothing --season-length 1 --total-steps 2"
    flags += f" --group-cols store --gaps zero --id-col sku --out {tmp_path / 'run'}"
    assert command(["forecast", str(tmp_path / "old.parquet"), *flags.split()]) == 0
    before = set((tmp_path / "run").glob("part-*.fpl"))
    assert command(["update", str(tmp_path / "run"), str(tmp_path / "new.csv")]) == 0
    after = set((tmp_path / "run").glob("part-*.fpl"))
    assert len(before) == len(after - before) == len(after) > 1
    for name in ("forecast", "totals"):
        schema = getattr(updated, name).schema
        written = pl.scan_csv(tmp_path / "run" / f"{name}.csv", schema=schema)
        assert_same_table(written, getattr(updated, name))


@pytest.fixture(scope="module")
def cluster():
    distributed = pytest.importorskip("distributed")
    with (
        pytest.MonkeyPatch.context() as patch,
        pytest.importorskip("dask").config.set({"distributed.worker.memory.pause": False}),
    ):
        patch.setenv("PYTHONPATH", os.pathsep.join(sys.path))
        with distributed.Client(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as client:
            yield client


def on_dask(df, n_partitions):
    import dask.dataframe as dd

    return dd.from_pandas(df.to_pandas(), npartitions=n_partitions)


def test_dask_gives_the_same_for_any_partitioning(cluster, old, new, whole, updated, tmp_path):
    run = fp.forecast(on_dask(old, 5), **OPTIONS)
    assert type(run.forecast) is type(run.leaderboard) is type(on_dask(old, 1))
    assert_same(run, whole)
    run.save(tmp_path)
    moved = fp.load(tmp_path).update(on_dask(new.sort("sku"), 2))
    assert_same(moved, updated, ["forecast", "totals"])


def test_a_killed_dask_worker_loses_nothing(cluster, old, whole):
    def kill_a_worker():
        os.kill(min(cluster.run(os.getpid).values()), signal.SIGKILL)

    killed = []

    def progress(stage, _):
        if stage == "Combining" and not killed:  # The workers hold the scattered rows by now.
            killed.append(kill_a_worker())

    run = fp.forecast(
        on_dask(old.sort("sku", "day"), 3), id_col="sku", progress=progress, **OPTIONS
    )
    cluster.wait_for_workers(2)
    kill_a_worker()  # And now the results.
    assert killed
    assert_same(run, whole, ["forecast", "leaderboard"])


@pytest.fixture(scope="module")
def spark():
    sql = pytest.importorskip("pyspark.sql")
    if not (shutil.which("java") or os.environ.get("JAVA_HOME")):
        pytest.skip("Spark needs Java")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        patch.setenv("PYTHONPATH", os.pathsep.join(sys.path))
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        builder = sql.SparkSession.builder.master("local[2]").config("spark.ui.enabled", "false")
        session = builder.config("spark.driver.host", "127.0.0.1").getOrCreate()
        yield session
        session.stop()


def test_spark_gives_the_same_and_names_a_bad_series(spark, old, new, whole, updated):
    def on_spark(df, n_partitions):
        table = df.to_arrow(compat_level=pl.CompatLevel.oldest())
        return spark.createDataFrame(table).repartition(n_partitions)

    data = on_spark(old, 3)
    run = fp.forecast(data, **OPTIONS)
    assert type(run.forecast) is type(run.leaderboard) is type(data)
    assert_same(run, whole)
    assert_same(run.update(on_spark(new, 2)), updated, ["forecast"])

    sku = min(set(range(40)) - set(run.sample.weights["sku"]))
    spoilt = new.with_columns(y=pl.when(sku=sku).then(np.inf).otherwise("y"))
    with pytest.raises(fp.DataError, match=f"series {sku} has inf"):
        run.update(on_spark(spoilt, 1))


def test_a_dask_table_outlives_its_run(cluster, old):
    rows = on_dask(old.filter(pl.col("sku") < 4300), 1)
    forecast = fp.forecast(rows, **OPTIONS).forecast[["forecast"]]
    gc.collect()
    assert len(forecast.compute()) == 2 * 4300

import pandas as pd
import pytest
from benchmarks import _job
from benchmarks.harness import BenchmarkError, data, peers, report, runner


@pytest.fixture
def small_m3(tmp_path, monkeypatch):
    """Five lines of slope 1 to 5, in place of M3 Monthly."""
    rows = [(f"N{slope}", t, slope * t) for slope in range(1, 6) for t in range(1, 61)]
    frame = pd.DataFrame(rows, columns=["unique_id", "ds", "y"])
    frame.to_csv(tmp_path / "m3_monthly.csv.gz", index=False)
    monkeypatch.setenv("FOREPANEL_DATA", str(tmp_path))


@pytest.mark.usefixtures("small_m3")
def test_hold_out_takes_each_end_and_tuning_windows_precede_it():
    split, tuning = data.hold_out("m3_monthly"), data.hold_out("m3_monthly", 2, skip=1)
    assert (split.train["ds"].max(), split.test["ds"].min(), split.share) == (42, 43, 1)
    assert (tuning.train["ds"].max(), tuning.test["ds"].max(), tuning.share) == (24, 42, 0.4)


@pytest.mark.usefixtures("small_m3")
def test_accuracy_joins_by_key_and_refuses_a_partial_forecast():
    split = data.hold_out("m3_monthly")
    forecast = split.test.assign(point=split.test["y"] * 3)[::-1]
    assert split.accuracy(forecast, "point") == pytest.approx({"MASE": 103 / 12, "sMAPE": 100})
    with pytest.raises(BenchmarkError, match="1 of 90"):
        split.accuracy(forecast[1:], "point")


@pytest.mark.usefixtures("small_m3")
def test_a_benchmark_runs_in_its_own_process():
    (result,) = runner.run(runner.load("baselines"), ["m3_monthly", "naive"], peers=False)
    assert result.measured.scores["MASE"] == pytest.approx(9.5 / 12)
    assert "| m3_monthly | naive | forepanel | " in report.markdown([result])


@pytest.mark.usefixtures("small_m3")
def test_bounds_are_scored_as_in_m4():
    split = data.hold_out("m3_monthly")
    step, slope = split.test["ds"] - 42, split.test["y"] / split.test["ds"]
    # The bounds are four slopes apart, and fall one short at the last step.
    high = split.test["y"] + slope * (2 - 3 * (step == 18))
    bounds = {"forecast-lo-80": high, "forecast-lo-95": high - 4 * slope}
    forecast = split.test.assign(**bounds, **{"forecast-hi-80": high, "forecast-hi-95": high})
    forecast = forecast.assign(**{"forecast": 2 * split.test["y"], "forecast-median": high})
    scores = _job.scores([split], [forecast])
    assert scores["MSIS"] == pytest.approx((4 + 40 / 18) / 12)
    assert scores["95%"] == pytest.approx(17 / 18)
    assert (scores["95% first"], scores["95% last"], scores["80%"]) == (1, 0, 0)
    assert scores["MASE"] == pytest.approx(35 / 18 / 12)
    assert scores["total / actual"] == 2


@pytest.mark.usefixtures("small_m3")
def test_keywords_reach_the_contestant_and_the_table():
    changes = {"series": 2, "models": "naive"}
    (result,) = runner.run(runner.load("main_job"), ["m3_monthly"], peers=False, changes=changes)
    assert "| m3_monthly | 2 | naive | forepanel (scaled from 40.0%) |" in report.markdown([result])


def test_the_table_shows_ratios_settings_and_subsamples():
    ours = runner.Measurement(0.002, 0.004, 50e6, 1, {"MASE": 0.8612}, "a 1")
    theirs = runner.Measurement(3, 3, 200e6, 0.25, {"MASE": 0.9}, "b 2")
    text = report.markdown(
        [runner.Result({"n": 9}, "a", {}, ours), runner.Result({"n": 9}, "b", {"j": 2}, theirs)]
    )
    assert text.splitlines()[2:4] == [
        "| 9 | a | 2.00 ms | 4.00 ms | 50 MB | 0.861 |  |  |",
        "| 9 | b (j=2, scaled from 25.0%) | 3.00 s | 3.00 s | 200 MB | 0.900 | 1,500x | 750x |",
    ]


def test_a_folder_that_is_no_environment_is_left_alone(tmp_path, monkeypatch):
    (tmp_path / "statsforecast").mkdir()
    monkeypatch.setenv("FOREPANEL_PEERS", str(tmp_path))
    with pytest.raises(BenchmarkError, match="not a virtual environment"):
        peers.python_of("statsforecast")
    assert (tmp_path / "statsforecast").is_dir()


@pytest.mark.parametrize("name", runner.names())
def test_every_benchmark_has_a_summary_and_known_peers(name):
    benchmark = runner.load(name)
    assert benchmark.summary
    assert benchmark.contestants[0].name not in peers.REQUIREMENTS
    assert {entrant.peer for entrant in benchmark.contestants} <= {None, *peers.REQUIREMENTS}

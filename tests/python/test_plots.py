"""The plots draw the right numbers, and users' ids as plain text."""

import dataclasses
import io
import subprocess
import sys
from pathlib import Path

import matplotlib as mpl
import numpy as np
import polars as pl
import pytest
from matplotlib import pyplot

import forepanel as fp
from forepanel import plots

mpl.use("agg")
AWKWARD = r"$\nocommand{ costs 5$"


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def rendered(figure):
    figure.savefig(io.BytesIO(), format="png", dpi=30)
    return figure.axes[0]


def report_of(n_series):
    y = np.random.default_rng(0).normal(size=(n_series, 20, 3))
    y[1, :5] = np.nan
    report = fp.evaluate_calibration(fp.SplitConformal(alpha=0.2).fit(np.zeros_like(y), y))
    return dataclasses.replace(report, series_ids=[f"{AWKWARD}{i}" for i in range(n_series)])


@pytest.mark.parametrize("n_series", [5, 500])
def test_coverage_plots(n_series):
    report = report_of(n_series)
    ax = rendered(plots.plot_coverage_by_series(report))
    drawn = ax.collections[1].get_offsets()[:, 0] if n_series == 5 else ax.lines[0].get_xdata()
    np.testing.assert_array_equal(drawn, np.sort(report.coverage_by_series))
    ax = rendered(plots.plot_coverage_by_horizon(report))
    np.testing.assert_array_equal(ax.lines[0].get_ydata(), report.coverage_by_horizon)
    for step, steps in [(None, slice(None)), (2, slice(1, 2))]:
        ax = rendered(plots.plot_rolling_coverage(report, 6, step=step))
        runs = [(slice(None), slice(at, at + 6), steps) for at in range(15)]
        shares = [
            fp.diagnostics.marginal_coverage(report.intervals[r], report.truths[r]) for r in runs
        ]
        np.testing.assert_allclose(ax.lines[0].get_ydata(), shares)
    with pytest.raises(fp.OptionError, match="`window`"):
        plots.plot_rolling_coverage(report, 21)


def test_occupancy_of_a_matrix_and_of_windows(ragged_df):
    matrix, index = fp.panel.long_to_panel(
        ragged_df["y"], AWKWARD + ragged_df["unique_id"], ragged_df["ds"]
    )
    ax = rendered(plots.plot_occupancy(matrix, index))
    np.testing.assert_array_equal(ax.images[0].get_array(), ~np.isnan(matrix))
    assert ax.get_yticklabels()[2].get_text() == AWKWARD + "s2"
    assert ax.get_xticklabels()[-1].get_text() == "2024-06-30"
    figure, own = pyplot.subplots()
    assert plots.plot_occupancy(report_of(5000).truths, ax=own) is figure
    assert own.images[0].get_array().shape == (1000, 20)


def test_a_run_draws_the_largest_or_the_chosen_series(ragged_df):
    df = ragged_df.assign(unique_id=AWKWARD + ragged_df["unique_id"])
    run = fp.forecast(pl.from_pandas(df), 7, models=["seasonal_naive"])
    figure = run.plot(max_series=2, history=20)
    assert [ax.get_title("left") for ax in figure.axes] == [AWKWARD + "s5", AWKWARD + "s4"]
    past, future = rendered(figure).lines
    np.testing.assert_array_equal(past.get_ydata(), df["y"][-20:])
    np.testing.assert_array_equal(future.get_ydata(), run.forecast["forecast"][-7:])
    assert len(run.plot(AWKWARD + "s0").axes) == 1
    with pytest.raises(fp.OptionError, match="no series 'nowhere'"):
        run.plot(["nowhere"])


def test_a_run_is_drawn_on_its_own_clock():
    times = pl.datetime_range(
        pl.datetime(2024, 6, 1), pl.datetime(2024, 6, 4), "1h", time_zone="Asia/Tokyo", eager=True
    )
    run = fp.forecast(pl.DataFrame({"ds": times, "y": np.arange(73.0)}), 1, models=["naive"])
    assert rendered(run.plot()).lines[1].get_xdata() == [np.datetime64("2024-06-04T01")]


def test_matplotlib_waits_for_its_first_use():
    code = "import sys, forepanel; sys.exit('matplotlib' in sys.modules)"
    root = str(Path(fp.__file__).parents[1])
    assert subprocess.run([sys.executable, "-c", code], cwd=root, check=False).returncode == 0

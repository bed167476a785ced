"""The report: its size, its safety, and its verdict on planted cases."""

import base64
import hashlib
import re
from dataclasses import replace
from html import unescape
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import polars as pl
import pytest

import forepanel as fp
from forepanel import _excerpts
from forepanel.cli import main
from forepanel.report import charts, render, verdict
from forepanel.report.axes import time_axis, value_axis
from forepanel.report.facts import Facts, NoteKind

MODELS = ["theta", "naive"]
HOSTILE = ["<script>alert(1)</script>", "=1+1", "'; drop", "$x$ {{7*7}}", "مرحبا", "東京"]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = set(), [], ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.attributes += attrs

    def handle_data(self, data):
        self.text += data


def panel(ids=range(8), length=60, seed=0):
    ids = list(ids)
    sizes = np.repeat(np.arange(1, len(ids) + 1), length)
    y = sizes * np.random.default_rng(seed).normal(100, 5, len(sizes))
    times = np.tile(np.arange(length), len(ids))
    return pl.DataFrame({"unique_id": np.repeat(ids, length), "ds": times, "y": y})


@pytest.fixture(scope="module")
def run():
    return fp.forecast(panel(), 4, models=MODELS)


@pytest.fixture
def facts(run):
    return Facts.of(run, (), str)


def planted(facts, **scores):
    sound = {"n_cells": 5000, "bias": 0.0, "coverage_80": 0.8, "coverage_95": 0.95}
    return replace(facts, overall={"backtest": facts.overall["backtest"] | sound | scores})


def with_board(facts, *rows):
    board = [
        facts.board[0] | {"rank": k + 1, "model": name, "score": score, "se": 0.01, "verdict": word}
        for k, (name, score, word) in enumerate(rows)
    ]
    return replace(planted(facts), board=board)


def test_the_same_run_gives_the_same_bytes(run, tmp_path):
    run.report(tmp_path / "report.html")
    run.save(tmp_path / "run.fpl")
    again = fp.forecast(panel().reverse().to_pandas(), 4, models=MODELS, threads=1)
    for other in (fp.load(tmp_path / "run.fpl"), again):
        assert other.report().encode() == (tmp_path / "report.html").read_bytes()
    assert unescape(re.search('srcdoc="(.*)"', run._repr_html_(), re.S)[1]) == run.report()


def test_users_text_stays_text_and_nothing_is_fetched():
    target, group = '</title><img src="x">', "<iframe>"
    df = panel(HOSTILE).with_columns(pl.col("unique_id").alias(group)).rename({"y": target})
    run = fp.forecast(df, 4, id_col="unique_id", group_cols=[group], total_steps=2, models=MODELS)
    html = render(run, [("<u>", "<a href='x'>\u202e\0")])
    page = Page(html)
    for text in (*HOSTILE, target, group, "<u>", "<a href='x'>"):
        assert text in page.text
    assert not page.tags & {"script", "img", "iframe", "a", "u", "link", "object", "image", "use"}
    assert not [n for n, _ in page.attributes if n in ("src", "href", "style") or n[:2] == "on"]
    assert not re.search("url\\(|@import|https?:|[\u202e\0]", html)

    style = re.search("<style>(.*)</style>", html, re.S)[1]
    digest = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    assert f"default-src 'none'; style-src 'sha256-{digest}';" in html


def many_long_ids():
    df = panel([f"{i:'>1000}" for i in range(2000)], 6)
    df = df.with_columns(store="unique_id")
    options = {"group_cols": ["store"], "total_steps": 2, "level": np.linspace(50, 99, 50).tolist()}
    return fp.forecast(df, 3, id_col="unique_id", models=MODELS, **options)


def long_horizon():
    return fp.forecast(panel(range(2), 40_000), 10_000, models=["naive"], cutoffs=[29_999])


@pytest.mark.parametrize("make", [many_long_ids, long_horizon])
def test_the_size_is_bounded(make):
    assert len(make().report().encode()) < 150_000


@pytest.mark.parametrize(
    "y", [[3.0], [0.0] * 40, [7.0] * 40, [1e-200, 3e-200] * 20, [-1e99, 1e99] * 20]
)
@pytest.mark.parametrize("horizon", [1, 3])
@pytest.mark.filterwarnings("error")
def test_odd_series_draw_finite_charts(y, horizon):
    html = fp.forecast(pl.DataFrame({"ds": range(len(y)), "y": y}), horizon).report()
    assert "line ahead" in html
    assert not re.search(r"\b(nan|inf|None)\b", html)


def test_thinning_keeps_a_spike():
    x, y = np.arange(100_000), np.zeros(100_000)
    y[54_321] = 1
    chart = charts.Chart(time_axis(x), value_axis(y))
    chart.line("past", x, y)
    path = chart.shapes[0][1]
    assert "54.32,100" in path
    assert (path.count("M"), path.count(",") < 700) == (1, True)


def test_the_largest_and_the_worst_series_are_drawn():
    df = panel([f"s{i:02}" for i in range(30)])
    has_jumped = (pl.col("unique_id") == "s03") & (pl.col("ds") > 50)
    run = fp.forecast(df.with_columns(pl.col("y") * (1 + has_jumped)), 4, models=MODELS)
    drawn = re.findall("<figcaption><b><bdi>(.*?)<", run.report())
    assert drawn[:7] == ["s29", "s28", "s27", "s26", "s25", "s24", "s03"]
    (excerpt,) = _excerpts.excerpts(run, [3], 10)
    assert excerpt.past["time"].tolist() == list(range(50, 60))
    expected = run.forecast.filter(unique_id="s03")["forecast"]
    assert excerpt.future["forecast"].tolist() == expected.to_list()


def test_times_are_on_the_users_clock():
    hours = pd.date_range("2024-06-01", periods=48, freq="h", tz="Asia/Tokyo")
    run = fp.forecast(pd.DataFrame({"ds": hours, "y": np.arange(48.0)}), 2, models=["naive"])
    assert _excerpts.excerpts(run, [0], 5)[0].future["time"][0] == np.datetime64("2024-06-03")


def test_noise_around_a_level_gets_a_good_verdict(run):
    found = verdict.judge(Facts.of(run, (), str))
    assert "beat a simple rule, its ranges held and it ran neither high nor low" in found.headline
    error = float(found.findings[0].figure.removesuffix("%"))
    cells = run.backtests
    missed = (cells["y"] - cells["combination-median"]).abs().mean()
    assert error == pytest.approx(100 * missed / cells["y"].mean(), abs=0.1)


@pytest.mark.parametrize(
    ("scores", "headline"),
    [
        ({"coverage_80": 0.7}, "with care: its ranges were too narrow."),
        ({"coverage_95": 0.92}, "with care: its ranges were too narrow."),
        ({"coverage_80": 0.72, "n_cells": 60}, "its ranges held"),
        ({"bias": 0.12}, "with care: it ran 12% too high."),
        ({"bias": -0.03}, "its ranges held and it ran 3.0% too low."),
        ({"n_cells": 10}, "Too little could be tested"),
    ],
)
def test_the_headline_names_a_planted_fault(facts, scores, headline):
    assert headline in verdict.judge(planted(facts, **scores)).headline


def test_the_verdict_admits_when_the_blend_is_not_first(facts):
    beaten = verdict.judge(with_board(facts, ("naive", 1, "best"), ("combination", 1.25, "worse")))
    assert "a simple rule did better" in beaten.headline
    assert "naive had 20% smaller errors in the tests. That is more than luck" in beaten.cautions[0]
    rows = ("combination", 1, "best"), ("naive", 1.1, "within_noise")
    assert "perhaps by luck" in verdict.judge(with_board(facts, *rows)).headline


def test_pooled_scores_weigh_each_cell_alike(facts):
    each, pooled = facts.by_time.each["backtest"], facts.by_time.pooled["backtest"]
    assert 4 <= len(pooled["time"]) < len(each["time"])
    assert pooled["n_cells"].sum() == each["n_cells"].sum()
    assert np.average(pooled["coverage_80"], weights=pooled["n_cells"]) == pytest.approx(
        facts.overall["backtest"]["coverage_80"]
    )


def test_a_collapse_is_dated():
    df = panel(range(40)).with_columns(
        y=pl.col("y") * pl.when(pl.col("ds") >= 50).then(0.1).otherwise(1),
        ds=pl.date(2024, 1, 1) + pl.duration(days="ds"),
    )
    assert "From 20 Feb 2024 to " in fp.forecast(df, 4, models=MODELS).report()


def test_short_histories_are_called_untested():
    assert "could not be tested" in fp.forecast(panel([0], 1), 3).report()
    assert "The later steps are untested" in fp.forecast(panel([0], 8), 6).report()


def test_issued_forecasts_and_drift_come_first(run, facts, monkeypatch):
    tested, times = facts.overall["backtest"], facts.by_time.pooled["backtest"]
    later = {"issued": times | {"time": times["time"] + 100}}
    drifted = replace(
        facts,
        overall=facts.overall | {"issued": tested | {"mase": 2 * tested["mase"], "bias": -0.2}},
        by_time=replace(
            facts.by_time, each=facts.by_time.each | later, pooled=facts.by_time.pooled | later
        ),
        notes=[NoteKind("drift", 1, [("", "Demand has moved.")])],
    )
    monkeypatch.setattr(Facts, "of", lambda *_: drifted)
    html = run.report()
    top = html[: html.index('class="findings"')]
    for part in ("have drifted", "Demand has moved.", "100% larger than in the tests", "20% below"):
        assert part in top
    assert html.count('class="line level0 issued"') == html.count('level0 backtest"') - 2 == 2


def test_the_command_adds_its_notes_and_spares_a_foreign_report(tmp_path):
    panel(HOSTILE).write_csv(tmp_path / "sales.csv")
    line = f"forecast {tmp_path}/sales.csv --horizon 2 --models naive --out {tmp_path}/run".split()
    assert main(line) == main(line) == 0
    report = tmp_path / "run" / "report.html"
    assert "cells_escaped" in report.read_text("utf-8")
    report.write_text("<p>Mine</p>")
    assert main(line) == 2
    assert report.read_text() == "<p>Mine</p>"


def test_a_run_without_bounds_has_a_report():
    page = fp.forecast(panel(), 4, models=MODELS, level=[]).report()
    assert "No ranges were asked for." in page

"""What each section of the page shows. Every list has a limit, so the page has one too."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from forepanel import _core, _excerpts
from forepanel.report import charts, words
from forepanel.report.axes import value_axis
from forepanel.report.facts import MAX_MODELS, Facts, Row, at_level, by_source, rows_of
from forepanel.report.words import count, number, percent

if TYPE_CHECKING:
    from forepanel.run import Run

_FANS = 6
_MAX_TOTALS = 12
_MAX_LEVELS = 50
_MAX_CHOICES = 20
_LEAST_WEIGHT = 0.005

_STANDINGS = {
    "best": "Best",
    "tie": "Tied",
    "within_noise": "Could be luck",
    "cannot_tell": "Cannot tell",
    "worse_in_period": "Worse in this period",
    "worse": "Really worse",
    "unranked": "Not tested",
}


def scope(facts: Facts) -> list[str]:
    summary = facts.summary
    return [
        f"{summary['n_series']:,} series",
        summary["frequency"],
        f"data up to {summary['last_time']}",
        f"{count(summary['horizon'], 'step')} ahead",
    ]


def fans(run: Run, facts: Facts) -> dict[str, Any]:
    """The largest series, and the worst of the others: by issued forecasts, once there are some."""
    history = _excerpts.steps_shown(run)
    largest = _excerpts.largest(run, _FANS, history)
    sources = by_source(run._run.scores(_core.ScoresBy.series))
    source = "issued" if "issued" in sources else "backtest"
    scores, worst = sources.get(source), []
    if scores is not None:
        is_candidate = ~np.isin(scores["id"], largest) & (scores["mase"] > 0)
        rows = _excerpts.highest(np.where(is_candidate, scores["mase"], np.nan), _FANS)
        worst = scores["id"][rows].tolist()

    def caption(position: int) -> str:
        if scores is None or not (rows := np.flatnonzero(scores["id"] == position)).size:
            return "Not yet checked"
        row = {name: values[rows[0]] for name, values in scores.items()}
        parts = [f"Relative error {number(row['mase'], 2)}"] if math.isfinite(row["mase"]) else []
        parts += [f"bias {percent(row['bias'], signed=True)}"] if math.isfinite(row["bias"]) else []
        for level in facts.main_levels[:1]:
            parts.append(f"{level:g}% range held {percent(at_level(row, 'coverage_', level))}")
        return " · ".join(parts)

    chosen = largest + worst
    shown = [
        (words.name(excerpt.id), caption(position), charts.fan(excerpt, facts.main_levels))
        for position, excerpt in zip(chosen, _excerpts.excerpts(run, chosen, history), strict=True)
    ]
    return {
        "largest": shown[: len(largest)],
        "worst": shown[len(largest) :],
        "are_all": len(largest) == facts.summary["n_series"],
        "when": "since they were issued" if source == "issued" else "in the tests",
        "levels": [f"{level:g}%" for level in facts.main_levels],
    }


def totals(run: Run, facts: Facts) -> list[dict[str, Any]]:
    """The largest sums of groups and of series: over the lead time, or else the next step."""
    summary = facts.summary
    if not summary["total_steps"] and not summary["group_cols"]:
        return []
    table = run._run.totals()
    columns = {name: values for name, _, values, _ in table}
    steps = summary["total_steps"] or 1
    is_group, is_wanted = columns["id"] < 0, columns["steps"] == steps
    if is_group.any():
        is_wanted &= ~is_group | (columns["time"] == columns["time"][is_group].min())
    groups = [f"group:{name}" for name in summary["group_cols"]]
    period = "the next step" if steps == 1 else f"the next {steps:,} steps"

    def cells(row: Row) -> list[str]:
        ends = [
            [at_level(row, f"forecast-{e}-", x) for e in ("lo", "hi")] for x in facts.main_levels
        ]
        return [number(row["forecast"]), *(f"{number(lo)} to {number(hi)}" for lo, hi in ends)]

    tables = []
    for kind, keys, rows in (("groups", groups, is_group), ("series", ["id"], ~is_group)):
        sizes = np.where(rows & is_wanted, np.abs(columns["forecast"]), np.nan)
        # A lead time of one step repeats a group's first row.
        top = rows_of(table, _excerpts.highest(sizes, 2 * _MAX_TOTALS))
        found = {tuple(row[key] for key in keys): cells(row) for row in top}
        named = [(words.name(" · ".join(key)), row) for key, row in found.items()]
        if named:
            which = f"The {_MAX_TOTALS} largest" if len(named) > _MAX_TOTALS else "All"
            title = f"{which} {kind}, over {period}"
            label = " · ".join(summary["group_cols"]) if kind == "groups" else "Series"
            tables.append({"title": title, "label": words.name(label), "rows": named[:_MAX_TOTALS]})
    return tables


def record(facts: Facts) -> dict[str, Any] | None:
    """Coverage and bias, by step and over time."""
    if not facts.overall:
        return None
    levels = facts.main_levels
    is_dated = next(iter(facts.by_time.each.values()))["time"].dtype.kind == "M"
    clock = "Date of the actual value" if is_dated else "Steps from the end of the tested history"
    views = [(facts.by_step, "by step", "Steps ahead"), (facts.by_time, "over time", clock)]
    figures = [
        (f"Actuals inside the range, {how}", label, charts.coverage(scores, levels))
        for scores, how, label in (views if levels else [])
    ]
    figures += [
        (f"Forecast above or below the actuals, {how}", label, charts.bias(scores))
        for scores, how, label in views
    ]
    shares = [
        (f"{level:g}%", [percent(at_level(s, "coverage_", level)) for s in facts.overall.values()])
        for level in facts.levels[:_MAX_LEVELS]
    ]
    return {
        "figures": figures,
        "sources": list(facts.overall),
        "shares": shares if len(shares) > len(levels) else [],
    }


def board(facts: Facts) -> dict[str, Any] | None:
    """Gaps are shares of the best score. One far beyond the others runs off the chart."""
    ranked = facts.ranked[:MAX_MODELS]
    if not ranked:
        return None
    is_relative = 0 < ranked[0]["score"] < math.inf
    unit = ranked[0]["score"] if is_relative else 1
    gaps = np.array([row["behind"] for row in ranked]) / unit
    reaches = 2 * np.nan_to_num([row["se"] for row in ranked]) / unit
    ends = np.sort(np.append(0, (gaps + reaches)[np.isfinite(gaps)]))
    limit = ends[ends <= max(4 * ends[(len(ends) + 1) // 2 - 1], 0.5)].max()
    axis = value_axis(
        [max(np.nanmin(np.append(gaps - reaches, 0)), -limit / 2), limit], as_percent=is_relative
    )
    is_scaled = ranked[0]["scaled_status"] == "scored"
    rows = []
    for row, gap, reach in zip(ranked, gaps, reaches, strict=True):
        size = percent(gap, signed=True) if is_relative else number(gap)
        rows.append(
            {
                "model": words.name(row["model"]),
                "rank": row["rank"],
                "is_own": row is facts.own,
                "tone": row["verdict"],
                "standing": _STANDINGS[row["verdict"]],
                "gap": "" if row["verdict"] == "best" else size,
                "places": axis.place(np.nan_to_num([gap - reach, gap, gap + reach])).tolist(),
                "is_off": gap > axis.high,
                "figures": [number(row[name]) for name in ("score", "se", "mase", "mae", "rmse")],
            }
        )
    return {
        "rows": rows,
        "axis": axis,
        "zero": float(axis.place(0)),
        "is_scaled": is_scaled,
        "tones": {row["verdict"] for row in ranked},
        "is_of_period": any("this period" in row["detail"] for row in ranked),
        "untested": [words.name(r["model"]) for r in facts.board[len(facts.ranked) :][:MAX_MODELS]],
    }


def method(facts: Facts) -> dict[str, Any]:
    """What was chosen, and the models' mean weights."""
    summary = facts.summary
    weights = sorted(summary["weights"].items(), key=lambda item: -item[1])[:MAX_MODELS]
    seasons = [f"{season:,}" for season in summary["seasons"]]
    cycles = f", with a season of {' and of '.join(seasons)} steps" if seasons else ""
    choices = [
        f"The {summary['preset']} preset ran on {count(summary['n_rows'], 'value')}{cycles}."
    ]
    return {
        "weights": [
            (
                words.name(model),
                _described(model),
                percent(weight),
                round(100 * weight / weights[0][1], 1),
            )
            for model, weight in weights
            if weight >= _LEAST_WEIGHT
        ],
        "idle": [words.name(model) for model, weight in weights if weight < _LEAST_WEIGHT],
        "is_blend": len(weights) > 1,
        "choices": choices + [words.name(text, 400) for text in summary["choices"][:_MAX_CHOICES]],
    }


def _described(model: str) -> str:
    return words.MODELS.get("neural_panel" if model.startswith("neural") else model, "")

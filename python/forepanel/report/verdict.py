"""The verdict: what the scores of a run mean, in plain words."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from forepanel.report import words
from forepanel.report.facts import Facts, NoteKind, Row, at_level
from forepanel.report.words import count, number, percent

Tone = Literal["good", "plain", "warn"]

FEW_CELLS = 50
"""Fewer checked forecasts than this support no judgement."""

_FEW_WINDOWS = 3
_LEVEL_WITH = 0.02  # A difference in error, or a bias, that nobody would act on.
_CLEAR_BIAS = 0.05
_BASELINES = {"naive": "repeating the last value", "seasonal_naive": "repeating the last season"}
_SERIES_CAUTIONS = {
    "stale": "The data of {} stops early, so the forecast there starts early too.",
    "model_bounds": "The ranges of {} rest on the models' assumptions more than on past errors.",
}


@dataclass(frozen=True)
class Finding:
    """One question's answer. `clause` is its part in the headline, if it has one."""

    topic: str
    figure: str
    text: str
    tone: Tone = "plain"
    clause: str = ""


@dataclass(frozen=True)
class Verdict:
    headline: str
    basis: str
    findings: list[Finding]
    since_issue: str
    cautions: list[str]
    drift: NoteKind | None


def judge(facts: Facts) -> Verdict:
    """Sum up a run for a reader who is no statistician."""
    tested, drift = facts.overall.get("backtest"), facts.note("drift")
    if tested is None:
        headline = "This forecast could not be tested."
        basis = "The history is too short to try the method on. Treat the numbers as a rough guess."
        findings = []
    else:
        findings = [_error(facts, tested), _gain(facts), _ranges(facts, tested), _bias(tested)]
        headline = _headline(findings, tested)
        basis = (
            f"We went back to {count(facts.summary['n_windows'], 'earlier point')} in time, "
            f"forecast from there, and checked {count(tested['n_cells'], 'forecast')} against "
            "what really happened."
        )
    if drift:
        headline = "Recent forecasts have drifted from what the tests promised."
    return Verdict(headline, basis, findings, _since_issue(facts), _cautions(facts), drift)


def _headline(findings: list[Finding], tested: Row) -> str:
    if tested["n_cells"] < FEW_CELLS:
        return "Too little could be tested to say how good this forecast is."
    if faults := [f.clause for f in findings if f.tone == "warn"]:
        return f"Use this forecast with care: {words.joined(faults)}."
    return f"In tests on the past, {words.joined([f.clause for f in findings if f.clause])}."


def _error(facts: Facts, tested: Row) -> Finding:
    topic, own = "Typical error", facts.own
    if own is None or not math.isfinite(own["mae"]):
        return Finding(topic, words.NOTHING, "The error could not be measured.")
    text = f"A single forecast was off by {number(own['mae'])} on average"
    if not tested["volume"] > 0:
        return Finding(topic, number(own["mae"]), f"{text}.")
    text += f", where the average value was {number(tested['volume'])}."
    return Finding(topic, percent(own["mae"] / tested["volume"]), text)


def _gain(facts: Facts) -> Finding:
    """Against the better of the baselines."""
    topic, own = "Against a simple rule", facts.own
    rule = next((row for row in facts.ranked if row["model"] in _BASELINES), None)
    if own is None or rule is None:
        return Finding(topic, words.NOTHING, "No simple rule was tested beside it.")
    how = _BASELINES[rule["model"]]
    if rule is own:
        return Finding(topic, "The same", f"The forecast is itself a simple rule: {how}.")
    if rule["score"] > 0:
        change = own["score"] / rule["score"] - 1
    else:
        change = math.inf if own["score"] > 0 else 0
    if not abs(change) >= _LEVEL_WITH:
        clause = "the forecast was no better than a simple rule"
        return Finding(topic, "No gain", f"Its errors were like those of {how}.", clause=clause)
    size = percent(abs(change)) if math.isfinite(change) else "Far"
    if change > 0:
        text = f"Its errors were larger than those of {how}."
        return Finding(topic, f"{size} worse", text, "warn", "a simple rule did better")
    text = f"Its errors were {size} smaller than those of {how}."
    # The board tests the rule against the best model, which the forecast itself may trail.
    is_clear = own["rank"] == 1 or rule["score"] - own["score"] > 2 * rule["se"]
    if not (rule["verdict"].startswith("worse") and is_clear):
        clause = "the forecast was ahead of a simple rule, perhaps by luck"
        return Finding(topic, f"{size} better", f"{text} That could be luck.", clause=clause)
    return Finding(topic, f"{size} better", text, "good", "the forecast beat a simple rule")


def _ranges(facts: Facts, scores: Row) -> Finding:
    topic, n_cells = "Did the ranges hold?", scores["n_cells"]
    shares = {level / 100: at_level(scores, "coverage_", level) for level in facts.main_levels}
    if not shares:
        return Finding(topic, words.NOTHING, "No ranges were asked for.")
    parts = [f"the {100 * aim:g}% range held {percent(share)}" for aim, share in shares.items()]
    text = f"Of the actual values, {words.joined(parts)}."
    if n_cells < FEW_CELLS:
        return Finding(topic, "Too few to tell", text)

    def slack(aim: float, allowed: float) -> float:
        return max(allowed, 2 * math.sqrt(aim * (1 - aim) / n_cells))

    if any(s < aim - slack(aim, min(0.03, 0.4 * (1 - aim))) for aim, s in shares.items()):
        text += " Expect more surprises than they say."
        return Finding(topic, "Too narrow", text, "warn", "its ranges were too narrow")
    if any(s > aim + slack(aim, 0.05) for aim, s in shares.items()):
        return Finding(
            topic, "Yes, amply", f"{text} They err on the safe side.", "good", "its ranges held"
        )
    return Finding(topic, "Yes", text, "good", "its ranges held")


def _bias(scores: Row) -> Finding:
    topic, bias = "Too high or too low?", scores["bias"]
    if not math.isfinite(bias):
        return Finding(topic, words.NOTHING, "The actual values were all zero.")
    size, side = percent(abs(bias)), "high" if bias > 0 else "low"
    text = f"Added up, the forecasts were {size} {'above' if bias > 0 else 'below'} the actuals."
    if size == "0%":
        text = "Added up, the forecasts matched the actuals."
    if scores["n_cells"] < FEW_CELLS:
        return Finding(topic, "Too few to tell", text)
    if abs(bias) < _LEVEL_WITH:
        return Finding(topic, "Balanced", text, "good", "it ran neither high nor low")
    tone: Tone = "plain" if abs(bias) < _CLEAR_BIAS else "warn"
    return Finding(topic, f"{size} {side}", text, tone, f"it ran {size} too {side}")


def _since_issue(facts: Facts) -> str:
    issued, tested = facts.overall.get("issued"), facts.overall.get("backtest")
    if issued is None:
        return ""
    parts = [f"{count(issued['n_cells'], 'issued forecast')} can now be checked."]
    if (
        tested
        and tested["mase"] > 0
        and math.isfinite(change := issued["mase"] / tested["mase"] - 1)
    ):
        size = f"{percent(abs(change))} {'larger' if change > 0 else 'smaller'} than"
        parts.append(
            f"Errors were {size if abs(change) >= _LEVEL_WITH else 'as large as'} in the tests."
        )
    return " ".join([*parts, _ranges(facts, issued).text, _bias(issued).text])


def _cautions(facts: Facts) -> list[str]:
    summary, tested = facts.summary, facts.overall.get("backtest")
    cautions = [_not_first(facts), _bad_spell(facts)]
    if tested and tested["n_cells"] < FEW_CELLS:
        checked = count(tested["n_cells"], "forecast")
        cautions.append(f"Only {checked} could be checked, so each figure here is rough.")
    elif tested and summary["n_windows"] < _FEW_WINDOWS:
        cautions.append("The tests cover one short period, which may not have been typical.")
    if tested and (steps := int(facts.by_step.each["backtest"]["step"].max())) < summary["horizon"]:
        cautions.append(
            f"The tests reach {count(steps, 'step')} ahead, and the forecast "
            f"{summary['horizon']:,}. The later steps are untested."
        )
    if summary["n_sparse"]:
        cautions.append(
            f"{summary['n_sparse']:,} series {'is' if summary['n_sparse'] == 1 else 'are'} often "
            "zero. Single steps of such series are hard to hit, so plan on sums over several."
        )
    for code, caution in _SERIES_CAUTIONS.items():
        if kind := facts.note(code):
            cautions.append(caution.format(f"{kind.n_notes:,} series"))
    cautions.append("No range allows for an event unlike any in the history.")
    return list(filter(None, cautions))


def _bad_spell(facts: Facts) -> str:
    """The longest run of times at which the widest range held less than half of its promise."""
    scores = facts.by_time.each.get("backtest")
    if scores is None or not facts.levels:
        return ""
    level = facts.main_levels[-1]
    has_failed = at_level(scores, "coverage_", level) < level / 200
    spells = np.flatnonzero(np.diff(has_failed, prepend=False, append=False)).reshape(-1, 2)
    if not spells.size:
        return ""
    start, end = spells[np.diff(spells).argmax()]
    if scores["n_cells"][start:end].sum() < FEW_CELLS:
        return ""
    when = "At one point"
    if scores["time"].dtype.kind == "M":
        first, last = (words.moment(scores["time"][i]) for i in (start, end - 1))
        when = f"On {first}" if first == last else f"From {first} to {last}"
    return (
        f"{when}, most actual values fell outside even the {level:g}% range. "
        "That spell weighs on the figures above."
    )


def _not_first(facts: Facts) -> str:
    own = facts.own
    if own is None or own["rank"] == 1:
        return ""
    best = facts.ranked[0]
    lead = f"{percent(1 - best['score'] / own['score'])} smaller errors"
    standing = {
        "worse": "That is more than luck; consider forecasting with that model alone.",
        "worse_in_period": "That held across the series, though another period could differ.",
        "cannot_tell": "There is too little history to tell whether that is luck.",
    }.get(own["verdict"], "That could be luck, and a blend is usually the safer choice.")
    return f"The blend did not come first: {best['model']} had {lead} in the tests. {standing}"

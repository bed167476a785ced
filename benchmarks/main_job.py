"""The main job with its defaults: accuracy, coverage and time on the held-out horizon."""

from typing import Any

from benchmarks.harness import Trial, contestant, grid
from benchmarks.harness.data import hold_out, subsample

CASES = grid(data=["m4_hourly", "m3_monthly", "bart_od_monthly", "carparts_monthly"])


@contestant("forepanel")
def ours(data: str) -> Trial:
    import forepanel as fp

    split = hold_out(data)

    def run(train: Any = split.train) -> Any:
        return fp.forecast(train, split.horizon, season_length=split.season_length)

    def score(result: Any) -> dict[str, float | str]:
        rows = split.test.merge(result.forecast, on=["unique_id", "ds"])
        covered = {
            f"{level}% coverage": rows["y"]
            .between(rows[f"forecast-lo-{level}"], rows[f"forecast-hi-{level}"])
            .mean()
            for level in (80, 95)
        }
        return {
            "winner": ", ".join(result.summary["winners"]),
            "MASE": split.accuracy(result.forecast, "forecast-median")["MASE"],
            **covered,
            "total / actual": rows["forecast"].sum() / rows["y"].sum(),
        }

    return Trial(run=run, score=score, warm_up=lambda: run(subsample(split.train, 2)))

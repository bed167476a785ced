"""The core's breakdown of medians into components, as records or a frame."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from forepanel._labels import CoreTable, Labels


@dataclass(frozen=True)
class Breakdown:
    """A table whose last columns are the `terms` and then the quantiles at `levels`."""

    table: CoreTable
    terms: list[tuple[str, bool]]
    levels: list[float]
    labels: Labels
    is_utc: bool

    def to_frame(self) -> Any:
        """One row for each series and time, in the kind of frame that was fitted."""
        return self.labels.to_frame(self.table, is_utc=self.is_utc)

    def to_records(self, *, with_id: bool) -> dict[str, Any]:
        """Plain values only, so that the result is what its JSON parses to."""
        (_, _, owners, ids), (_, _, times, _), *rest = self.table
        names = [name for name, *_ in rest[: -len(self.terms) - len(self.levels)]]
        rows = zip(*(values.tolist() for _, _, values, _ in rest), strict=True)
        series: dict[str, list[dict[str, Any]]] = {name: [] for name in ids}
        for owner, stamp, row in zip(owners.tolist(), self._stamps(times), rows, strict=True):
            features: dict[str, dict[str, float]] = {"additive": {}, "multiplicative": {}}
            for (name, is_multiplicative), value in zip(
                self.terms, row[len(names) :], strict=False
            ):
                features["multiplicative" if is_multiplicative else "additive"][name] = value
            series[ids[owner]].append(
                {
                    **({"series_id": ids[owner]} if with_id else {}),
                    "timestamp": stamp,
                    **dict(zip(names, row, strict=False)),
                    "feature_contributions": features,
                    "quantiles": list(row[-len(self.levels) :]),
                }
            )
        return {"quantile_levels": self.levels, "series": series}

    def moments(self, times: Any) -> list[Any]:
        """The core's times as integers, dates or datetimes, in the user's zone."""
        import narwhals as nw

        frame = self.labels.to_frame(
            [("time", "time", times, [])], is_utc=self.is_utc, rename=False
        )
        return list(nw.from_native(frame, eager_only=True)["time"].to_list())

    def _stamps(self, times: Any) -> list[Any]:
        return [time if isinstance(time, int) else time.isoformat() for time in self.moments(times)]

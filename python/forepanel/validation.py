"""Comparing models on lanes that are known, new or young."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from forepanel import _core
from forepanel._labels import Labels
from forepanel._options import with_options
from forepanel.errors import DataError, OptionError
from forepanel.frame import ForecastFrame

if TYPE_CHECKING:
    import polars as pl

    from forepanel._option_types import GeneratedLanesOptions, LaneValidationOptions

BENCHMARK = "forepanel_lane_validation"
OPTIONS = [*_core.lane_validation_options(), *_core.panel_options()]


@with_options("LaneValidationOptions", OPTIONS)
def validate_lanes(
    data: Any,
    *,
    id_col: str | Sequence[str] | None = None,
    time_col: str | None = None,
    target_col: str | None = None,
    progress: Callable[[str, float], None] | None = None,
    **options: Unpack[LaneValidationOptions],
) -> dict[str, Any]:
    """Score models on the same rows of four splits: known, new and young lanes, and new origins.

    Parameters
    ----------
    data : DataFrame or ForecastFrame
        One row for each lane and time. Ids are ``origin:destination`` or ``origin->destination``.
    id_col : str or sequence of str, optional
        The column of lane ids, or those of the origin and the destination.
    time_col, target_col : str, optional
        Inferred where they are not named.
    progress : callable, optional
        Called with the name of each stage and the share of the job that is done.
    {options}

    Returns
    -------
    dict
        The report that ``forepanel validate`` writes as JSON, such as
        ``report["metrics"]["cold_lane"]["seasonal_naive"]["wape"]``. An undefined number is None.

    Raises
    ------
    DataError
        If an id is not a lane, a split has nothing to train on or to score, or a model leaves a
        test row without a forecast.
    """
    cpu_start = time.process_time()
    settings: dict[str, Any] = dict(options)
    of_panel = {
        o["name"]: settings.pop(o["name"]) for o in _core.panel_options() if o["name"] in settings
    }
    frame = _as_lanes(
        data, {"id_col": id_col, "time_col": time_col, "target_col": target_col}, of_panel
    )
    with frame._labels.errors():
        report = _core.validate_lanes(frame._panel, frame._notes, settings, progress)
    return {
        "benchmark": BENCHMARK,
        "created_at": datetime.now(UTC).isoformat(timespec="seconds"),
        "version": _core.__version__,
        "git_commit": _git_commit(),
        "invocation": None,
        **report,
        "dataset": {"source": None, "path": None, **report["dataset"]},
        "resource_usage": {
            "process_cpu_seconds": time.process_time() - cpu_start,
            "peak_rss_mb": _peak_rss_mb(),
        },
        "artifact_paths": {"json": None},
    }


@with_options("GeneratedLanesOptions", _core.generated_lanes_options())
def generate_lanes(**options: Unpack[GeneratedLanesOptions]) -> pl.DataFrame:
    """Make up daily counts for lanes that share origins and destinations.

    Parameters
    ----------
    {options}

    Returns
    -------
    polars.DataFrame
        The columns ``unique_id``, ``ds`` and ``y``.
    """
    frame: pl.DataFrame = Labels(time_type="Date").to_frame(_core.generate_lanes(options))
    return frame


def _as_lanes(data: Any, columns: Mapping[str, Any], options: Mapping[str, Any]) -> ForecastFrame:
    import narwhals as nw

    from forepanel._columns import infer_columns
    from forepanel._frames import as_frame

    if isinstance(data, ForecastFrame):
        if settled := [name for name, value in {**columns, **options}.items() if value is not None]:
            raise OptionError(f"a ForecastFrame has settled `{settled[0]}`; set it there")
        frame = data
    else:
        table = as_frame(data)
        found = infer_columns(table, **columns)
        if len(found.ids) > 2:
            raise DataError("a lane has an origin and a destination; give `id_col` two columns")
        lane = "->".join(found.ids) or None
        if lane and len(found.ids) == 2:
            table = table.with_columns(
                nw.concat_str(map(nw.col, found.ids), separator="->").alias(lane)
            )
        frame = ForecastFrame.from_frame(
            table.to_native(),
            series_id_col=lane,
            timestamp_col=found.time,
            target_col=found.target,
            **options,
        )
    if not frame.is_panel:
        raise DataError("no column holds ids such as origin:destination; name one with `id_col`")
    return frame


def _git_commit() -> str | None:
    """The commit of the source tree from which forepanel runs, if it runs from one."""
    import subprocess

    package = Path(__file__).resolve().parent
    if package.parent.name != "python" or not (package.parents[1] / ".git").exists():
        return None
    try:
        done = subprocess.run(
            ["git", "rev-parse", "HEAD"], cwd=package, capture_output=True, text=True, check=True
        )
    except (OSError, subprocess.CalledProcessError):
        return None
    return done.stdout.strip()


def _peak_rss_mb() -> float | None:
    if sys.platform == "win32":
        return None
    import resource

    bytes_per_unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * bytes_per_unit / 1e6

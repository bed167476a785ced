"""`forepanel validate`: the four lane splits, from a file or generated lanes to a JSON report."""

from __future__ import annotations

import json
import shlex
from pathlib import Path
from typing import Annotated, Any

from forepanel import _core, validation
from forepanel.cli import source
from forepanel.cli.flags import Context, described, given_options, respell, with_flags
from forepanel.cli.folder import OutputFolder
from forepanel.cli.terminal import count_of, progress_bar, show_facts, show_table
from forepanel.errors import OptionError

_OPTIONS = [option for option in validation.OPTIONS if option["name"] != "model_options"]
_GENERATOR = _core.generated_lanes_options()
_SIZES = [option for option in _GENERATOR if option["name"] != "seed"]

_MARK = f'{{\n  "benchmark": "{validation.BENCHMARK}"'.encode()
_METRICS_SHOWN = ("mae", "rmse", "mase", "smape", "bias", "coverage")
_NOTES_SHOWN = 3


@with_flags([*_SIZES, *_OPTIONS])
def command(
    context: Context,
    file: Annotated[Path | None, described("[FILE]", source.FILE_HELP)] = None,
    *,
    output: Annotated[
        Path, described("FILE", "The report; an earlier one is replaced. Default: splits.json.")
    ] = Path("splits.json"),
    id_col: source.IdCol = None,
    time_col: source.TimeCol = None,
    target_col: source.TargetCol = None,
    layout: source.Layout = None,
    sheet: source.Sheet = None,
    date_format: source.DateFormat = None,
    decimal: source.Decimal = None,
    encoding: source.Encoding = None,
    **flags: Any,
) -> None:
    """Compare models on known lanes, new lanes, new origins and lanes with little history.

    Ids are origin:destination or origin->destination, or two columns. In place of a file, --lanes
    and --days generate lanes.
    """
    from forepanel._files import read_table

    if (file is None) != bool(given_options(_SIZES, flags)):
        raise OptionError("give either a file, or `lanes` and `days` to generate lanes")
    if output.is_dir():
        raise OptionError(f"{output} is a folder; give `output` the name of a file")
    folder = OutputFolder(output.parent, {output.name: _MARK}, source=file, option="output")
    options = given_options(_OPTIONS, flags)
    facts = []
    notes: list[dict[str, Any]] = []
    with progress_bar() as progress:
        progress("reading", 0)
        if file is None:
            data = validation.generate_lanes(**given_options(_GENERATOR, flags))
        else:
            table = read_table(
                file,
                id_col=id_col,
                time_col=time_col,
                target_col=target_col,
                layout=layout,
                sheet=sheet,
                encoding=encoding,
                date_format=date_format,
                decimal=decimal,
            )
            found = table.columns
            data = table.frame.drop(found.unused)
            options |= {"id_col": found.id, "time_col": found.time, "target_col": found.target}
            facts = [source.columns_fact(found)]
            notes = [{"id": None, "code": code, "message": text} for code, text in table.notes]
        report = validation.validate_lanes(data, progress=progress, **options)

    argv = ["forepanel", *context.words]
    report["invocation"] = {"argv": argv, "command": shlex.join(argv)}
    report["dataset"] |= {"source": "real" if file else "generated", "path": file and str(file)}
    report["notes"] = [
        note | {"message": respell(note["message"], context.names)}
        for note in (*notes, *report["notes"])
    ]
    report["artifact_paths"]["json"] = str(output)
    with folder.writing() as staging:
        text = json.dumps(report, indent=2, allow_nan=False) + "\n"
        (staging / output.name).write_bytes(text.encode())
    _show(report, facts)


def _show(report: dict[str, Any], facts: list[tuple[str, str]]) -> None:
    data = report["dataset"]
    made_up = " (generated)" if data["source"] == "generated" else ""
    show_facts(
        [
            ("Data", f"{count_of(data['series'], 'lane')}, {data['rows']:,} rows{made_up}"),
            *facts,
            ("Frequency", f"{data['frequency']}, season {data['season_length']}"),
            ("Test", f"{count_of(data['folds'], 'fold')} of {count_of(data['horizon'], 'step')}"),
        ]
    )
    print()
    for split, metrics in report["metrics"].items():
        ranking = report["quality"]["rankings"][split]
        spread = report["quality"]["seed_spread"][split]
        show_facts([("Split", f"{split}, {count_of(metrics[ranking[0]]['n_rows'], 'test row')}")])
        show_table(
            {
                "model": ranking,
                "wape %": [_percent(metrics[name]["wape"]) for name in ranking],
                "seed sd": [_percent(spread[name]["wape"]["sd"]) for name in ranking],
                **{key: [metrics[name][key] for name in ranking] for key in _METRICS_SHOWN},
            }
        )
    notes = [
        ("" if note["id"] is None else f"{note['id']!r}: ") + note["message"]
        for note in report["notes"]
    ]
    if len(notes) > _NOTES_SHOWN:
        notes[_NOTES_SHOWN:] = [f"{len(notes) - _NOTES_SHOWN:,} more in the report"]
    show_facts([*(("Note", note) for note in notes), ("Wrote", report["artifact_paths"]["json"])])


def _percent(share: float | None) -> float | None:
    return None if share is None else 100 * share

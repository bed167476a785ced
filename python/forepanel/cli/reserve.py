"""`forepanel reserve`: from a loss file to reserves, or to a held-out board of the models."""

from __future__ import annotations

import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from forepanel import reserving
from forepanel._options import Option
from forepanel.cli import reserve_files, reserve_report, source
from forepanel.cli.flags import described, given_options, split_list, with_flags
from forepanel.cli.folder import OutputFolder, save_plot
from forepanel.cli.tables import Format, escaping_notes, in_any_format, in_format, write_tables
from forepanel.cli.terminal import progress_bar
from forepanel.errors import OptionError

if TYPE_CHECKING:
    from forepanel._files.losses import LossFile
    from forepanel.reserving.triangle import LagUnit, Measure

_MODELS = {name: reserving.describe_model(name) for name in reserving.list_models()}


def _model_options() -> list[Option]:
    """Each option of any model once, with the models that take it."""
    owners: dict[str, dict[str, Option]] = {}
    for model, traits in _MODELS.items():
        for option in traits["options"]:
            owners.setdefault(option["name"], {})[model] = option
    merged = []
    for versions in owners.values():
        option, *others = versions.values()
        option = option.copy()
        option["help"] += f" For {', '.join(versions)}."
        if any(other["default"] != option["default"] for other in others):
            option["default"] = None
        merged.append(option)
    return merged


_OPTIONS = _model_options()


def _column(description: str) -> Any:
    return described("NAME", description)


@with_flags(_OPTIONS)
def command(
    file: Annotated[
        Path,
        described(
            "FILE",
            "CSV, Excel or Parquet: a row for each origin and valuation, or a row for each "
            "origin with the ages across the top.",
        ),
    ],
    *,
    out: Annotated[Path, described("DIR", "Folder for the results; earlier ones are replaced.")],
    measure: Annotated[
        Literal["cumulative", "incremental"] | None,
        described("cumulative|incremental", "What the amounts are. Required; never guessed."),
    ] = None,
    model: Annotated[
        str,
        described(
            "NAME",
            f"One of {', '.join(_MODELS)}. Default: mack. With --compare a list, by default "
            "of all that the columns allow.",
            "--models",
        ),
    ] = "",
    compare: Annotated[
        bool, described("", "Score the models on the diagonal after --as-of.")
    ] = False,
    as_of: Annotated[
        str | None, described("DATE", "Use only what was known then, such as 1997 or 2024-06-30.")
    ] = None,
    percentiles: Annotated[
        str | None, described("A,B", "In percent, or none. Default: 5,25,50,75,90,95,99,99.5.")
    ] = None,
    plots: Annotated[bool, described("", "Also draw the cohort with the largest reserve.")] = False,
    origin_col: Annotated[str | None, _column("Column of accident or policy periods.")] = None,
    valuation_col: Annotated[str | None, _column("Column of valuation dates.")] = None,
    lag_col: Annotated[str | None, _column("Column of development ages.")] = None,
    value_col: Annotated[str | None, _column("Column of losses to develop.")] = None,
    premium_col: Annotated[str | None, _column("Column of each origin's premium.")] = None,
    segment_cols: Annotated[str, described("A,B", "Columns that tell triangles apart.")] = "",
    paid_col: Annotated[
        str | None, _column("Paid losses beside incurred ones; separates IBNR from unpaid.")
    ] = None,
    minus_col: Annotated[
        str | None, _column("Bulk reserves, to subtract from the incurred or reported losses.")
    ] = None,
    reported_col: Annotated[
        str | None, _column("Reported losses beside paid ones, for a model that fits both.")
    ] = None,
    lag_unit: Annotated[
        Literal["months", "quarters", "years"] | None,
        described("months|quarters|years", "Default: from the ages."),
    ] = None,
    format: Format = "csv",
    sheet: source.Sheet = None,
    date_format: source.DateFormat = None,
    decimal: source.Decimal = None,
    encoding: source.Encoding = None,
    **flags: Any,
) -> None:
    """Estimate loss reserves with their uncertainty, or compare models on held-out losses.

    A triangle that a model refuses gets a row with the reason, and the others go on.
    """
    from forepanel._files.losses import read_losses

    if measure is None:
        raise OptionError(
            "say whether the amounts are running totals, with `measure=cumulative`, or the "
            "movement in each period, with `measure=incremental`; the basis is never guessed"
        )
    names = split_list(model) or ([] if compare else ["mack"])
    if compare and (plots or paid_col or percentiles is not None):
        raise OptionError("`plots`, `paid_col` and `percentiles` do not go with `compare`")
    if len(names) > 1 and not compare:
        raise OptionError("give `model` one name, or add `compare` to score several")
    levels = _levels(percentiles)
    needs = [reserving.describe_model(name) for name in names]
    own = reserve_files.BOARD_FILES if compare else reserve_files.RESERVE_FILES
    marks = in_format(own, format)
    OutputFolder(out, marks | (reserve_files.PLOTS if plots else {}), source=file)
    options = given_options(_OPTIONS, flags)
    columns = {
        "origin_col": origin_col,
        "valuation_col": valuation_col,
        "lag_col": lag_col,
        "value_col": value_col,
        "premium_col": premium_col,
        "paid_col": paid_col,
        "minus_col": minus_col,
        "reported_col": reported_col,
    }
    # The report tells of skewed draws.
    quiet = warnings.catch_warnings(action="ignore", category=reserving.SkewWarning)
    with quiet, progress_bar() as progress:
        progress("reading", 0)
        losses = read_losses(
            file,
            columns,
            split_list(segment_cols),
            wants_premium=not needs or any(need["reads_premium"] for need in needs),
            sheet=sheet,
            encoding=encoding,
            date_format=date_format,
            decimal=decimal,
        )
        if reported_col is None and any(need["reads_reported"] for need in needs):
            raise OptionError(
                "this model fits paid and reported losses together; name the paid ones with "
                "`value_col` and the reported ones with `reported_col`"
            )
        triangle, fields = _triangle(losses, measure, lag_unit)
        common: dict[str, Any] = {"as_of": as_of, "progress": progress, **fields, **options}
        figures = {}
        if compare:
            panel = reserving.compare(triangle, names or None, **common)
            tables = reserve_files.board_tables(panel)
        else:
            book = reserving.fit_all(names[0], triangle, percentiles=levels, **common)
            tables = reserve_files.reserve_tables(book, file, "premium_field" in fields)
            figures = reserve_files.figures(book) if plots else {}
        written = marks | {name: reserve_files.PLOTS[name] for name in figures}
        earlier = in_any_format(own) | ({} if compare else reserve_files.PLOTS)
        with OutputFolder(out, written, source=file).writing(earlier) as staging:
            write_tables(tables, staging, format)
            for name, figure in figures.items():
                save_plot(figure, staging / name)

    facts = reserve_report.file_facts(losses, triangle, fields["loss_field"])
    facts += [("Note", text) for _, text in escaping_notes(tables.values(), format)]
    wrote = ("Wrote", f"{', '.join(written)} in {out}")
    if compare:
        if "premium_field" not in fields:
            facts.append(("Note", "most models need premium; name its column with --premium-col"))
        reserve_report.show_board(panel, tables, facts, wrote)
    else:
        reserve_report.show_reserves(book, facts, wrote)


def _levels(text: str | None) -> list[float]:
    if text is None:
        return list(reserving.PERCENTILES)
    try:
        return [] if text == "none" else [float(item) for item in split_list(text)]
    except ValueError:
        raise OptionError(f"`percentiles` must be numbers such as 75,99.5; got {text!r}") from None


def _triangle(
    losses: LossFile, measure: Measure, lag_unit: LagUnit | None
) -> tuple[reserving.Triangle, dict[str, str]]:
    """The triangle, and the fields that a fit is to read."""
    amounts = losses.amounts
    triangle = reserving.Triangle.from_long(
        losses.frame,
        origin=losses.origin,
        eval_date=losses.valuation,
        dev=losses.lag,
        fields=list(amounts.values()),
        segments=losses.segments,
        exposures=[amounts["premium_col"]] if "premium_col" in amounts else [],
        measure=measure,
        dev_lag_unit=lag_unit,
    )
    parts = {"loss": "value", "premium": "premium", "paid": "paid", "reported": "reported"}
    fields = {
        f"{field}_field": amounts[f"{part}_col"]
        for field, part in parts.items()
        if f"{part}_col" in amounts
    }
    if bulk := amounts.get("minus_col"):
        key = "reported_field" if "reported_field" in fields else "loss_field"
        gross, fields[key] = fields[key], f"{fields[key]} less {bulk}"
        triangle = triangle.with_difference(fields[key], gross, bulk)
    return triangle, fields

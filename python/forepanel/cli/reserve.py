"""`forepanel reserve`: from a loss file to reserves, or to a held-out board of the models."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from forepanel import _core, reserving
from forepanel._options import Option
from forepanel.cli import reserve_report, source
from forepanel.cli.flags import described, given_options, split_list, with_flags
from forepanel.cli.folder import PLOT_MARK, OutputFolder, save_plot
from forepanel.cli.tables import Format, escaping_notes, in_any_format, in_format, write_tables
from forepanel.cli.terminal import progress_bar
from forepanel.errors import DataError, OptionError

if TYPE_CHECKING:
    import polars as pl

    from forepanel._files.losses import LossFile
    from forepanel.reserving.triangle import LagUnit, Measure

_MODELS = _core.reserve_models()

_RESERVE_FILES = {
    "reserves.csv": b"origin,latest,ultimate,reserve,se,",
    "factors.csv": b"from_lag,to_lag,observed,",
    "percentiles.csv": b"origin,mean_reserve",
    "diagnostics.csv": b"name,value",
    "summary.csv": b"model,field,measure,valuation_date,",
}
_BOARD_FILES = {
    "leaderboard.csv": b"task,as_of,model,",
    "dropped.csv": b"missing_from",
    "absences.csv": b"axis,reason,scope,",
}
_PLOTS = dict.fromkeys(("development.png", "distribution.png"), PLOT_MARK)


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
        typer.Argument(
            metavar="FILE",
            help="CSV, Excel or Parquet: a row for each origin and valuation, or a row for each "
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
        typer.Option(
            "--model",
            "--models",
            metavar="NAME",
            show_default=False,
            help=f"One of {', '.join(_MODELS)}. Default: mack. With --compare a list, by default "
            "of all that the columns allow.",
        ),
    ] = "",
    compare: Annotated[
        bool, typer.Option("--compare", help="Score the models on the diagonal after --as-of.")
    ] = False,
    as_of: Annotated[
        str | None, described("DATE", "Use only what was known then, such as 1997 or 2024-06-30.")
    ] = None,
    percentiles: Annotated[
        str | None, described("A,B", "Of the reserve, or none. Default: 5,25,50,75,90,95,99,99.5.")
    ] = None,
    plots: Annotated[
        bool, typer.Option("--plots", help="Also draw the cohort with the largest reserve.")
    ] = False,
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
    own = _BOARD_FILES if compare else _RESERVE_FILES
    marks = in_format(own, format)
    OutputFolder(out, marks | (_PLOTS if plots else {}), source=file)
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
    with progress_bar() as progress:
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
            tables = _board_tables(panel)
        else:
            extra = [p for p in reserve_report.SKEW_LEVELS if levels and p not in levels]
            book = reserving.fit_all(names[0], triangle, percentiles=levels + extra, **common)
            tables = _reserve_tables(book, file, "premium_field" in fields)
            tables["percentiles.csv"] = book.percentiles.drop([f"p{p}" for p in extra])
            figures = _figures(book) if plots else {}
        written = marks | {name: _PLOTS[name] for name in figures}
        earlier = in_any_format(own) | ({} if compare else _PLOTS)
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
        reserve_report.show_board(panel, facts, wrote)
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


def _reserve_tables(
    book: reserving.ReserveBook, file: Path, has_premium: bool
) -> dict[str, pl.DataFrame]:
    import polars as pl

    if book.totals["n_fitted"] == 0:
        n = book.totals["n_cohorts"]
        which = "the triangle" if n == 1 else f"all {n:,} triangles; the first"
        reason = book.refusals["reason"][0]
        if "premium" in reason and not has_premium:
            reason += "; name its column with `premium_col`"
        raise DataError(f"{file}: {book.model} refuses {which}: {reason}")
    tables = (book.reserves, book.factors, book.percentiles, book.diagnostics)
    return dict(zip(_RESERVE_FILES, (*tables, pl.DataFrame([book.totals])), strict=True))


def _board_tables(panel: Any) -> dict[str, pl.DataFrame]:
    from forepanel import leaderboard

    return dict(zip(_BOARD_FILES, (leaderboard(panel), panel.dropped, panel.absences), strict=True))


def _figures(book: reserving.ReserveBook) -> dict[str, Any]:
    import matplotlib as mpl

    mpl.use("agg")
    totals = book.reserves.filter(origin="total")
    fit = book[totals.row(totals["reserve"].arg_max())[: len(book.segments)]]
    figures = {"development.png": fit.plot_development()}
    if fit.reserves["se"][-1] is not None:
        figures["distribution.png"] = fit.plot_distribution()
    return figures

"""The look that all plots share. It is set on each figure, and leaves Matplotlib's own alone."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, cast

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# Blue and vermilion stay apart under colour blindness (Okabe and Ito 2008).
MAIN = "#0072b2"
ALERT = "#d55e00"
INK = "#333333"
FAINT = "#e4e4e4"

MAX_NAMED = 40
"""The most series that an axis names one by one."""


def new_figure(width: float, height: float) -> Figure:
    """A figure that notebooks and ``pyplot.show`` display."""
    from matplotlib import pyplot

    return pyplot.figure(figsize=(width, height), layout="constrained")


def styled(ax: Axes | None, title: Any, x: str = "", y: str = "", height: float = 3.6) -> Axes:
    """`ax`, or the axes of a new figure, with a title, axis labels and a quiet frame."""
    if ax is None:
        ax = new_figure(8, height).add_subplot()
    ax.set_title(str(title), loc="left", fontsize=11, color=INK, parse_math=False)
    ax.set_xlabel(x, color=INK, parse_math=False)
    ax.set_ylabel(y, color=INK, parse_math=False)
    ax.spines[["top", "right"]].set_visible(False)
    ax.tick_params(colors=INK, labelsize=9)
    ax.grid(color=FAINT, linewidth=0.6)
    ax.set_axisbelow(True)
    return ax


def figure_of(ax: Axes) -> Figure:
    return cast("Figure", ax.get_figure(root=True))


def short(name: Any, limit: int = 32) -> str:
    """An id on one line, cut in the middle, since ids often differ only at their ends."""
    text = " ".join(str(name).split())
    return text if len(text) <= limit else f"{text[: limit // 2]}…{text[1 - limit // 2 :]}"


def rows_height(n_rows: int) -> float:
    """The height of a figure with a row for each series."""
    return max(2.6, 1.4 + 0.2 * n_rows) if n_rows <= MAX_NAMED else 4.2


def name_rows(ax: Axes, ids: Sequence[Any]) -> None:
    """Label rows 0, 1, ... from the top."""
    ax.set_yticks(range(len(ids)), [short(name) for name in ids], parse_math=False)
    ax.set_ylim(len(ids) - 0.5, -0.5)
    ax.grid(False, axis="y")


def legend(ax: Axes) -> None:
    """One row under the axes, where it hides nothing."""
    from matplotlib.transforms import ScaledTranslation

    anchor = ax.transAxes + ScaledTranslation(0, -0.5, figure_of(ax).dpi_scale_trans)
    ax.legend(
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        bbox_transform=anchor,
        ncols=5,
        frameon=False,
        fontsize=9,
    )


def date_axis(ax: Axes) -> None:
    """Short date labels on the horizontal axis."""
    from matplotlib import dates

    locator = dates.AutoDateLocator(minticks=3, maxticks=7)  # type: ignore[no-untyped-call]
    ax.xaxis.set_major_locator(locator)
    ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]

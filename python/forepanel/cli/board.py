"""A ranked board on the terminal, with its verdicts in words."""

from __future__ import annotations

from typing import TYPE_CHECKING

from forepanel.cli.terminal import count_of, show_facts, show_table

if TYPE_CHECKING:
    import polars as pl

_FURTHER_SCORES = ("scaled_crps", "crps")


def show_board(board: pl.DataFrame) -> None:
    """Print the main columns, then which differences are real."""
    is_scaled = board["scaled_status"][0] == "scored"
    errors = ["mase", "pooled_rmsse"] if is_scaled else ["mae", "rmse"]
    further = [name for name in _FURTHER_SCORES if name in board and board[name].count()][:1]
    further += [name for name in board.columns if name.startswith("coverage_")]
    names = ["rank", "model", "score", "behind", "se", "verdict", *errors, *further]
    shown = board.with_columns(board["verdict"].str.replace_all("_", " "))
    show_table({name: shown[name].to_list() for name in names})

    rule = (
        f"geometric mean of {errors[0]} (of the median) and {errors[1]} (of the mean) on "
        f"{count_of(board['n_cells'][0], 'shared cell')}; lower is better"
    )
    show_facts([("Score", rule), *(("Verdict", line) for line in verdicts(board))])


def verdicts(board: pl.DataFrame) -> list[str]:
    """A sentence for each ``verdict`` and ``detail`` of the models behind the first."""
    from forepanel._columns import listed

    best = repr(board["model"][0])
    lines = []
    reasons = board["detail"].set(board["verdict"] == "within_noise", None)
    for group in board.with_columns(reasons).partition_by("verdict", "detail", maintain_order=True):
        others, detail = listed(group["model"].to_list()), group["detail"][0] or ""
        sentences = {
            "worse": f"{best} really beats {others}: luck does not explain the gap (5% level).",
            "worse_in_period": f"{best} beats {others} across the series (5% level); {detail}.",
            "within_noise": f"The lead of {best} over {others} could be luck.",
            "tie": f"{best} ties with {others}.",
            "cannot_tell": f"Cannot tell whether {best} really beats {others}: {detail}.",
            "unranked": f"Cannot rank {others}: {detail}.",
        }
        if sentence := sentences.get(group["verdict"][0]):
            lines.append(sentence)
    return lines

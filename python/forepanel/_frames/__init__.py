"""Turns a pandas, Polars or PyArrow table into the rows that the core reads."""

from forepanel._frames.ids import for_all_series, to_groups, to_ids
from forepanel._frames.native import as_frame, complete_column, to_numbers
from forepanel._frames.table import LongTable, covariate_roles, to_long_table, to_long_table_like
from forepanel._frames.times import to_times

__all__ = [
    "LongTable",
    "as_frame",
    "complete_column",
    "covariate_roles",
    "for_all_series",
    "to_groups",
    "to_ids",
    "to_long_table",
    "to_long_table_like",
    "to_numbers",
    "to_times",
]

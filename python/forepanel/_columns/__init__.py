"""Which column holds the id, the time and the target.

Names decide first, then types and content. Where two readings are plausible the caller is asked.
"""

from forepanel._columns.content import is_flag, is_measurement, is_text
from forepanel._columns.ids import fewest_ids, find_ids
from forepanel._columns.names import (
    columns_by_name,
    has_column,
    is_id_name,
    is_target_name,
    is_time_name,
    is_usual_name,
    listed,
    match_column,
    match_ids,
    named_columns,
    those_present,
    wanted_ids,
)
from forepanel._columns.parts import Columns, find_time, infer_columns

__all__ = [
    "Columns",
    "columns_by_name",
    "fewest_ids",
    "find_ids",
    "find_time",
    "has_column",
    "infer_columns",
    "is_flag",
    "is_id_name",
    "is_measurement",
    "is_target_name",
    "is_text",
    "is_time_name",
    "is_usual_name",
    "listed",
    "match_column",
    "match_ids",
    "named_columns",
    "those_present",
    "wanted_ids",
]

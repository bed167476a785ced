"""Reading a user's file into a typed table.

A source (`delimited`, `workbook`, or Parquet) gives `Cells`; `header`, `layout` and `blocks` find
the table among them; `outline` reads its labels and `wide` stacks it; `numbers` and `dates` decide
each column's format from all its cells; `rows` and `table` join the steps.
"""

from forepanel._files.table import Table, read_future, read_table

__all__ = ["Table", "read_future", "read_table"]

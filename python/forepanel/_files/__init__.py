"""Reading a user's file into a typed table.

A source (`delimited`, or Parquet) gives `Cells`; `layout` finds the table among them; `numbers`
and `dates` decide each column's format from all its cells; `table` joins the steps.
"""

from forepanel._files.table import Table, read_future, read_table

__all__ = ["Table", "read_future", "read_table"]

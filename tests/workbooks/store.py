"""Writes one small table in each format of workbook that the tests cannot write themselves.

It needs `pip install xlwt odfpy pyxlsbwriter`.
"""

from datetime import date
from pathlib import Path

import pandas as pd
import xlwt
from pyxlsbwriter import XlsbWriter

HERE = Path(__file__).parent
ROWS = [
    ["sku", "date", "sales"],
    ["007", date(2024, 1, 1), 1 / 3],
    ["007", date(2024, 2, 1), 2],
    ["Zürich", date(2024, 1, 1), 1234.5],
    ["Zürich", date(2024, 2, 1), -4],
]

book = xlwt.Workbook()
sheet, as_date = book.add_sheet("Sales"), xlwt.easyxf(num_format_str="dd/mm/yy")
for i, row in enumerate(ROWS):
    for j, cell in enumerate(row):
        sheet.write(i, j, cell, as_date if isinstance(cell, date) else xlwt.Style.default_style)
book.save(HERE / "sales.xls")

pd.DataFrame(ROWS[1:], columns=ROWS[0]).to_excel(HERE / "sales.ods", index=False, engine="odf")

with XlsbWriter(str(HERE / "sales.xlsb")) as writer:
    writer.add_sheet("Sales")
    writer.write_sheet(ROWS)

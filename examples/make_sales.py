"""Generate sales.xlsx and new-week.xlsx: made-up weekly sales, laid out as a planner keeps them."""

import datetime as dt
from pathlib import Path

import numpy as np
import xlsxwriter

STORES = {"North": 1.0, "South": 1.6, "West": 0.7}
PRODUCTS = {  # Units a week, the yearly swing, the week of its peak, and weeks on sale.
    "Coffee": (240, 0.10, 2, 157),
    "Ice cream": (130, 0.60, 29, 157),
    "Soup": (90, 0.45, 3, 157),
    "Tea": (150, 0.20, 50, 157),
    "Oat milk": (60, 0.05, 10, 31),
    "Kettle": (0.6, 0.30, 49, 157),
}
WEEKS = 157
LAST = dt.date(2025, 6, 30)

Sales = dict[tuple[str, str], dict[dt.date, int]]


def generate(mondays: list[dt.date]) -> Sales:
    rng = np.random.default_rng(1)
    week_of_year = np.array([monday.timetuple().tm_yday / 7 for monday in mondays])
    sales = {}
    for store, size in STORES.items():
        for product, (units, swing, peak, age) in PRODUCTS.items():
            season = swing * np.cos(2 * np.pi * (week_of_year - peak) / (365.25 / 7))
            drift = np.cumsum(rng.normal(0.001, 0.012, WEEKS))
            sold = rng.poisson(size * units * np.exp(season + drift))
            sales[store, product] = dict(zip(mondays[-age:], sold[-age:].tolist(), strict=True))
    return sales


def write(name: str, sales: Sales, mondays: list[dt.date]) -> None:
    with xlsxwriter.Workbook(Path(__file__).with_name(name)) as book:
        book.set_properties({"created": dt.datetime(2025, 7, 7)})  # The same bytes each time.
        sheet = book.add_worksheet("Units sold")
        sheet.set_column(0, len(mondays) + 1, 11)
        sheet.write(0, 0, "Weekly units sold (generated data)")
        sheet.write_row(2, 0, ["store", "product"])
        sheet.write_row(2, 2, mondays, book.add_format({"num_format": "yyyy-mm-dd"}))
        for row, (labels, sold) in enumerate(sales.items(), start=3):
            sheet.write_row(row, 0, [*labels, *map(sold.get, mondays)])


def main() -> None:
    mondays = [LAST - dt.timedelta(weeks=back) for back in reversed(range(WEEKS))]
    sales = generate(mondays)
    write("sales.xlsx", sales, mondays[:-1])
    write("new-week.xlsx", sales, mondays[-1:])


if __name__ == "__main__":
    main()

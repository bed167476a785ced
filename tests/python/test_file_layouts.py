"""Workbooks, wide tables and pivot tables read like the long table that they hold."""

import re
from datetime import date, datetime
from pathlib import Path

import polars as pl
import pytest
import xlsxwriter

from forepanel._columns import Columns
from forepanel._files import read_future, read_table
from forepanel.errors import DataError

JAN, FEB, MAR = (date(2024, month, 1) for month in (1, 2, 3))
ROWS = [("A", JAN, 1), ("A", FEB, 2), ("A", MAR, 3), ("B", JAN, 40), ("B", FEB, 50), ("B", MAR, 60)]
LONG = "sku,date,sales\n" + "".join(f"{sku},{day},{y}\n" for sku, day, y in ROWS)
ACROSS = "sku,2024-01,2024-02,2024-03\nA,1,2,3\nB,40,50,60\n"
BY_SERIES = "date,A,B\n2024-01,1,40\n2024-02,2,50\n2024-03,3,60\n"


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        (tmp_path / "sales").write_text(content, encoding="utf-8")
        return read_table(tmp_path / "sales", **options)

    return read


@pytest.fixture
def workbook(tmp_path):
    """Writes sheets of rows, in which a string that starts with # is a formula's error."""

    def write(merged=(), **sheets):
        path = tmp_path / "book.xlsx"
        with xlsxwriter.Workbook(path, {"default_date_format": "dd/mm/yy"}) as book:
            for name, lines in sheets.items():
                sheet = book.add_worksheet(name)
                for span in merged:
                    sheet.merge_range(span, "")
                for i, line in enumerate(lines):
                    for j, cell in enumerate(line):
                        if str(cell).startswith("#"):
                            sheet.write_formula(i, j, "=1/0", None, cell)
                        elif cell is not None:
                            sheet.write(i, j, cell)
        return path

    return write


def rows(table):
    found = table.columns
    return sorted(table.frame.select(*found.ids, found.time, found.target).rows())


def codes(table):
    return {code for code, _ in table.notes}


LAID_OUT = {
    "dates across": (ACROSS, "wide_table"),
    "named months": (
        ACROSS.replace("2024-01,2024-02,2024-03", "Jan-24,Feb-24,Mar-24"),
        "wide_table",
    ),
    "no corner": (ACROSS.removeprefix("sku"), "wide_table"),
    "title": ("Sales\nFrom,2024-01-01,2024-03-31\n\n" + ACROSS, "rows_skipped"),
    "description": ("name,sku,2024-01,2024-02,2024-03\nx,A,1,2,3\nz,B,40,50,60\n", "wide_table"),
    "total row and column": (
        "sku,2024-01,2024-02,2024-03,Total\nA,1,2,3,6\nB,40,50,60,150\nTotal,41,52,63,156\n",
        "totals_skipped",
    ),
    "quarter and year": (
        "sku,Jan 2024,Feb 2024,Mar 2024,Q1 2024,2024\nA,1,2,3,6,6\nB,40,50,60,150,150\n",
        "totals_skipped",
    ),
    "year above months": ("sku,2024,,\n,Jan,Feb,Mar\nA,1,2,3\nB,40,50,60\n", "wide_table"),
    "year beside months": (
        "sku,year,Jan,Feb,Mar,Apr\nA,2024,1,2,3,\nB,2024,40,50,60,\n",
        "wide_table",
    ),
    "footer": (ACROSS + "\nSource: ERP\n", "rows_skipped"),
    "column per series": (BY_SERIES, "wide_table"),
    "total column": (
        "date,A,B,Total\n2024-01,1,40,41\n2024-02,2,50,52\n2024-03,3,60,63\nTotal,6,150,156\n",
        "totals_skipped",
    ),
    "blank labels": (
        re.sub("[AB](?=,2024-0[23])", "", LONG),
        "labels_filled",
    ),
    "label on its own row": (
        LONG.replace("A,", ",")
        .replace("B,", ",")
        .replace(",2024-01-01,1", "A,,\n,2024-01-01,1")
        .replace(",2024-01-01,40", "B,,\n,2024-01-01,40"),
        "labels_filled",
    ),
    "blank dates": (
        "date,sku,sales\n2024-01,A,1\n,B,40\n2024-02,A,2\n,B,50\n2024-03,A,3\n,B,60\n",
        "labels_filled",
    ),
    "dated totals": (LONG + f"Total,{JAN},41\nTotal,{FEB},52\nTotal,{MAR},63\n", "totals_skipped"),
}


@pytest.mark.parametrize(("content", "code"), LAID_OUT.values(), ids=LAID_OUT)
def test_a_layout_reads_like_the_long_table(read, content, code):
    table = read(content)
    assert rows(table) == ROWS
    assert code in codes(table)


@pytest.mark.parametrize("content", [LONG, ACROSS, BY_SERIES])
def test_earlier_names_serve_any_layout(read, content):
    table = read(content, id_col="sku", time_col="date", target_col="sales")
    assert (table.columns, rows(table)) == (Columns("sku", "date", "sales", ()), ROWS)


def test_one_new_period_may_be_wide(read):
    table = read("was,2024-01\nA,1\nB,40\n", id_col="was", time_col="ds", target_col="y")
    assert rows(table) == [ROWS[0], ROWS[3]]


@pytest.mark.parametrize(("header", "first"), [("2021,2022,2023", 2021), ("d_1,d_2,d_3", 1)])
def test_years_and_steps_may_run_across(read, header, first):
    assert rows(read(f"sku,{header}\n007,5,7,6\n7,1,9,2\n"))[0] == ("007", first, 5)


PIVOTS = {
    "wide": "store,sku,2024-01,2024-02\nN,A,1,2\n,B,3,4\nN Total,,4,6\nS,A,5,6\n,B,7,8\n"
    ",Subtotal,12,14\nGrand Total,,16,20\n",
    "long": "store,sku,date,sales\nN,A,2024-01,1\n,,2024-02,2\n,B,2024-01,3\n,,2024-02,4\n"
    "N Total,,,10\nS,A,2024-01,5\n,,2024-02,6\n,B,2024-01,7\n,,2024-02,8\nTotal,,,36\n",
}


@pytest.mark.parametrize("content", PIVOTS.values(), ids=PIVOTS)
@pytest.mark.parametrize("options", [{}, {"id_col": "Store,SKU"}, {"labels": ["store"]}])
def test_a_pivot_table_with_two_labels(read, content, options):
    table = read(content, **options)
    keys = [(store, sku, day) for store in "NS" for sku in "AB" for day in (JAN, FEB)]
    assert table.columns.id == ("store", "sku")
    assert rows(table) == [(*key, y) for y, key in enumerate(keys, 1)]


def test_spellings_of_an_id_stay_apart_with_a_note_unless_they_meet(read):
    table = read(LONG.replace("A,2024-01", "a.,2024-01"))
    assert (set(table.frame["sku"]), codes(table)) == ({"a.", "A", "B"}, {"ids_alike"})
    table = read(LONG.replace("A,2024-01", "a.,2024-01"), alike_ids="merge")
    assert (rows(table), codes(table)) == (ROWS, {"ids_tidied"})
    table = read(LONG.replace("B", "a"), alike_ids="merge")
    assert (set(table.frame["sku"]), codes(table)) == ({"A", "a"}, set())


def test_only_a_sum_of_others_is_a_subtotal(read):
    table = read(ACROSS + "North Total,41,52,63\nTotal Care,7,8,9\nC,1,1,1\n")
    assert set(table.frame["sku"]) == {"A", "B", "C", "Total Care"}


def test_measures_beside_each_other_are_not_series_unless_asked(read):
    content = BY_SERIES.replace("A,B", "sales,price")
    with pytest.raises(DataError, match=r"`target_col`.*`layout=wide`"):
        read(content)
    assert set(read(content, layout="wide").frame["unique_id"]) == {"sales", "price"}
    with pytest.raises(DataError, match="could be the target"):
        read(BY_SERIES, layout="long")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (LONG + "\nregion,goal\nNorth,500\nSouth,600\n", "line 9 to line 11 hold a second table"),
        (LONG + "\nGoals\na,b,c,d\n1,2,3,4\n", "line 10 to line 11 hold a second table"),
        (ACROSS + "\n" + ACROSS, "line 5 to line 7 hold a second table"),
        ("ds,y,,ds,y\n1,5,,1,6\n", "second table starts to the right"),
        (LONG.replace("sales", "sales,,region,goal").replace(",1\n", ",1,,N,5\n"), "second table"),
        (ACROSS.replace("2024-02", "2024-13"), "'2024-13' stands among the dates"),
        (ACROSS.replace("50", "many"), "line 3, under '2024-02': 'many'"),
        (ACROSS + ",41,52,63\n", "line 4: column 'sku' is empty"),
        (LONG.replace("B,2024-02", ",2024-02"), "line 6: column 'sku' is empty"),
        ("sku,45292,45323,45352\nA,1,2,3\n", "`date_format=excel`"),
        ("sku,Jan,Feb,Mar,Apr\nA,1,2,3,4\n", "have no year"),
        ("sku,01/02/2024,01/03/2024\nA,1,2\n", "`date_format"),
    ],
)
def test_a_doubtful_layout_is_refused(read, content, message):
    with pytest.raises(DataError, match=message):
        read(content)


@pytest.mark.parametrize("content", [ACROSS, BY_SERIES, LONG.replace("sales", "price")])
def test_future_values_may_be_wide(tmp_path, content):
    (tmp_path / "future").write_text(content)
    frame = read_future(tmp_path / "future", Columns("sku", "date", "sales", ()), ["price"])
    assert (frame.columns, sorted(frame.rows())) == (["sku", "date", "price"], ROWS)


def test_a_workbook_keeps_its_dates_digits_and_ids(workbook):
    values = [1.234, 1e-12, 1234.123456789012, -0.125, 7]
    lines = [
        [sku, date(2024, 4, 3), y]
        for sku, y in zip(["007", 7, "NA", "12:16", "x"], values, strict=True)
    ]
    path = workbook(Sales=[["Report"], [], ["sku", "date", "sales"], *lines], Empty=[])
    expected = [(str(sku), day, y) for sku, day, y in lines]
    assert rows(read_table(path)) == sorted(expected)
    assert rows(read_table(path, decimal="comma", date_format="%m/%d/%Y")) == sorted(expected)


def test_a_workbook_may_mix_stored_and_typed_numbers(workbook):
    path = workbook(Sales=[["ds", "y"], [1, 1.234], [2, "1.234,5"], [3, "2.000"], [4, "#N/A"]])
    assert read_table(path).frame["y"].to_list() == [1.234, 1234.5, 2000, None]


def test_a_workbooks_times_are_whole_seconds(workbook):
    path = workbook(Sales=[["ds", "y"], [datetime(2024, 1, 1, 0, 59, 59, 997_000), 1], [JAN, 2]])
    assert read_table(path).frame["ds"].to_list() == [datetime(2024, 1, 1, h) for h in (1, 0)]


def test_a_formulas_error_is_not_an_empty_cell(workbook):
    path = workbook(Sales=[[], [None, "ds", "y"], [None, 1, 5], [None, 2, "#DIV/0!"]])
    with pytest.raises(DataError, match="row 4: '#DIV/0!' in column 'y'"):
        read_table(path)


def test_merged_cells(workbook):
    lines = [
        ["store", "sku", "Units"],
        [None, None, JAN, FEB, MAR],
        ["N", "A", 1, 2, 3],
        [None, "B", 40, 50, 60],
        ["S", "A", 7, 8, 9],
    ]
    table = read_table(workbook(["A1:A2", "B1:B2", "C1:E1", "A3:A4"], Sales=lines))
    assert (table.columns.id, rows(table)[:6]) == (("store", "sku"), [("N", *row) for row in ROWS])


def test_several_sheets_need_a_choice(workbook):
    header = ["sku", "date", "sales"]
    path = workbook(Old=[header, ROWS[0]], New=[header, *ROWS])
    with pytest.raises(DataError, match="'Old', 'New'; choose one with `sheet`"):
        read_table(path)
    with pytest.raises(DataError, match="the sheets are 'Old', 'New'"):
        read_table(path, sheet="Other")
    assert rows(read_table(path, sheet="new")) == ROWS


def test_wide_parquet(tmp_path):
    pl.DataFrame({"date": [JAN, FEB, MAR], "A": [1, 2, 3], "B": [40.0, 50, 60]}).write_parquet(
        tmp_path / "t"
    )
    assert rows(read_table(tmp_path / "t")) == ROWS


def test_one_date_across_is_a_header_beside_a_known_id(tmp_path):
    (tmp_path / "t").write_text("Thing,remark,2024-04-02\na,x,5\nb,y,6\n")
    frame = read_table(tmp_path / "t", id_col="thing").frame
    assert frame["Thing", "y"].rows() == [("a", 5), ("b", 6)]


@pytest.mark.parametrize("suffix", ["xls", "xlsb", "ods"])
def test_other_kinds_of_workbook(suffix):
    table = read_table(Path(__file__).parents[1] / "workbooks" / f"sales.{suffix}")
    assert rows(table) == [
        ("007", JAN, 1 / 3),
        ("007", FEB, 2),
        ("Zürich", JAN, 1234.5),
        ("Zürich", FEB, -4),
    ]

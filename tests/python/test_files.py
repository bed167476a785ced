"""Reading files as people save them."""

import gzip
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from forepanel._files import read_table
from forepanel.errors import DataError

CLEAN = "sku,date,sales\nA,2024-01-13,1.5\nA,2024-01-14,1200\nB,2024-01-13,-3\nB,2024-01-14,4\n"
ROWS = [
    ("A", date(2024, 1, 13), 1.5),
    ("A", date(2024, 1, 14), 1200),
    ("B", date(2024, 1, 13), -3),
    ("B", date(2024, 1, 14), 4),
]


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("files") / "sales [1].csv"

    def read(content, **options):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(path, **options)

    return read


def rows(table):
    return table.frame.select(table.columns.id, table.columns.time, table.columns.target).rows()


def times_file(cells):
    return "unique_id;ds;y\n" + "".join(f"A;{cell};1\n" for cell in cells)


def values_file(cells, separator=","):
    lines = [["unique_id", "ds", "y"], *(["A", str(i), f'"{c}"'] for i, c in enumerate(cells))]
    return "".join(separator.join(line) + "\n" for line in lines)


SAVED_AS = {
    "clean": CLEAN,
    "gzip": gzip.compress(CLEAN.encode()),
    "byte-order mark": "\ufeff" + CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "thousands": CLEAN.replace("1200", '"1,200"'),
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "spaces": CLEAN.replace(",", " , "),
    "spaces before quotes": CLEAN.replace(",1200", ', "1,200"'),
    "capitals": CLEAN.upper(),
    "title": "Sales, by day\n\nExported,2024-02-01\n,,\n" + CLEAN,
    "title with a comma": "Sales, 2024\n" + CLEAN.replace(",", ";").replace(".", ","),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "group names": "what,when,how many\n" + CLEAN,
    "units": CLEAN.replace("sales\n", "sales\n,,kg\n"),
    "empty rows": CLEAN.replace("\nB", "\n\n,,\n  \nB") + "\n\n",
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "uneven ends": CLEAN.replace("1200", "1200,,"),
    "total": CLEAN + "Total,,1202.5\n",
    "subtotals": CLEAN.replace("1200\n", "1200\nA,Total,1201.5\n") + "Grand total,,1202.5\n",
    "footer": CLEAN + "\nSource: ERP 2024\n",
    "row numbers": "".join(f"{i - 1 if i else ''},{s}\n" for i, s in enumerate(CLEAN.split())),
}


@pytest.mark.parametrize("content", SAVED_AS.values(), ids=SAVED_AS)
def test_a_saved_file_reads_like_the_clean_one(read, content):
    assert rows(read(content)) == ROWS


def test_rows_left_out_are_noted(read):
    assert read(CLEAN).notes == []
    assert [message for _, message in read("Report\n" + CLEAN + "\nTotal,,9\n").notes] == [
        "the text above the header on line 2 is ignored",
        "line 8 holds a total and is left out",
    ]


def test_a_series_named_total_is_data(read):
    assert rows(read(CLEAN.replace("B,", "Total,")))[-1] == ("Total", date(2024, 1, 14), 4)


@pytest.mark.parametrize("header", ["unique_id,ds,y", "sku,date,sales", "was,wann,menge"])
@pytest.mark.parametrize(
    "ids",
    [
        ["007", "7", "12:16", "NA"],
        ["007", "7"],
        ["9007199254740992", "9007199254740993"],
        ['12" pipe', "O'Neil", "Café"],
    ],
)
def test_ids_keep_their_spelling(read, header, ids):
    expected = [(i, date(2024, 5, d), 10.5 * d) for i in ids for d in (1, 2, 3)]
    assert rows(read("\n".join([header, *(f"{i},{d},{y}" for i, d, y in expected)]))) == expected


def test_ids_that_look_the_same_are_one_series(read):
    table = read("unique_id,ds,y\nCaf\u00e9 1,1,5\nCafe\u0301\u00a01 ,2,6\nB\u00a02,1,7\n")
    assert table.frame["unique_id"].to_list() == ["Caf\u00e9 1", "Caf\u00e9 1", "B\u00a02"]
    assert [code for code, _ in table.notes] == ["ids_tidied"]


def test_a_late_value_decides_for_the_whole_column(read):
    assert read(values_file([*range(5000), 0.25])).frame["y"][-1] == 0.25
    days = ["01/02/2024"] * 5000 + ["13/02/2024"]
    assert read(times_file(days)).frame["ds"][0] == date(2024, 2, 1)


@pytest.mark.parametrize(
    ("cells", "separator", "expected"),
    [
        (["9000000001.25", "1e3", " 7 "], ",", [9000000001.25, 1000, 7]),
        (["1,234.5", "12,34,567", "1'000"], ",", [1234.5, 1234567, 1000]),
        (["1.234,5", "1.000", "7"], ";", [1234.5, 1000, 7]),
        (["1\u00a0234,5", "2"], ";", [1234.5, 2]),
        (["1,234", "2,500"], ";", [1.234, 2.5]),
        (["1,234", "980"], ",", [1234, 980]),
        (["1.234", "2.500"], ",", [1.234, 2.5]),
        (["0.125", "1.250"], ";", [0.125, 1.25]),
        (["(5)", "6-", "\u22127"], ",", [-5, -6, -7]),
        (["$1,200.50", "-$3", "($4)"], ",", [1200.5, -3, -4]),
        (["12,5 €", "3 €"], ";", [12.5, 3]),
        (["4", "", "NA", "#N/A"], ",", [4, None, None, None]),
    ],
)
def test_numbers(read, cells, separator, expected):
    assert read(values_file(cells, separator)).frame["y"].to_list() == expected


@pytest.mark.parametrize(
    ("cells", "separator"), [(["1.234", "2"], ";"), (["1.230", "980"], ","), (["1,234"], "\t")]
)
def test_an_ambiguous_number_asks_for_the_decimal_mark(read, cells, separator):
    content = values_file(cells, separator)
    with pytest.raises(DataError, match=f"line 2: '{cells[0]}'.*`decimal=point`"):
        read(content)
    small, large = sorted(read(content, decimal=d).frame["y"][0] for d in ("point", "comma"))
    assert large == pytest.approx(1000 * small)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["03/04/2024", "13/04/2024"], date(2024, 4, 3)),
        (["3/4/2024", "3/13/2024"], date(2024, 3, 4)),
        (["03.04.24", "13.04.24"], date(2024, 4, 3)),
        (["2024/4/3", "2024-04-04"], date(2024, 4, 3)),
        (["20240403", "20240404"], date(2024, 4, 3)),
        (["3-APR-24"], date(2024, 4, 3)),
        (["Wednesday, April 3rd, 2024"], date(2024, 4, 3)),
        (["2024-04", "2024M05", "06/2024", "July 2024", "Aug-24"], date(2024, 4, 1)),
        (["202404", "202405"], date(2024, 4, 1)),
        (["2024-Q2", "Q3 2024", "2024Q4"], date(2024, 4, 1)),
        (["2025-W01", "2025W2", "Week 3 2025"], date(2024, 12, 30)),
        (["2024-04-03 00:00:00", "2024-04-04 00:00:00"], date(2024, 4, 3)),
        (["2024-03-31T00:00+01:00", "2024-04-01T00:00+02:00"], date(2024, 3, 31)),
        (["4/13/2024 12:30 AM", "4/13/2024 1:30 PM"], datetime(2024, 4, 13, 0, 30)),
        (["2024-04-03T09:07:01.25"], datetime(2024, 4, 3, 9, 7, 1, 250_000)),
        (["2024-04-03 24:00", "2024-04-04 01:00"], datetime(2024, 4, 4)),
        (["2024-04-03T09:00Z", "2024-04-03T10:00Z"], datetime(2024, 4, 3, 9, tzinfo=UTC)),
        (["2024-04-03 09:00-05", "2024-04-03 10:00-05"], datetime(2024, 4, 3, 14, tzinfo=UTC)),
        (["1999", "2000"], 1999),
        (["1.0", "2.0"], 1),
    ],
)
def test_times(read, cells, expected):
    assert read(times_file(cells)).frame["ds"][0] == expected


@pytest.mark.parametrize("cell", ["202405", "2024-05"])
def test_a_column_named_week_holds_weeks(read, cell):
    assert read(f"Week,y\n{cell},1\n").frame["Week"][0] == date(2024, 1, 29)


def test_a_clock_change_keeps_its_hours_apart(read):
    cells = ["2024-10-27T01:00+02:00", "2024-10-27T02:00+02:00", "2024-10-27T02:00+01:00"]
    assert read(times_file(cells)).frame["ds"].diff().to_list()[1:] == [timedelta(hours=1)] * 2


@pytest.mark.parametrize(
    ("cells", "date_format", "expected"),
    [
        (["03/04/2024", "04/04/2024"], "%d/%m/%Y", date(2024, 4, 3)),
        (["01/01/2024", "02/01/2024"], "%m/%d/%Y", date(2024, 1, 1)),
        (["03-04-2024 09:00"], "%m-%d-%Y", datetime(2024, 3, 4, 9)),
        (["24/01/13", "24/01/14"], "%y/%m/%d", date(2024, 1, 13)),
        (["Jan-01", "Jan-02"], "%b-%y", date(2001, 1, 1)),
        (["45292.0416666667", "45293"], "excel", datetime(2024, 1, 1, 1)),
        (["202452", "202501"], "%G%V", date(2024, 12, 23)),
        (["45292", "45293"], "steps", 45292),
        (["1704067200", "1704153600"], "unix", date(2024, 1, 1)),
    ],
)
def test_an_ambiguous_date_asks_for_the_format(read, cells, date_format, expected):
    with pytest.raises(DataError, match=r"line \d: '.*' in column 'ds'") as caught:
        read(times_file(cells))
    assert date_format in str(caught.value)
    assert read(times_file(cells), date_format=date_format).frame["ds"][0] == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("sku,date,sales\n\n", "no rows"),
        (CLEAN.split("\n", 1)[1], "no header"),
        ("sales\n1\n2\n", "one column"),
        ("sku,date,y,y\nA,1,2,3\n", "2 columns are named 'y'"),
        (CLEAN.replace("1200", "12 boxes"), "line 3: '12 boxes'.* of series 'A' at 2024-01-14"),
        ("T\n\n" + CLEAN.replace("\nA,", '\n\n"A\nA",').replace("-3", "?"), r"line 10: '\?'"),
        (CLEAN.replace("1200", "1,200"), "line 3 has more cells"),
        (CLEAN.replace("sales", "sales,").replace("1200", "1,200"), "line 3 has more cells"),
        (CLEAN.replace("1200", '"12,5"'), "line 3: '12,5'.*decimal mark"),
        (CLEAN.replace("1200", '"1200'), "line 3 cannot be split"),
        (CLEAN.replace("1200", "1200\u00b9"), "line 3.*not a number"),
        (values_file(["$5", "€6"]), "mixes the units"),
        (CLEAN.replace("B,2024-01-13", "B,2024-02-30"), "line 4: '2024-02-30'.*not a date"),
        (CLEAN.replace("B,2024-01-13", "B,"), "line 4: column 'date' is empty"),
        (CLEAN.replace("B,2024-01-13", ",2024-01-13"), "line 4: column 'sku' is empty"),
        (times_file(["13/04/2024", "04/14/2024"]), "line 2.*only as %d/%m/%Y, but line 3"),
        (times_file(["2024-04-03 09:00Z", "2024-04-03 10:00"]), "line 3.*no UTC offset"),
        (CLEAN + "\n" + CLEAN, "line 7.*second table"),
        (CLEAN.replace("B", "é").encode("cp1252"), "line 4 is not UTF-8.*`encoding=cp1252`"),
        (gzip.compress(CLEAN.encode())[:-12], "gzip file is damaged"),
        (b"PAR1 and no more", "Parquet file is damaged"),
        (b"PK\x03\x04", "save the table as CSV"),
    ],
)
def test_a_bad_file_is_refused_with_the_place(read, content, message):
    with pytest.raises(DataError, match=message):
        read(content)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_a_named_encoding_is_used(read, encoding):
    assert rows(read(CLEAN.replace("A", "é").encode(encoding), encoding=encoding))[0][0] == "é"


def test_parquet_keeps_its_types_and_its_text_is_parsed(tmp_path):
    columns = {
        "sku": [2**53, 2**53 + 1],
        "date": ["13/01/2024"] * 2,
        "sales": [Decimal("1.25"), Decimal(3)],
    }
    pl.DataFrame(columns).write_parquet(tmp_path / "sales.parquet")
    day = date(2024, 1, 13)
    assert rows(read_table(tmp_path / "sales.parquet")) == [(2**53, day, 1.25), (2**53 + 1, day, 3)]


@given(
    start=st.dates(date(1970, 1, 1), date(2060, 1, 1)),
    layout=st.sampled_from(
        ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %B %Y", "%m/%d/%y"]
    ),
    cents=st.lists(st.integers(-(10**9), 10**9), min_size=2, max_size=20),
    marks=st.sampled_from([",.", ".,", " ,", "'."]),
)
def test_any_spelling_is_read_exactly_or_refused(read, start, layout, cents, marks):
    expected = [("A", start + timedelta(i), c / 100) for i, c in enumerate(cents)]
    local = str.maketrans(",.", marks)
    lines = [f"A;{day:{layout}};{f'{y:,.2f}'.translate(local)}" for _, day, y in expected]
    content = "\n".join(["sku;date;sales", *lines])
    try:
        table = read(content)
    except DataError as error:
        assert "reads two ways" in str(error)  # noqa: PT017
        table = read(content, date_format=layout)
    assert rows(table) == expected


def test_a_column_of_flags_is_ones_and_zeros(tmp_path):
    path = tmp_path / "sales.csv"
    path.write_text("ds,y,promo\n1,5,TRUE\n2,6,no\n3,7,\n4,8,1\n")
    assert read_table(path, numeric=["promo"]).frame["promo"].to_list() == [1, 0, None, 1]
    path.write_text("ds,y\n1,5\n2,6\n3,no\n")
    with pytest.raises(DataError, match=r"'no' in column 'y'.* is not a number"):
        read_table(path)


@pytest.mark.parametrize(("last", "value"), [("-3", -3), ("1.234,5", 1234.5), ("NaN", None)])
def test_decimal_commas_beside_other_spellings(read, last, value):
    table = read(f"ds;y\n1;1,5\n2;1,234\n3;{last}\n")
    assert table.frame["y"].to_list() == [1.5, 1.234, value]


@pytest.mark.parametrize("missing", ["NA", "NaN", "-nan", " "])
def test_a_missing_value_does_not_settle_the_decimal_mark(read, missing):
    assert read(values_file(["1.5", missing, "2"])).frame["y"].to_list() == [1.5, None, 2]
    with pytest.raises(DataError, match=r"could be 1\.2 or 1200"):
        read(values_file(["1.200", missing, "950"]))

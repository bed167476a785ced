"""Drives the built page in headless Chromium, and compares it with the native library."""

import functools
import http.server
import os
import re
import shutil
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import forepanel as fp

ROOT = Path(__file__).parents[2]
SITE = ROOT / "build" / "web" / "site"
FAN = [0.025, 0.1, 0.9, 0.975]
HOLIDAY = {"holiday": "fair", "lower_window": 0, "upper_window": 1}


def lacks(reason):
    (pytest.fail if os.environ.get("FOREPANEL_REQUIRE_WEB") else pytest.skip)(reason)


class QuietHandler(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *args):
        pass


@pytest.fixture(scope="module")
def address():
    if not (SITE / "core.wasm").exists():
        lacks("the page is not built: run `make test-web`")
    handler = functools.partial(QuietHandler, directory=SITE)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@pytest.fixture(scope="module")
def browser(address):
    try:
        from playwright.sync_api import sync_playwright
    except ImportError:
        lacks("playwright is not installed: run `make test-web`")
    program = next(filter(None, map(shutil.which, ["chromium", "google-chrome"])), None)
    if program is None:
        lacks("no chromium on PATH")
    with sync_playwright() as playwright:
        offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        yield playwright.chromium.launch(executable_path=program, args=[offline])


class Visitor:
    def __init__(self, page):
        self.page = page

    def outcome(self):
        """Waits for the work to end, and returns the error if there is one."""
        self.page.wait_for_selector("body[data-state]:not([data-state=busy])")
        return self.page.text_content("#error p")

    def open(self, content):
        content = content.encode() if isinstance(content, str) else content
        file = {"name": "own.csv", "mimeType": "text/csv", "buffer": content}
        self.page.set_input_files("#file", file)
        return self.outcome()

    def set(self, **options):
        for name, value in options.items():
            control = self.page.locator(f"[name={name}]")
            control.evaluate("control => { control.closest('details').open = true }")
            is_list = control.evaluate("control => control.tagName") == "SELECT"
            (control.select_option if is_list else control.fill)(str(value))

    def forecast(self):
        self.page.click("#run")
        return self.outcome()

    def download(self, table="forecast"):
        assert self.outcome() == ""
        with self.page.expect_download() as download:
            self.page.click(f"#download-{table}")
        return pd.read_csv(download.value.path(), dtype={"shop": str})


def visit(browser, address):
    """The page once it shows the sample. It must raise no error, and ask only for its own files."""
    page = browser.new_page(timezone_id="America/New_York", reduced_motion="reduce")
    faults = []
    page.on("pageerror", faults.append)
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.context.on("request", lambda asked: address in asked.url or faults.append(asked.url))
    page.goto(address)
    visitor = Visitor(page)
    assert visitor.outcome() == ""
    yield visitor
    page.close()
    assert faults == []


visitor = pytest.fixture(visit, name="visitor")
reader = pytest.fixture(visit, name="reader", scope="module")


@pytest.fixture(scope="module")
def routes():
    return pd.read_csv(ROOT / "examples" / "routes.csv", parse_dates=["date"])


def assert_agrees(shown, native):
    """Equal rows and columns; numbers within 2e-4 of each series' mean median."""
    assert list(shown) == list(native)
    id_col, time_col, *numbers = native
    shown[time_col] = pd.to_datetime(shown[time_col]).astype(native[time_col].dtype)
    assert (
        shown[[id_col, time_col]].to_numpy().tolist()
        == native[[id_col, time_col]].to_numpy().tolist()
    )
    size = native.groupby(id_col)["forecast-median"].transform("mean").to_numpy()[:, None]
    np.testing.assert_allclose(shown[numbers] / size, native[numbers] / size, rtol=0, atol=2e-4)


def test_module_is_under_two_megabytes(address):
    assert sum(file.stat().st_size for file in SITE.glob("core.*")) < 2e6


def test_sample_agrees_with_the_native_forecast(visitor, routes):
    page = visitor.page
    native = fp.NeuralPanelForecaster(n_forecasts=14, quantiles=FAN).fit(routes).predict(14)
    assert_agrees(visitor.download(), native)
    wide, narrow = (band.bounding_box() for band in page.locator("#fan .band").all())
    assert wide["y"] < narrow["y"]
    assert wide["height"] > narrow["height"] > 100
    assert "checks syntax and shapes, not accuracy" in page.text_content(".lead")


def test_sample_takes_under_three_seconds(visitor):
    def seconds():
        assert visitor.forecast() == ""
        return float(re.search(r"([\d.]+) s$", visitor.page.text_content("#status"))[1])

    assert any(seconds() < 3 for _ in range(3))  # The machine may be busy once.


def test_every_model_agrees_with_the_native_one(visitor, routes):
    page = visitor.page
    names = page.locator("#model option").all_text_contents()
    assert set(fp.list_models()) - set(names) == {"lag_boost"}
    for name in set(names) - {"neural_panel"}:
        page.select_option("#model", name)
        assert visitor.forecast() == "", name
        shown = visitor.download()
        known = fp.model(name).get_params()
        options = {k: v for k, v in {"n_forecasts": 14, "quantiles": FAN}.items() if k in known}
        level = [80, 95] if "forecast-lo-80" in shown else None
        assert_agrees(shown, fp.model(name, **options).fit(routes).predict(14, level=level))


@pytest.fixture
def shops():
    """Two shops with a price, a promotion and a fair; the last 7 days have no sales yet."""
    rng = np.random.default_rng(0)
    dates = pd.date_range("2024-01-01", periods=127)
    df = pd.DataFrame({"shop": np.repeat(["007", "7"], 127), "date": np.tile(dates, 2)})
    price, promo = rng.uniform(1, 3, len(df)).round(2), rng.binomial(1, 0.2, len(df))
    sales = (100 - 10 * price + 30 * promo + rng.normal(0, 1, len(df))).round(2)
    return df.assign(
        sales=np.where(df["date"] < dates[120], sales, np.nan), price=price, promo=promo
    )


@pytest.mark.parametrize("name", ["neural_panel", "piecewise_linear"])
def test_regressors_events_holidays_and_breakdowns(visitor, shops, name):
    page, is_neural = visitor.page, name == "neural_panel"
    assert visitor.open(shops.to_csv(index=False)) == ""
    page.select_option("#model", name)
    page.check("#extra_regressors [value=price]")
    page.check("#events [value=promo]")
    page.fill("#offsets", "0, 1")
    page.fill("#holidays textarea", "fair,2024-03-01,0,1\nfair,2024-05-02,0,1")
    assert re.search("price|promo", visitor.forecast())  # Only 7 of the 14 days are known.
    page.fill("#horizon", "7")
    options = {
        "events": {"promo": [0, 1]},
        "holidays": [HOLIDAY | {"ds": ds} for ds in ["2024-03-01", "2024-05-02"]],
    }
    if is_neural:
        page.check("#includeComponents")
        page.check("#includeHistoryComponents")
        visitor.set(ar_layers="[16]", loss="mse")
        options |= {"n_forecasts": 7, "quantiles": FAN, "ar_layers": [16], "loss": "mse"}
        options |= {"future_regressors": {"price": "additive"}}
    else:
        options |= {"extra_regressors": ["price"]}
    assert visitor.forecast() == ""

    frame = fp.ForecastFrame.from_frame(
        shops.dropna(), target_col="sales", known_future_covariates=["price", "promo"]
    )
    model = fp.model(name, **options).fit(frame)
    assert_agrees(visitor.download(), model.predict(7, known_future=shops, level=[80, 95]))
    assert page.is_visible("#components") == page.is_visible("#historyComponents") == is_neural
    if is_neural:
        ahead = model.components_frame(7, known_future=shops)
        assert_agrees(visitor.download("components"), ahead)
        assert_agrees(visitor.download("historyComponents"), model.history_components_frame())
        assert "additive:price" in page.locator("#components figcaption").all_text_contents()


def test_training_shows_progress_and_stops(visitor):
    page = visitor.page
    visitor.set(epochs=100_000)
    page.click("#run")
    page.wait_for_selector("#progress[value]")
    assert page.text_content("#status") == "Training"
    page.click("#stop")
    assert page.text_content("#status") == "Stopped"
    assert not page.is_visible("#result")
    visitor.set(epochs=1)
    assert visitor.forecast() == ""
    assert page.is_visible("#fan svg")


def test_the_core_checks_options_and_sizes(visitor):
    page = visitor.page
    for horizon, cause in [("0", "`horizon` must be"), ("1.5", "whole"), ("99999", "at most")]:
        page.fill("#horizon", horizon)
        assert cause in visitor.forecast()
    page.fill("#horizon", "14")
    visitor.set(learning_rate="0,01")
    assert "`learning_rate` must be" in visitor.forecast()
    visitor.set(learning_rate="", n_lags=70_000, batch_size=65_536, ar_layers="[]")  # Over 2^32.
    assert "lower `batch_size`" in visitor.forecast()
    visitor.set(n_lags="", batch_size="")
    assert visitor.forecast() == ""
    visitor.set(gaps="zero")
    assert "mistyped date" in visitor.open(f"t,y\n1,1\n2,1\n{2**32 + 3},1\n{2**32 + 4},1\n")


def test_text_stays_text(visitor):
    ids = ["007", "7", "<img src=x onerror=alert(1)>", 'a,"b"\nc', "=1+1", "Zürich", "__proto__"]
    df = pd.DataFrame([(i, t, 5.0 + k) for k, i in enumerate(ids) for t in range(3)])
    visitor.page.select_option("#model", "naive")
    assert visitor.open(df.to_csv(index=False, header=["shop", "t", "<i>y</i>"])) == ""
    first = visitor.download().query("step == 1")
    assert first["shop"].tolist() == [i.replace("=1", "'=1") for i in ids]
    assert first["forecast"].tolist() == [5 + k for k in range(len(ids))]
    assert visitor.page.text_content("#target-name") == "<i>y</i>"
    assert visitor.page.locator("img").count() == 0


@pytest.mark.parametrize(
    ("text", "following"),
    [
        ("\ufeffds;y\r\n2024-01-01;1\r\n2024-01-02;1.5\r\n2024-01-03;2.5\r\n\r\n", "2024-01-04"),
        ("ds\ty\n2024-03\t2.5\n2024-01\t1\n2024-02\t1", "2024-04-01"),
        (
            '"a;b",y\n2024-03-10 01:00,1\n2024-03-10T02:00,1\n2024-03-10 03:00:00,"2.5"',
            "2024-03-10 04:00:00",
        ),
        ("year,y\n2021,1\n2022,1\n2023,25e-1\n2024,NA\n", 2024),
    ],
)
def test_plain_files_are_read(reader, text, following):
    reader.page.select_option("#model", "naive")
    assert reader.open(text) == ""
    assert reader.download().iloc[0, :3].tolist() == [following, 1, 2.5]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "must name the columns"),
        ("ds,y\n", "no rows"),
        ("2024-01-01,1\n2024-01-02,2\n", "needs column names"),
        ("ds,y,y\n1,2,3\n", "same name"),
        ("ds;y,z\n1;2,3\n", "mixes the separators"),
        ("ds,y\n1,2\n2,3,5\n", "line 3 has 3 cells"),
        ('ds,y\n1,2\n2,"3\n3,4\n', "line 3: quotes"),
        ("ds;y\n1;2\n2;3,5\n", 'line 3, column "y": "3,5" has a comma'),
        ("ds;y\n1;950\n2;1.050\n", "decimals or thousands"),
        ("ds,y\n1,0x10\n", "not a number"),
        ("ds,y\n01/02/2024,1\n01/03/2024,2\n", "day or the month first"),
        ("ds,y\n2024-02-29,1\n2024-02-30,2\n", "not on the calendar"),
        ("ds,y\n20240131,1\n20240201,2\n", "a date or a count"),
        ("ds,y\n2024-01-01T00:00+01:00,1\n", "time zone"),
        ("id,ds,y\na,1,1\n,2,1\n", "needs its series"),
        ("id,ds,y\nZürich,1,1\n".encode("cp1252"), "not UTF-8"),
        ("ds,y\n1,1\n2,1\n2,1\n3,1\n", "`duplicates"),
        ("ds,y\n1,1\n2,1\n4,1\n5,1\n", "`gaps"),
    ],
)
def test_other_files_get_the_cause(reader, content, cause):
    assert cause in reader.open(content)
    assert not reader.page.is_visible("#result")

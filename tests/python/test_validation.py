"""The four lane splits, against a slow pandas reference, and `forepanel validate`."""

import json
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import forepanel as fp
from forepanel.cli import main

SPLITS = ["rolling_origin", "cold_lane", "cold_origin", "sparse_tail"]
LANE = "lane_neural_panel"
QUICK = {"models": [LANE], "model_options": {LANE: {"epochs": 1, "ar_layers": [8]}}}
Z80 = 1.2815515655446004


def lanes(n=20, days=60, **options):
    return fp.generate_lanes(lanes=n, days=days, **options).to_pandas()


def ragged(seed):
    """Lanes that open late, some inside a test block, and lanes that close early."""
    rng = np.random.default_rng(seed)
    df = lanes(26, 50, seed=seed)
    day = df.groupby("unique_id").cumcount()
    ids = df.unique_id.unique()
    first = dict(zip(ids, rng.choice([0, 0, 0, 9, 33, 38, 43, 47], len(ids)), strict=True))
    last = {i: rng.choice([49, 49, 49, 46, 30]) if first[i] < 30 else 49 for i in ids}
    first[ids[-1]], last[ids[-1]] = 0, 49
    return df[day.between(df.unique_id.map(first), df.unique_id.map(last))].reset_index(drop=True)


def fifth(names):
    names = sorted(set(names))
    return names[-max(1, len(names) // 5) :]


def reference_fold(df, split, cutoff, horizon):
    """The training rows, the test rows and the lanes that the split picks."""
    origin = df.unique_id.str.split(":").str[0]
    picked = {
        "rolling_origin": df.y.notna(),
        "cold_origin": origin.isin(fifth(origin)),
    }.get(split, df.unique_id.isin(fifth(df.unique_id)))
    past = df.ds <= cutoff
    train = df[past] if split == "rolling_origin" else df[past & ~picked]
    if split == "sparse_tail":
        tails = df[past & picked].groupby("unique_id").tail(max(horizon + 2, 8))
        train = pd.concat([train, tails])
    test = df[picked & ~past & (df.ds <= cutoff + pd.Timedelta(days=horizon))]
    return train, test, sorted(set(df.unique_id[picked]))


def reference_forecasts(df, train, test, cutoff):
    """Seasonal naive for each test row, with its source and its MASE scale."""
    history = {i: rows.y.to_numpy() for i, rows in train.groupby("unique_id")}
    ends = train.groupby("unique_id").ds.max()
    usable = [i for i, y in history.items() if len(y) > 7 and ends[i] == cutoff]
    rows = []
    for lane, date, y in test.itertuples(index=False):
        step = (date - cutoff).days
        tiers = {
            "fitted": [i for i in usable if i == lane],
            "naive": [i for i in history if i == lane],
            "same_origin": [i for i in usable if i.split(":")[0] == lane.split(":")[0]],
            "same_destination": [i for i in usable if i.split(":")[1] == lane.split(":")[1]],
            "all_lanes": usable,
        }
        tier = next(name for name, donors in tiers.items() if donors)
        at = -1 if tier == "naive" else (step - 1) % 7 - 7
        scale = df.y[(df.unique_id == lane) & (df.ds <= cutoff)].diff(7).abs().mean()
        rows.append((lane, step, y, np.mean([history[i][at] for i in tiers[tier]]), tier, scale))
    return pd.DataFrame(rows, columns=["lane", "step", "y", "guess", "tier", "scale"])


def assert_metrics(got, rows):
    error = rows.guess - rows.y
    expected = {
        "wape": error.abs().sum() / rows.y.abs().sum(),
        "mae": error.abs().mean(),
        "rmse": np.sqrt((error**2).mean()),
        "mase": (error.abs() / rows.scale.where(rows.scale > 0)).mean(),
        "smape": (200 * error.abs() / (rows.y.abs() + rows.guess.abs())).mean(),
        "bias": error.mean(),
        "n_rows": len(rows),
    }
    assert {name: got[name] for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize(("seed", "horizon", "folds"), [(None, 9, 1), (1, 5, 2), (2, 3, 3)])
def test_splits_and_metrics_match_pandas(seed, horizon, folds):
    df = lanes() if seed is None else ragged(seed)
    shuffled = df.sample(frac=1, random_state=0)
    report = fp.validate_lanes(shuffled, horizon=horizon, folds=folds, models=["seasonal_naive"])
    assert list(report["splits"]) == SPLITS
    for split, entries in report["splits"].items():
        assert len(entries) == folds
        scored = []
        for k, entry in enumerate(entries):
            cutoff = df.ds.max() - pd.Timedelta(days=(folds - k) * horizon)
            train, test, picked = reference_fold(df, split, cutoff, horizon)
            rows = reference_forecasts(df, train, test, cutoff)
            assert (entry["split_type"], entry["cutoff"]) == (split, str(cutoff.date()))
            assert (entry["train_rows"], entry["test_rows"]) == (len(train), len(test))
            assert entry["heldout_lanes"] == (picked if "cold" in split else [])
            assert entry["sparse_tail_lanes"] == (picked if split == "sparse_tail" else [])
            origins = sorted({lane.split(":")[0] for lane in picked})
            assert entry["heldout_origins"] == (origins if split == "cold_origin" else [])
            assert entry["fallback"]["seasonal_naive"] == Counter(rows.groupby("lane").tier.first())
            assert_metrics(entry["metrics"]["seasonal_naive"], rows)
            scored.append(rows)
        rows = pd.concat(scored)
        metrics = report["metrics"][split]["seasonal_naive"]
        assert_metrics(metrics, rows)
        for step in metrics["by_step"]:
            assert_metrics(step, rows[rows.step == step["step"]])


def test_interval_metrics_match_the_models_own_forecast():
    df = lanes()
    train = df.groupby("unique_id").head(-7)
    fit = fp.SeasonalNaiveForecaster().fit(train).predict(7).merge(df)
    sd = train.groupby("unique_id").y.apply(lambda y: np.sqrt((y.diff(7) ** 2).mean()))
    reach = Z80 * fit.unique_id.map(sd)
    errors = {q: fit.y - fit.forecast - k * reach for q, k in ((0.1, -1), (0.5, 0), (0.9, 1))}
    got = fp.validate_lanes(df, horizon=7, models=["seasonal_naive"])["metrics"]["rolling_origin"]
    got = got["seasonal_naive"]
    assert got["width"] == pytest.approx(2 * reach.mean())
    assert got["coverage"] == pytest.approx((errors[0.5].abs() <= reach).mean())
    assert got["pinball"] == pytest.approx(np.mean([e * (q - (e < 0)) for q, e in errors.items()]))
    assert got["repair_rate"] == 0


@pytest.mark.parametrize("split", SPLITS)
def test_nothing_withheld_reaches_training(split):
    """Changing every withheld row moves the bias by just the change in the test rows."""
    df = lanes()
    train, test, _ = reference_fold(df, split, df.ds.max() - pd.Timedelta(days=5), 5)
    changed = df.assign(y=df.y.where(df.index.isin(train.index), 7 * df.y + 1000))
    before, after = (
        fp.validate_lanes(data, horizon=5, splits=[split], n_seeds=1, **QUICK)["metrics"][split][
            LANE
        ]
        for data in (df, changed)
    )
    assert after["width"] == before["width"]
    assert before["bias"] - after["bias"] == pytest.approx((changed.y - df.y)[test.index].mean())


def test_seeds_give_the_spread_whatever_the_threads():
    def run(**options):
        return fp.validate_lanes(lanes(), horizon=5, splits=["cold_lane"], **QUICK, **options)

    report = run(seed=4, n_seeds=2, threads=2)
    alone = [run(seed=s, n_seeds=1, threads=1)["metrics"]["cold_lane"][LANE]["mae"] for s in (4, 5)]
    spread = report["quality"]["seed_spread"]["cold_lane"][LANE]["mae"]
    assert spread["values"] == alone
    assert spread["sd"] == pytest.approx(np.std(alone, ddof=1))
    assert spread["sd"] > 0
    assert report["metrics"]["cold_lane"][LANE]["mae"] == pytest.approx(np.mean(alone))
    assert report["models"][LANE]["seeds"] == [4, 5]


def test_integer_time_lines_lanes_up_on_their_ends():
    df = lanes()
    own_clock = df.assign(ds=df.groupby("unique_id").cumcount() + df.groupby("unique_id").ngroup())
    dated, counted = (
        fp.validate_lanes(data, season_length=7, models=["seasonal_naive"])
        for data in (df, own_clock)
    )
    assert counted["metrics"] == dated["metrics"]


def test_missing_values_are_neither_counted_nor_scored():
    df = lanes().drop(index=range(3, 1200, 11))
    report = fp.validate_lanes(df, horizon=7, gaps="missing", models=["naive"])
    for split in SPLITS:
        train, test, _ = reference_fold(df, split, df.ds.max() - pd.Timedelta(days=7), 7)
        [fold] = report["splits"][split]
        assert (fold["train_rows"], fold["test_rows"]) == (len(train), len(test))
        assert fold["metrics"]["naive"]["n_rows"] == len(test)


def test_undefined_metrics_are_null():
    report = fp.validate_lanes(lanes().assign(y=0.0), models=["naive"])
    metrics = json.loads(json.dumps(report, allow_nan=False))["metrics"]["cold_lane"]["naive"]
    assert (metrics["wape"], metrics["mase"], metrics["smape"]) == (None, None, 0)


def test_the_hash_follows_the_data():
    def hash_of(df):
        return fp.validate_lanes(df, models=["naive"])["dataset_hash"]

    df = lanes()
    assert hash_of(df) == hash_of(fp.ForecastFrame.from_frame(df[::-1]))
    assert hash_of(df) != hash_of(df.assign(y=df.y + (df.index == 5)))


def test_generated_lanes_share_their_nodes():
    df = fp.generate_lanes().to_pandas()
    assert len(df) == 36 * 180
    nodes = df.unique_id.drop_duplicates().str.split(":", expand=True)
    assert len(nodes) == 36
    assert (nodes[0] != nodes[1]).all()
    assert min(nodes[0].value_counts().min(), nodes[1].value_counts().min()) > 1
    assert df.equals(lanes(36, 180))
    assert not df.equals(lanes(36, 180, seed=1))


@pytest.fixture
def validate(tmp_path, monkeypatch, capsys):
    """Runs the command beside lanes.csv; returns status, output and errors."""
    monkeypatch.chdir(tmp_path)
    df = lanes()
    df.to_csv("lanes.csv", index=False)
    df.replace("N1:N2", "depot").to_csv("depot.csv", index=False)
    df[df.unique_id.str.startswith("N1")].to_csv("hub.csv", index=False)
    df[df.unique_id == "N1:N2"][["ds", "y"]].to_csv("no-id.csv", index=False)

    def validate(line):
        status = main(["validate", "--models", "naive,seasonal_naive", *line.split()])
        return status, *capsys.readouterr()

    return validate


def test_the_command_writes_the_whole_report(validate):
    for _ in range(2):  # The second run replaces the first.
        status, output, errors = validate("lanes.csv --horizon 7 --folds 2 --output out/r.json")
        assert (status, errors) == (0, "")
    report = json.loads(Path("out/r.json").read_text(), parse_constant=pytest.fail)
    assert " ".join(report) == (
        "benchmark created_at version git_commit invocation dataset dataset_hash models "
        "model_roster model_settings splits metrics quality timing notes resource_usage "
        "artifact_paths"
    )
    assert report["invocation"]["command"].endswith(
        "lanes.csv --horizon 7 --folds 2 --output out/r.json"
    )
    assert report["artifact_paths"] == {"json": "out/r.json"}
    assert report["dataset"]["source"] == "real"
    assert report["quality"]["rankings"]["rolling_origin"] == ["seasonal_naive", "naive"]
    assert report["timing"]["cold_lane"]["naive"]["n_fits"] == 2
    for split in SPLITS:
        assert split in output
        assert f"{100 * report['metrics'][split]['naive']['wape']:.3f}" in output
    assert [path.name for path in Path("out").iterdir()] == ["r.json"]


def test_the_command_generates_lanes(validate):
    assert validate("--lanes 20 --days 60")[0] == validate("lanes.csv --output file.json")[0] == 0
    made, read = (json.loads(Path(name).read_text()) for name in ("splits.json", "file.json"))
    assert made["dataset"]["source"] == "generated"
    assert (made["dataset_hash"], made["metrics"]) == (read["dataset_hash"], read["metrics"])


@pytest.mark.parametrize(
    ("line", "parts"),
    [
        ("", ["either a file", "--lanes"]),
        ("lanes.csv --days 30", ["either a file"]),
        ("absent.csv", ["absent.csv", "no such file"]),
        ("depot.csv", ["depot", "origin:destination"]),
        ("no-id.csv", ["--id-col"]),
        ("hub.csv", ["cold_origin", "--splits"]),
        ("lanes.csv --horizon 30 --folds 2", ["60 steps", "--horizon"]),
        ("lanes.csv --horizon 55", ["seasonal_naive on rolling_origin", "8 rows", "--horizon"]),
        ("lanes.csv --horizon 0", ["--horizon"]),
        ("lanes.csv --folds many", ["--folds"]),
        ("lanes.csv --models oracle", ["oracle", "seasonal_naive"]),
        ("lanes.csv --models naive,naive", ["--models"]),
        ("lanes.csv --splits warm", ["--splits", "cold_lane"]),
        ("--lanes 1", ["--lanes"]),
        ("--lanes 1000000 --days 10000", ["limit", "--days"]),
        ("lanes.csv --output lanes.csv", ["is the input", "--output"]),
        ("lanes.csv --output hub.csv", ["not from an earlier run", "--output"]),
        ("lanes.csv --output .", ["is a folder", "--output"]),
        ("lanes.csv --output hub.csv/r.json", ["hub.csv is a file", "--output"]),
    ],
)
def test_bad_input_gives_one_message_and_changes_nothing(validate, line, parts):
    validate("lanes.csv")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    status, output, errors = validate(line)
    assert (status, output, errors.count("\n")) == (2, "", 1)
    for part in ["error: ", *parts]:
        assert part in errors
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_without_lightgbm_the_install_command_is_given(validate, monkeypatch):
    monkeypatch.setitem(sys.modules, "lightgbm", None)
    status, output, errors = validate("lanes.csv --models naive,lag_boost")
    assert (status, output, errors.count("\n")) == (2, "", 1)
    assert "pip install 'forepanel[boost]'" in errors
    assert not Path("splits.json").exists()

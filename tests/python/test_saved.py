"""The stored files of every format version, and files that must be refused."""

import json
import random
from datetime import timedelta
from pathlib import Path

import numpy as np
import pytest
from tests.saved import store

import forepanel as fp
from forepanel import _core
from forepanel._saving import from_bytes

FOLDER = Path(store.__file__).parent
STORED = {
    path.with_name(f"{name}.fpl"): tables
    for path in sorted(FOLDER.glob("v*/expected.jsonl"))
    for name, tables in map(json.loads, path.read_text().splitlines())
}
RUNS = [path for path in STORED if path.stem == "run"]
SAMPLES = [RUNS[-1], RUNS[-1].with_name("ets.fpl")]


def label(path):
    return f"{path.parent.name}-{path.stem}"


def version_of(data):
    return int.from_bytes(data[8:12], "little")


def test_every_version_has_a_run_and_the_latest_has_every_model():
    latest = version_of(fp.load(RUNS[0])._to_saved().to_bytes())
    assert sorted(version_of(path.read_bytes()) for path in RUNS) == list(range(1, latest + 1))
    assert {FOLDER / f"v{latest}" / f"{name}.fpl" for name in fp.list_models()} <= set(STORED)


@pytest.mark.parametrize("path", STORED, ids=label)
def test_a_stored_file_gives_the_same_numbers(path):
    found = store.tables(fp.load(path))
    for name, table in STORED[path].items():
        for column, values in table.items():
            is_number = isinstance(values[0], float)
            expected = pytest.approx(values, rel=1e-4, nan_ok=True) if is_number else values
            assert found[name][column] == expected, (name, column)


@pytest.mark.parametrize("path", RUNS, ids=label)
def test_a_stored_run_goes_on(path):
    run = fp.load(path)
    later = run.update(store.days(store.N_DAYS, store.N_DAYS + store.N_NEW), future=store.plans())
    assert later.forecast["ds"].equals(run.forecast["ds"] + timedelta(store.N_NEW))
    bounds = later.forecast.select(f"forecast-{x}" for x in ("lo-95", "lo-80", "hi-80", "hi-95"))
    assert (np.diff(bounds.to_numpy(), axis=1) >= 0).all()
    assert later.scores().filter(source="issued")["n_cells"].item() == 2 * store.N_NEW


@pytest.mark.parametrize("path", SAMPLES, ids=label)
def test_a_truncated_or_altered_file_is_refused(path):
    data = path.read_bytes()
    places = [*range(64), *random.Random(0).sample(range(len(data)), 300), len(data) - 1]
    for at in places:
        flipped = data[:at] + bytes([data[at] ^ 1 << at % 8]) + data[at + 1 :]
        for damaged in (data[:at], flipped, data[:at] + data[at + 1 :], data + bytes(at + 1)):
            with pytest.raises(fp.SavedStateError):
                from_bytes(damaged)


def test_the_error_names_the_file_the_cause_and_the_way_out(tmp_path):
    data, path = RUNS[-1].read_bytes(), tmp_path / "run.fpl"
    newer = data[:8] + (version_of(data) + 1).to_bytes(4, "little") + data[12:]
    for content, message in [
        (b"", "truncated or altered; restore"),
        (data[:10], "truncated or altered; restore"),
        (data[:-1], "truncated or altered; restore"),
        (newer, "upgrade forepanel"),
        (b"unique_id,ds,y\n", "not a forepanel file"),
    ]:
        path.write_bytes(content)
        with pytest.raises(fp.SavedStateError, match=rf"run\.fpl: .*{message}"):
            fp.load(path)


@pytest.mark.parametrize("path", SAMPLES, ids=label)
@pytest.mark.parametrize("labels", [[1], "text", {"columns": 5}, {"columns": {"other": 1}}])
def test_damaged_labels_are_refused(path, labels):
    saved = _core.Saved.read(path)
    saved.labels = labels
    with pytest.raises(fp.SavedStateError, match="damaged"):
        from_bytes(saved.to_bytes())

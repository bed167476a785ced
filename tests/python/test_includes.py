"""The C++ parts include one another in one direction only."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
MAY_INCLUDE = {
    "core": [],
    "panel": ["core"],
    "models": ["panel"],
    "backtest": ["panel"],
    "conformal": ["backtest"],
    "scoring": ["panel"],
    "reserving": ["scoring"],
    "pipeline": ["models", "conformal", "scoring"],
}


def below(part):
    return {part}.union(*map(below, MAY_INCLUDE[part]))


def includes_under(folder):
    pattern = re.compile(r'^#\s*include [<"]([^>"]+)', re.MULTILINE)
    files = [path for path in folder.rglob("*") if path.suffix in (".hpp", ".cpp", ".cu", ".cuh")]
    assert files
    return [(path.name, name) for path in files for name in pattern.findall(path.read_text())]


def test_every_part_has_its_place():
    assert {path.name for path in (ROOT / "src").iterdir()} == set(MAY_INCLUDE)


@pytest.mark.parametrize("part", MAY_INCLUDE)
def test_no_include_points_back(part):
    public = includes_under(ROOT / "include" / "forepanel" / part)
    above = set(MAY_INCLUDE) - below(part)
    for file, name in public + includes_under(ROOT / "src" / part):
        assert name.removeprefix("forepanel/").split("/")[0] not in above, file
    for file, name in public:
        assert name.split("/")[0] not in {*MAY_INCLUDE, "Eigen", "boost"}, file

"""Print what building and running the package need, one requirement a line."""

import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())
print(*project["build-system"]["requires"], *project["project"]["dependencies"], sep="\n")

"""Print what building and running the package need, one requirement a line.

With --run, only what running needs.
"""

import sys
import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())
building = [] if "--run" in sys.argv else project["build-system"]["requires"]
print(*building, *project["project"]["dependencies"], sep="\n")

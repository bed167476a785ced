"""`forepanel forecast --preset fast` from a Parquet file, on ever more series of 100 points."""

import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks._generated import HORIZON, write_panel
from benchmarks.harness import Trial, contestant, grid

CASES = grid(series=[10_000, 100_000, 1_000_000])


@contestant("forepanel")
def ours(series: int) -> Trial:
    scratch = tempfile.TemporaryDirectory()
    file = write_panel(Path(scratch.name, "panel.parquet"), series)

    def run() -> Path:
        out = Path(scratch.name, "run")
        flags = f"--horizon {HORIZON} --preset fast --format parquet".split()
        command = [sys.executable, "-m", "forepanel", "forecast", file, *flags, "--out", out]
        subprocess.run(command, check=True, capture_output=True)
        return out

    def score(out: Path) -> dict[str, float]:
        return {"state, GB": sum(path.stat().st_size for path in out.glob("*.fpl")) / 1e9}

    return Trial(run=run, score=score, warm_up=lambda: None)

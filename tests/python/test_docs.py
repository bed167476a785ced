"""Every example of the manual runs or is checked, and every link leads somewhere.

docs/development.md lists the kinds of block.
"""

import ast
import functools
import inspect
import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from datetime import date
from pathlib import Path
from typing import NamedTuple

import polars as pl
import pytest
from benchmarks.harness import runner
from scripts import reference

import forepanel as fp
from forepanel.cli import main

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r"^( *)(```+|~~~+)(.*?)\n(.*?)^\1\2$", re.DOTALL | re.MULTILINE)
KINDS = {"python", "py", "sh", "cpp", "text"}


class Block(NamedTuple):
    kind: str
    code: str
    line: int


def read(path):
    return path.read_text(encoding="utf-8")


def blocks(page, *kinds):
    text = read(page)
    found = [
        Block(
            match[3], re.sub(f"(?m)^{match[1]}", "", match[4]), text.count("\n", 0, match.start(4))
        )
        for match in FENCE.finditer(text)
    ]
    return [block for block in found if block.kind in kinds or not kinds]


def each_page(*kinds):
    pages = [page for page in PAGES if not kinds or blocks(page, *kinds)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


def each_block(kind):
    cases = [
        pytest.param(block, id=f"{page.name}:{block.line}")
        for page in PAGES
        for block in blocks(page, kind)
    ]
    return pytest.mark.parametrize("block", cases)


def commands(block):
    """The words of each command of a shell block, without the variables set before it."""
    for line in block.code.replace("\\\n", " ").splitlines():
        for command in shlex.join(shlex.split(line, comments=True)).split(" '&&' "):
            if words := shlex.split(re.sub(r"^([A-Z_]+=\S* )+", "", command)):
                yield words


@each_page()
def test_every_block_is_of_a_kind_that_is_tested(page):
    assert {block.kind for block in blocks(page)} <= KINDS
    assert not re.search("```|~~~", FENCE.sub("", read(page))), "a fence is not closed"


# Examples that run


@functools.cache
def input_tables():
    """What stands in for the reader's own files, from the bundled examples."""
    routes = pl.read_csv(ROOT / "examples" / "routes.csv", try_parse_dates=True)
    routes = routes.filter(pl.col("date") >= date(2025, 3, 1))
    sales = routes.rename({"route": "sku", "trips": "sales"})
    is_new = pl.col("date") > date(2025, 6, 22)
    backtests = fp.forecast(sales.filter(~is_new), 7, models=["naive", "theta"]).backtests
    return {
        "sales.csv": sales.filter(~is_new),
        "last-week.csv": sales.filter(is_new),
        "sales/": sales,
        "backtests.csv": backtests.select("unique_id", "ds", "cutoff", "y", "theta"),
        "more.csv": backtests.select("unique_id", "ds", "cutoff", "y", "naive"),
        "lanes.csv": routes,
        "bart.csv": routes,
        "losses.csv": pl.read_csv(ROOT / "examples" / "losses.csv").drop("reported"),
    }


def write_inputs(block):
    """Writes the files that a block names, unless an earlier one has."""
    for name, table in input_tables().items():
        if not re.search(rf"(?<![\w/-]){re.escape(name)}", block.code) or Path(name).exists():
            continue
        if name.endswith("/"):
            table.write_parquet(Path(name, "0.parquet"), mkdir=True)
        else:
            table.write_csv(name)


@pytest.fixture
def in_a_clone(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")


@each_page("python", "sh")
@pytest.mark.usefixtures("in_a_clone")
def test_examples_run(page):
    variables = {}
    for block in blocks(page, "python", "sh"):
        write_inputs(block)
        if block.kind == "python":
            exec(compile("\n" * block.line + block.code, str(page), "exec"), variables)
            continue
        for words in commands(block):
            if words[0] == "forepanel":
                assert main(words[1:]) == 0, shlex.join(words)


@each_block("py")
@pytest.mark.usefixtures("in_a_clone")
def test_examples_with_further_libraries_run(block):
    for node in ast.parse(block.code).body:
        if isinstance(node, ast.ImportFrom):
            pytest.importorskip(node.module.partition(".")[0])
    if "pyspark" in block.code and shutil.which("java") is None:
        pytest.skip("Spark needs Java")
    write_inputs(block)
    environment = os.environ | {
        "PYTHONPATH": str(Path(fp.__file__).parents[1]),
        "PYSPARK_PYTHON": sys.executable,
        "PYSPARK_SUBMIT_ARGS": "--conf spark.ui.enabled=false pyspark-shell",
        "SPARK_LOCAL_IP": "127.0.0.1",
    }
    script = "import forepanel as fp\n" + block.code
    subprocess.run([sys.executable, "-c", script], env=environment, check=True)


# Examples that are checked


def faults_of(words):
    """What a command names that does not exist."""
    paths = [word for word in words if re.match(r"(\.ci|docs|examples|scripts|src|tests)/", word)]
    faults = [path for path in paths if not (ROOT / path).exists()]
    match words:
        case ["make", *targets]:
            known = re.findall(r"^([\w-]+):", read(ROOT / "Makefile"), re.MULTILINE)
            faults += [target for target in targets if target not in known and "=" not in target]
        case ["python", "-m", "benchmarks", *arguments]:
            names = " ".join(["", *arguments]).partition(" --")[0].split()
            faults += [name for name in names if name not in runner.names()]
        case ["pip", "install", package, *_]:
            known = tomllib.loads(read(ROOT / "pyproject.toml"))["project"]["optional-dependencies"]
            faults += [e for e in re.findall(r"[\[,](\w+)", package) if e not in known]
        case ["python3", "-m", "venv", _] | [".", ".venv/bin/activate"]:
            pass
        case ["forepanel" | "cmake" | "compute-sanitizer" | "build/example/forecast_routes", *_]:
            pass
        case _ if words[0] not in paths:
            faults.append(f"this test does not know {words[0]}")
    return faults


@each_block("sh")
def test_commands_name_what_exists(block):
    assert [fault for words in commands(block) for fault in faults_of(words)] == []


@pytest.mark.parametrize(
    "command",
    ["make tests", "python -m benchmarks none", "pip install .[gpu]", "cmake -S examples/c", "ls"],
)
def test_a_wrong_command_is_found(command):
    assert len(faults_of(command.split())) == 1


@functools.cache
def compiled_sources():
    folders = [ROOT / name for name in ("examples", "include", "src", "tests/cpp")]
    return [" ".join(read(path).split()) for folder in folders for path in folder.rglob("*.[ch]pp")]


@each_block("cpp")
def test_cpp_is_quoted_from_compiled_code(block):
    paragraphs = [" ".join(paragraph.split()) for paragraph in block.code.split("\n\n")]
    lacking = [[p for p in paragraphs if p not in source] for source in compiled_sources()]
    assert min(lacking, key=len) == []


# Links


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.+)", FENCE.sub("", read(page)), re.MULTILINE)
    slugs = [re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings]
    return {*slugs, *(f"{slug}-{k}" for slug in slugs for k in range(1, slugs.count(slug)))}


def links(text):
    return re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", FENCE.sub("", text))


def broken_links(page, text):
    broken = []
    for file, anchor in links(text):
        target = page.parent / file if file else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{file}#{anchor}")
    return broken


@each_page()
def test_links_lead_somewhere(page):
    assert broken_links(page, read(page)) == []


def test_the_readme_lists_every_page():
    listed = {ROOT / file for file, _ in links(read(PAGES[0]).partition("## Manual")[2])}
    assert set(PAGES[1:]) <= listed


def test_the_architecture_page_names_real_sources():
    named = re.findall(r"`((?:panel|pipeline)/\w+\.cpp)`", read(ROOT / "docs" / "architecture.md"))
    assert named
    assert [name for name in named if not (ROOT / "src" / name).exists()] == []


def test_a_fresh_reference_has_every_name_and_sound_links():
    """Whether the stored one is fresh is for `make lint` to say."""
    pages = reference.pages()
    assert [link for page, text in pages.items() for link in broken_links(page, text)] == []
    written = set(re.findall(r"(?:^### |^\| `)fp\.(\w+)", "".join(pages.values()), re.MULTILINE))
    public = {k for k, v in vars(fp).items() if not (k.startswith("_") or inspect.ismodule(v))}
    assert public <= written

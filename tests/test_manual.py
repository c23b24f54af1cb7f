"""The README runs as it is printed, and the manual points only at what exists."""

import re
import shlex
from pathlib import Path

import pytest

import edge.commands
from firmware_bridge import write_signature
from rigs.kiosks import later, references

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
FOLDERS = "benchmarks|deploy|edge|firmware_bridge|rigs|tests|trainer"


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", each.lower()).replace(" ", "-") for each in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_paths_lead_somewhere(page):
    text = page.read_text()
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", text):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link
    for path in re.findall(rf"`((?:{FOLDERS})/[\w./-]+)`", text):
        assert (ROOT / path).exists(), path


def test_the_readme_names_every_page():
    assert not [page.name for page in PAGES[1:] if page.name not in PAGES[0].read_text()]


@pytest.mark.parametrize(
    ("program", "package"), [("penproof", "edge"), ("penproof-train", "trainer")]
)
def test_the_manual_names_every_command(program, package):
    manual = "".join(page.read_text() for page in PAGES[2:])
    for module in ROOT.glob(f"{package}/commands/[a-z]*.py"):
        command = module.stem.rstrip("_").replace("_", "-")
        named = re.search(rf"(`|{program} ){command}\b", manual)
        assert named or command == "starter", command  # the Makefile runs that one


def test_the_readmes_examples_run(tmp_path, state, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PENPROOF_STATE", str(state))
    paths = [Path(f"{number}.csv") for number in range(1, 7)]
    for path, ink in zip(paths, [*references(), later(0)], strict=True):
        write_signature(ink, path)
    readme = PAGES[0].read_text()

    commands = re.findall(r"^penproof (.*)", readme, re.MULTILINE)
    statuses = [edge.commands.main(shlex.split(line, comments=True)) for line in commands]
    assert statuses == [0, 0, 0]

    capsys.readouterr()
    (program,) = re.findall(r"```python\n(.*?)```", readme, re.DOTALL)
    exec(program, {"reference_paths": paths[:5], "path": paths[5]})
    assert capsys.readouterr().out == "accept\n"

import re
import shlex
from pathlib import Path

from edge.bundle import MANIFEST, read_bundle
from edge.fleet.layout import read_contents
from edge.fleet.release import BUNDLE
from trainer.commands import main

MANUAL = (Path(__file__).parents[2] / "docs" / "training.md").read_text()


def test_the_worked_path_runs_as_it_is_written(
    training_folder, unseen_folder, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    Path("CORPUS").symlink_to(training_folder)
    Path("OTHER_CORPUS").symlink_to(unseen_folder)
    assert main(["init", "REPO", "--keys", "KEYS"]) == 0

    for line in re.search(r"```sh\n(.*?)```", MANUAL, re.DOTALL)[1].splitlines():
        program, *arguments = shlex.split(line)
        assert (program, main(arguments)) == ("penproof-train", 0), line

    assert read_bundle(Path("bundle")).manifest.version in Path("report.html").read_text()
    published = read_contents(Path("REPO")).files[f"{BUNDLE}/{MANIFEST}"]
    assert published == Path("bundle", MANIFEST).read_bytes()

import re
import shlex
from pathlib import Path

from edge.store.settings import load_settings
from firmware_bridge import write_signature
from rigs.kiosks import later, references

MANUAL = (Path(__file__).parents[2] / "docs" / "evidence.md").read_text()


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", MANUAL, re.DOTALL)


def test_the_manuals_worked_path_runs_as_it_is_written(bank, run, tmp_path):
    (settings,) = blocks("toml")
    (bank.state / "penproof.toml").write_text(settings)
    bank.release("accept")
    names = [f"reference-{number}.csv" for number in range(5)]
    for name, ink in zip([*names, "signature.csv"], [*references(), later(0)], strict=True):
        write_signature(ink, tmp_path / name)
    (tmp_path / "order.pdf").write_bytes(b"A payment order")
    assert "asks for consent" in run("penproof", "enroll", "4071", *names).err
    assert run("penproof", "enroll", "4071", *names, "--consented").status == 0

    said = ""
    for line in "".join(blocks("sh")).splitlines():
        command, _, file = line.partition(" > ")
        ran = run(*shlex.split(command))
        assert ran.status == 0, (line, ran.err)
        if file:
            (tmp_path / file).write_text(ran.out)
        said += ran.out
    assert load_settings(bank.state).privacy.consent in said
    assert "a legal hold keeps the evidence of TX-12" in said
    assert "cannot say that the customer saw it" in (tmp_path / "TX-12.evidence.html").read_text()
    assert (tmp_path / "examiner" / "attempt-1.iso").exists()
    assert run("penproof", "evidence", "4071", "--transaction", "TX-12", "--out", "f").status == 2

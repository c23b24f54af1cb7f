import json
import subprocess
import sys

import pytest

from edge.commands import main
from edge.kiosk import host
from firmware_bridge import read_signature, write_signature
from firmware_bridge.simulation import SimulatedPad
from tests.pens.support import assert_same_shape, scribble
from trainer.corpus import load_corpus

PENPROOF = [sys.executable, "-c", "import sys, edge.commands; sys.exit(edge.commands.main())"]


def run_with_a_signer(pad, *words):
    """Signs at each prompt. Returns the exit status and standard output."""
    command = [*PENPROOF, *map(str, words), "--device", f"{pad.device},pause_s=1"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as process:
        for line in process.stderr:
            if line.startswith(("Sign on", "Scribble on")):
                pad.sign(scribble(3), paced=False)
        return process.wait(), process.stdout.read()


def test_inspect(tmp_path, capsys):
    (tmp_path / "ink.csv").write_text("x_mm,y_mm,stroke\n0,0,1\n30,10,1\n20,5,2\n")
    assert main(["inspect", str(tmp_path / "ink.csv")]) == 2
    assert "no timing" in capsys.readouterr().err
    assert main(["inspect", str(tmp_path / "ink.csv"), "--rate", "50", "--json"]) == 0
    expected = {"strokes": 2, "samples": 3, "duration_s": 0.14, "width_mm": 30, "height_mm": 10}
    assert json.loads(capsys.readouterr().out).items() >= expected.items()


def test_convert_replaces_nothing_unasked(tmp_path, capsys):
    source, target = tmp_path / "ink.csv", tmp_path / "ink.inkml"
    write_signature(scribble(), source)
    target.write_text("precious")
    assert main(["convert", str(source), str(target)]) == 2
    assert "--force" in capsys.readouterr().err and target.read_text() == "precious"
    assert main(["convert", str(source), str(target), "--force"]) == 0
    assert_same_shape(read_signature(target), scribble())
    assert main(["convert", str(source), str(tmp_path / "ink.png")]) == 2
    assert not (tmp_path / "ink.png").exists()


def test_record_makes_a_corpus_that_the_trainer_reads(tmp_path):
    corpus = tmp_path / "corpus"
    with SimulatedPad() as pad:
        for extra in (["--count", 2], ["--count", 1], ["--count", 1, "--forgeries"]):
            assert (
                run_with_a_signer(pad, "record", corpus, "w1", "--state", tmp_path, *extra)[0] == 0
            )
    (writer,) = load_corpus(corpus)
    assert (writer.name, len(writer.genuine), len(writer.forgeries)) == ("w1", 3, 1)
    assert_same_shape(writer.genuine[2], scribble(3))
    assert (corpus / "w1/003.csv").stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("writer", ["../up", ".", "a/b"])
def test_record_keeps_a_writer_inside_the_corpus(tmp_path, writer, capsys):
    assert main(["record", str(tmp_path / "corpus"), writer]) == 2
    assert "writer's name" in capsys.readouterr().err and not list(tmp_path.iterdir())


def test_doctor_measures_a_working_pad_and_explains_a_missing_one(tmp_path):
    words = ["doctor", "--json", "--seconds", 2, "--state", tmp_path]
    with SimulatedPad() as pad:
        status, output = run_with_a_signer(pad, *words)
        facts = json.loads(output)
        assert (status, facts["device_state"], facts["problems"]) == (0, "ready", [])
        assert facts["rate_hz"] == 133 and facts["contact_by_both"] > 100
        pad.unplug()
        status, output = run_with_a_signer(pad, *words)
    facts = json.loads(output)
    assert (status, facts["device_state"]) == (2, "unplugged")
    assert "cable" in facts["problems"][0]


def test_doctor_reports_swap_on_a_kiosk(tmp_path, monkeypatch, capsys):
    for name, text in {host.SET_UP_MARK: "", "proc/swaps": "Filename\n/var/swap\n"}.items():
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(host.host_problems, "__defaults__", (tmp_path,))
    with SimulatedPad() as pad:
        state = ["--state", str(tmp_path / "state")]
        assert main(["doctor", "--device", pad.device, "--seconds", "0", *state]) == 2
    assert "Problem: swap is on" in capsys.readouterr().out


def test_doctor_outlives_an_onnxruntime_that_dies_on_import(tmp_path):
    (tmp_path / "onnxruntime.py").write_text("import signal; signal.raise_signal(signal.SIGILL)")
    command = [*PENPROOF, "doctor", "--seconds", "0", "--state", tmp_path]
    command[2] = f"import sys; sys.path.insert(0, {str(tmp_path)!r}); {command[2]}"
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 2 and "Problem: onnxruntime does not start" in result.stdout


def test_reading_files_and_simulating_need_no_linux_module(tmp_path):
    script = """
import sys
sys.modules.update(dict.fromkeys(["evdev", "fcntl", "termios", "tty", "serial"]))
from edge.commands import convert, devices, doctor, inspect, record
from firmware_bridge.simulation import through_evdev
from firmware_bridge.synthetic import SyntheticWriter
print(len(through_evdev(SyntheticWriter(1).sign())))
"""
    assert int(subprocess.check_output([sys.executable, "-c", script])) > 50

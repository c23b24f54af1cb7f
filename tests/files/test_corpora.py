"""Whose signature each file in a folder is, and enrolling all of them."""

import json
import shutil

import pytest

from edge.commands import main
from firmware_bridge import write_signature
from firmware_bridge.files.folders import CorpusError, list_corpus
from firmware_bridge.synthetic import SyntheticWriter
from tests.files.support import FIELD
from trainer.corpus import load_corpus, open_corpus, read_all


def listed(root, names):
    """Each writer's files, with a `!` before the forged ones."""
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    return {
        writer: " ".join("!" * file.forged + file.path.stem for file in files)
        for writer, files in list_corpus(root).items()
    }


def test_sigcomp2011_as_shipped():
    writers = load_corpus(FIELD / "sigcomp-layout")
    assert [(w.name, len(w.genuine), len(w.forgeries)) for w in writers] == [
        ("001", 6, 6),
        ("002", 6, 6),
    ]
    assert writers[0].genuine[0].device == "SigComp2011"


LAYOUTS = {
    "SigComp2011, training": (
        "zh/Online Genuine/001_2.HWR, zh/Online Genuine/002_1.HWR, zh/Offline Genuine/001_2.png,"
        " zh/Online Forgeries/0102001_1.HWR",
        {"zh/001": "!0102001_1 001_2", "zh/002": "002_1"},
    ),
    "SigComp2011, test": (
        "Questioned(9)/013/01_013.HWR, Questioned(9)/013/01_0113013.HWR, Ref(5)/013/13_013.HWR",
        {"013": "13_013 01_013 !01_0113013"},
    ),
    "SigComp2009, training": (
        "NISDCC-001_001_001.hwr, NISDCC-021_001_001.hwr, NISDCC-002_002_001.hwr",
        {"001": "NISDCC-001_001_001 !NISDCC-021_001_001", "002": "NISDCC-002_002_001"},
    ),
    "SigComp2009, evaluation": (
        "genuines/NFI-02301023.hwr, forgeries/NFI-00602023.hwr",
        {"023": "!NFI-00602023 NFI-02301023"},
    ),
    "MOBISIG": (
        "USER1/SIGN_GEN_USER1_USER1_1.csv, USER1/SIGN_FOR_USER1_USER2_1.csv",
        {"USER1": "!SIGN_FOR_USER1_USER2_1 SIGN_GEN_USER1_USER1_1"},
    ),
    "kinds above writers": (
        "genuine/ada/10.csv, genuine/ada/2.csv, Forged/ada/1.csv, genuine/bo/1.csv",
        {"ada": "!1 2 10", "bo": "1"},
    ),
    "kinds in names": (
        "ada/1.csv, ada/forgery-1.csv, ada_forg/2.csv, ada/fake/3.csv, forget/1.csv",
        {"ada": "1 !3 !forgery-1 !2", "forget": "1"},
    ),
    "kinds among other words": (
        "ada/1.csv, ada/ForgedByBo/2.csv, ada/adaFake3.csv, bo_genuine/1.csv, bo_forged/2.csv",
        {"ada": "1 !adaFake3 !2", "bo": "!2 1"},
    ),
    "kinds as letters": (
        "ada/f1.csv, ada/g1.csv, bo/f1.csv, cy/F_G_1.csv",
        {"ada": "!f1 g1", "bo": "f1", "cy": "F_G_1"},
    ),
    "sittings": (
        "ada/2023-05-01/1.csv, ada/2024/2.csv, bo/visit1/1.csv, bo/visit2/2.csv",
        {"ada": "1 2", "bo": "1 2"},
    ),
    "corpus files in a bank's folders": (
        "ada/U1S1.TXT, ada/new.csv, ada/forgeries/U2S1.TXT, bo/1.csv, notes.txt",
        {"ada": "!U2S1 new U1S1", "bo": "1"},
    ),
}


@pytest.mark.parametrize(("names", "writers"), LAYOUTS.values(), ids=LAYOUTS)
def test_layouts(tmp_path, names, writers):
    assert listed(tmp_path, names.split(", ")) == writers


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        ("genuine/a1.csv, forged/a1.csv", "does not say whose it is"),
        ("GenuineData/a1.csv, ForgedData/a1.csv", "does not say whose it is"),
        ("true/a1.csv, false/a1.csv", "does not say whose it is"),
        ("genuine_2023/ada/1.csv, forged_2023/ada/1.csv", "one kind of signature"),
        ("G/a1.csv, F/a1.csv", "name them genuine and forged"),
        ("g/ada/1.csv, f/ada/1.csv", "name them genuine and forged"),
        ("train/ada/1.csv, train/bo/1.csv", "may be writers or one writer's sittings"),
    ],
)
def test_folders_of_a_kind_or_of_several_people_are_never_writers(tmp_path, names, cause):
    with pytest.raises(CorpusError, match=cause):
        listed(tmp_path, names.split(", "))


def test_sittings_stay_in_step_when_a_file_is_unreadable(tmp_path):
    listed(tmp_path, ["ada/session1/1.csv", "ada/session1/2.csv", "ada/session2/1.csv"])
    for name in ("session1/2.csv", "session2/1.csv"):
        shutil.copy(FIELD / "phone-gaps.csv", tmp_path / "ada" / name)
    (ada,), faults = read_all(open_corpus(tmp_path))
    assert (len(ada.genuine), list(ada.sittings), len(faults)) == (2, [1, 2], 1)


def test_a_corpus_is_enrolled_in_one_command(tmp_path, capsys):
    corpus, state = tmp_path / "corpus", ["--state", str(tmp_path / "state")]
    for seed, (name, count) in enumerate({"ada": 6, "bo": 2, "cy": 5, "di": 5}.items()):
        (corpus / name / "forgeries").mkdir(parents=True)
        write_signature(SyntheticWriter(seed).forge(0), corpus / name / "forgeries" / "0.csv")
        for take in range(count):
            write_signature(SyntheticWriter(seed).sign(0, take), corpus / name / f"{take}.iso")
    (corpus / "cy" / "3.iso").write_text("lost")
    command = ["enroll", "--corpus", str(corpus), "--references", "5", "--json", *state]

    assert main(command) == 2
    out, err = capsys.readouterr()
    result = json.loads(out)
    assert (result["enrolled"], list(result["refused"])) == (["ada", "di"], ["bo", "cy"])
    assert "3.iso: no signature found" in result["refused"]["cy"]
    assert "4 of 4: 'di' enrolled" in err
    assert main(["verify", "ada", str(corpus / "ada" / "5.iso"), *state]) == 0

    capsys.readouterr()
    assert main(command) == 2
    assert "enrolled already" in json.loads(capsys.readouterr().out)["refused"]["ada"]
    for name in ("bo", "cy"):
        shutil.rmtree(corpus / name)
    assert main([*command, "--replace"]) == 0

import json
import shutil
import subprocess
import sys
from dataclasses import replace

import msgspec
import numpy as np
import pytest
from sklearn.svm import SVC

from edge import Template, Verifier, read_signature
from edge.scoring import personal
from edge.template import TemplateError
from firmware_bridge.synthetic import SyntheticWriter
from tests.training.support import bundle_of, training, unseen, write_corpus
from trainer.corpus import Writer
from trainer.evaluation import evaluate
from trainer.evaluation.protocol import pooled, score_corpus, score_forms
from trainer.export import revise, write_bundle
from trainer.personal import _NETWORK, Personaliser, _graph
from trainer.thresholds import LIMITS, fit_operating_point
from trainer.training import hold_out

both = pytest.mark.parametrize("recipe", ["svm-2", "combined"])
WITHOUT_TRAINER = """
import sys
sys.modules.update(dict.fromkeys(["trainer", "sklearn", "scipy", "onnx", "skl2onnx", "joblib"]))
from edge.commands import main
sys.exit(main())
"""


def model_for(verifier, references):
    return Personaliser(verifier.bundle)([*map(verifier.prepare, references)])


def test_svm_2_is_the_svm_of_the_shared_examples_and_the_references():
    verifier, writer = Verifier(bundle_of("svm-2")), unseen()[0]
    references, probes = writer.genuine[:5], [*writer.genuine[5:9], *writer.forgeries[:4]]
    own, tested = (
        np.array([verifier.prepare(each).descriptions["ivector"] for each in signatures])
        for signatures in (references, probes)
    )
    examples = personal.Examples(verifier.bundle.files[personal.EXAMPLES])
    svm = SVC(C=examples.cost, gamma=examples.gamma, class_weight="balanced")
    svm.fit([*examples.offsets, *(own - own.mean(axis=0))], [*examples.genuine, *[True] * 5])
    scale = verifier.bundle.manifest.settings.personal
    expected = scale.gain * svm.decision_function(tested - own.mean(axis=0)) + scale.bias

    template = verifier.enroll(references, model_for(verifier, references))
    assert [verifier.verify(template, p).score for p in probes] == pytest.approx(expected, abs=5e-3)


@both
def test_a_template_keeps_its_model_and_without_one_the_shared_scorer_decides(recipe):
    verifier, (*references, probe) = Verifier(bundle_of(recipe)), unseen()[0].genuine[:6]
    own = verifier.enroll(references, model_for(verifier, references))
    result = verifier.verify(Template.from_bytes(own.to_bytes()), probe)
    shared = verifier.verify(verifier.enroll(references), probe)
    settings = verifier.bundle.manifest.settings
    assert shared.score == result.evidence[settings.decided_by]
    expected = result.evidence["personal"] + settings.personal.shared_weight * shared.score
    assert result.score == expected == verifier.verify(own, probe).score
    assert shared.score != result.score


@both
def test_the_thresholds_hold_with_and_without_a_model(recipe):
    bundle, (_, held_out) = bundle_of(recipe), hold_out(training(), np.random.default_rng(0))
    forms = score_forms(Verifier(bundle), held_out)
    for name, limits in LIMITS.items():
        needed = [fit_operating_point(scores, limits)[0].accept for scores in forms]
        assert bundle.manifest.operating_points[name].accept == pytest.approx(max(needed))
        if name == "standard":
            assert needed[0] == pytest.approx(needed[1], abs=1e-4)


@both
def test_no_forgery_or_probe_of_a_writer_reaches_their_model(recipe):
    verifier, writers = Verifier(bundle_of(recipe)), unseen()[:2]
    fewer = [Writer(writer.name, writer.genuine[:6]) for writer in writers]
    whole, cut = (score_corpus(verifier, each, strangers=0) for each in (writers, fewer))
    assert pooled(cut, "genuine").tolist() == [writer.genuine[0] for writer in whole]


def test_combined_tells_forgers_from_writers_on_a_tablet_with_other_units():
    def in_other_units(signatures):
        return [replace(s, x=s.x * 3000, y=s.y * 3000, unit="device") for s in signatures]

    corpus = [Writer(w.name, *map(in_other_units, (w.genuine, w.forgeries))) for w in unseen()]
    figures = evaluate(Verifier(bundle_of("combined")), corpus)
    assert figures.skilled_eer < 25
    assert figures.random_eer < 10


def test_a_first_release_bundle_gets_no_network_that_its_thresholds_do_not_suit():
    bundle = bundle_of("combined")
    settings = msgspec.structs.replace(
        bundle.manifest.settings, personal=personal.PersonalSettings("network")
    )
    assert model_for(Verifier(revise(bundle, settings=settings)), unseen()[0].genuine[:5]) is None


def test_a_probe_without_a_channel_that_the_network_uses_meets_the_shared_scorer():
    verifier, writer = Verifier(bundle_of("combined")), SyntheticWriter(3)
    references = [writer.sign(take=take) for take in range(5)]
    ones = {"hidden": np.ones((1, 1)), "hidden_bias": np.ones(1)}
    on_pressure = _graph(_NETWORK, np.ones(1), np.ones(1), features=np.array([23]), **ones)
    template = verifier.enroll(references, personal.pack(verifier.bundle.digest, on_pressure))
    assert "personal" in verifier.verify(template, writer.sign(1)).evidence
    result = verifier.verify(template, replace(writer.sign(1), pressure=None))
    assert result.score == result.evidence["closeness"]


@both
def test_an_unusable_model_is_refused_at_enrolment(recipe):
    verifier, references = Verifier(bundle_of(recipe)), unseen()[0].genuine[:5]
    good = msgspec.msgpack.decode(model := model_for(verifier, references))
    for bad, cause in [
        (model[:-9], "truncated"),
        (bytes(2 << 20), "over 1 MiB"),
        (msgspec.msgpack.encode(good | {"format": 2}), "format 2"),
        (msgspec.msgpack.encode(good | {"bundle": "0" * 64}), "another bundle"),
        (msgspec.msgpack.encode(good | {"graph": b"no graph"}), "unusable"),
    ]:
        with pytest.raises(TemplateError, match=cause):
            verifier.enroll(references, bad)


@both
def test_customers_verify_with_their_models_on_a_kiosk_without_the_trainer(
    recipe, tmp_path, office, office_cli, kiosk_cli, unseen_folder
):
    write_bundle(bundle_of(recipe), bundle := tmp_path / "bundle")
    state = ["--state", tmp_path / "state"]
    office.add_member("north", kiosk_cli("identity", *state).out.strip())
    office.publish(bundle)
    assert kiosk_cli("trust", office.repo / "root.json", *state).status == 0
    assert kiosk_cli("update", office.repo, *state).status == 0

    # One is enrolled at head office, and the other at the kiosk.
    files = {w.name: [unseen_folder / w.name / f"{n}.csv" for n in range(6)] for w in unseen()[:2]}
    central, local = files
    (tmp_path / "new" / central).mkdir(parents=True)
    for path in files[central][:5]:
        shutil.copy(path, tmp_path / "new" / central)
    assert kiosk_cli("enroll", local, *files[local][:5], *state).status == 0
    assert kiosk_cli("export", tmp_path / "local.pack", local, *state).status == 0
    for source in ("new", "local.pack"):
        options = ["--keys", tmp_path / "keys", "--bundle", bundle, "--overwrite", "--json"]
        ran = office_cli(
            "personalise", tmp_path / source, office.repo, *options, "--out", tmp_path / "p"
        )
        assert ran.status == 0, ran.err
        assert (ran.facts["customers"], ran.facts["with_model"]) == (1, 1)
        assert kiosk_cli("import", tmp_path / "p", *state).status == 0

    verifier = Verifier.load(bundle)
    for name, paths in files.items():
        words = ["verify", name, paths[5], *state, "--json"]
        done = subprocess.run([sys.executable, "-c", WITHOUT_TRAINER, *words], capture_output=True)
        *references, probe = map(read_signature, paths)
        expected = verifier.verify(
            verifier.enroll(references, model_for(verifier, references)), probe
        )
        assert "personal" in expected.evidence
        assert json.loads(done.stdout)["score"] == pytest.approx(expected.score, abs=1e-3)


def test_personalise_names_what_it_cannot_use(tmp_path, office, office_cli, kiosk_cli):
    office.add_member("north", kiosk_cli("identity", "--state", tmp_path / "state").out.strip())
    write_bundle(bundle_of("svm-2"), tmp_path / "svm-2")
    write_bundle(Verifier.load().bundle, tmp_path / "starter")
    customers = write_corpus(tmp_path / "few", [Writer("ada", unseen()[0].genuine[:2])])
    for bundle, cause in (("starter", "no per-writer models"), ("svm-2", "ada has 2 references")):
        options = ["--keys", tmp_path / "keys", "--bundle", tmp_path / bundle]
        ran = office_cli("personalise", customers, office.repo, *options, "--out", tmp_path / "p")
        assert (ran.status, cause in ran.err) == (2, True), ran.err
        assert not (tmp_path / "p").exists()

import json
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest

from firmware_bridge import UnusableSignature, read_signature, write_signature
from firmware_bridge.files import MAX_FILE_BYTES
from tests.files.samples import CSV, EVEMU, EVTEST, HWR, INKML, POINTS, SUSIG, SVC, WEB_PAD
from tests.files.support import assert_holds, parse
from tests.pens.support import scribble


def test_svc():
    ink = parse(SVC)
    assert_holds(ink, t=[0, 0.01, 0.14, 0.15], y=[20, 21, 22, 23], stroke_starts=[0, 2])
    assert_holds(ink, pressure=np.array([0, 1023, 9, 9]) / 1023)
    assert ink.tilt[:3] == pytest.approx(np.array([[45, 0], [0, 0], [0, 45]]))


def test_a_corpus_format_is_one_model_with_one_scale_of_pressure():
    assert [parse(SVC).device, parse(HWR, ".hwr").device] == ["SVC2004", "SigComp2009"]
    assert (parse(SUSIG).device, parse(SUSIG).pressure[0]) == ("SUSIG", 51 / 1023)
    assert [parse(text).device for text in (CSV, WEB_PAD, EVEMU)] == [None] * 3
    named = "t,x,y,pressure,device_model\n0,1,1,{},Pad\n10,2,2,{},Pad"
    assert [parse(named.format(*p)).device for p in ((0.2, 0.4), (200, 400))] == ["Pad", None]


def test_a_log_names_its_tablet_only_with_a_whole_header():
    described = EVEMU.replace("A: 00", "I: 0003 056A 00b9 0100\nA: 00")
    as_evtest = EVTEST.replace("1.0.1", "1.0.1\nInput device ID: bus 0x3 vendor 0x56a product 0xb9")
    assert parse(described).device == parse(as_evtest).device == "Pen (056a:00b9)"
    assert parse(described.replace("A: ", "# ")).device is None


def test_susig_is_turned_upright_and_its_clock_unwrapped():
    assert_holds(parse(SUSIG), t=[0, 0.01, 0.21, 0.22], y=[-5, -6, -7, -8], stroke_starts=[0, 2])


def test_sigcomp_lifts_take_time_and_markers_none():
    assert_holds(parse(HWR, ".HWR"), t=[0, 0.005, 0.02], x=[1, 2, 5], stroke_starts=[0, 2])
    assert_holds(parse("1 2 9\n2 3 8\n", ".hwr", rate_hz=100), t=[0, 0.01])


def test_inkml_contexts_resolution_and_differences():
    ink = parse(INKML)
    assert ink.unit == "mm"
    assert_holds(ink, x=[10, 9.78, 9.58, 9.28, 8.98, 0.08], y=[-1, -2.3, -3.8, -4.8, 0, -0.7])
    assert_holds(ink, pressure=[0.5, 0.55, 0.6, 0.65, 1, 0.25], stroke_starts=[0, 5])
    assert_holds(ink, t=[0, 0.02, 0.04, 0.06, 0.08, 0.2])


def test_inkml_times_may_count_from_each_trace():
    channels = "".join(f'<channel name="{name}"/>' for name in "XYT")
    traces = "".join(f'<trace timeOffset="{ms}">1 1 0, 2 2 10</trace>' for ms in (100, 500))
    ink = parse(f"<ink><traceFormat>{channels}</traceFormat>{traces}</ink>")
    assert_holds(ink, t=[0, 0.01, 0.4, 0.41])


def test_signature_pad():
    ink = parse(WEB_PAD)
    assert_holds(ink, t=[0, 0.016, 0.032, 0.3], y=[-7, -8, -9, -7], stroke_starts=[0, 3])
    assert ink.pressure is None  # A mouse always says 0.5.
    assert_holds(parse(json.dumps([POINTS])), x=[5, 5, 5])


@pytest.mark.parametrize(
    "log",
    [EVEMU, EVTEST, *(f"> > {log}".replace("\n", " \n> > ") for log in (EVEMU, EVTEST))],
    ids=len,
)
def test_event_logs(log):
    assert_holds(parse(log), t=[0, 0.008], x=[1, 3], y=[99, 99], surface=[200, 100])


@pytest.mark.parametrize(
    "text",
    [
        CSV,
        "\ufeff" + CSV.replace("\n", "\r"),
        CSV.replace(",", ";").replace(".", ",").replace("-", "\u2212"),
        CSV.replace(",", "\t").upper().replace("\n", "\t\t\n\n"),
        'Signature of "A", 2 strokes\n\n' + CSV.replace(",", " "),
        'Note,"X (mm)","Y (mm)",Time,Pressure\n,mm,mm,ms,\na,1.5,-2,0,.25\n,2.5,3,10,.5\n,3,4,20,0\n,4,5,200,1',  # noqa: E501
        "t_ms,x_mm,y_mm,pen_down,pressure,tilt_x\n0,1.5,-2,1,.25\n10,2.5,3,1,.5\n20,3,4,0,1\n200,4,5,1,1",
    ],
)
def test_csv_as_people_save_it(text):
    ink = parse(text)
    assert_holds(ink, t=[0, 0.01, 0.2], x=[1.5, 2.5, 4], y=[-2, 3, 5], stroke_starts=[0, 2])
    assert_holds(ink, pressure=[0.25, 0.5, 1])
    assert ink.unit == "mm"


@pytest.mark.parametrize(
    "text",
    ["x,y\n1,2\n3,4", "<ink><trace>1 2, 3 4</trace></ink>", '[[{"x":1,"y":2},{"x":3,"y":4}]]'],
)
def test_ink_with_no_timing_needs_a_rate(text):
    with pytest.raises(UnusableSignature, match=r"no timing.*--rate"):
        parse(text)
    with pytest.raises(UnusableSignature, match="rate must lie"):
        parse(text, rate_hz=float("nan"))
    assert_holds(parse(text, rate_hz=50), t=[0, 0.02])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (" \n", "empty"),
        ("Dear Sir", "no signature found"),
        ("t\0,\0x\0", "UTF-16"),
        (SVC.rsplit("13", 1)[0], "promises 4 points but 3"),
        (SVC[:-9], "line 5 has 3 values"),
        (CSV.replace("2.5", "NaN"), "line 3 has 'NaN'"),
        (CSV[:-8], "line 4 has ''"),
        (CSV.replace("1.5", "1,5"), "line 2 has 6 values under 5"),
        (CSV.replace("0.2,", "-1,"), "backwards"),
        (CSV.replace("stroke", "x_mm"), "names x_mm twice"),
        ('t,x,y,note\n0,1,1,"a\n.01,2,2,b', "not a readable CSV"),
        ("t_s,x,y\n0,1,1\n10,2,2", "unit of time"),
        ("t;x;y\n0;998;1\n10;1.002;2", "1.002 in column x may be"),
        ('t,x,y\n0,"1,998",1\n10,"2,002",2', "1,998 in column x may be"),
        ("t,x,y", "no ink"),
        ("[]", "no ink"),
        ("```json\n" + WEB_PAD, "other text before its JSON"),
        (WEB_PAD[:-9], "truncated"),
        ('[{"style":' + "[" * 9000, "not readable JSON"),
        ("[" * 100_000, "more than 20,000 arrays"),
        ("x,y\n" + "1,1\n" * 250_000, "more than 250,000 lines"),
        ("<svg/>", "not InkML"),
        ('<!DOCTYPE i [<!ENTITY a "1 2">]><ink><trace>&a;</trace></ink>', "not readable XML"),
        ("<ink>" + "<traceGroup>" * 2000 + "</traceGroup>" * 2000 + "</ink>", "nest more than"),
        ('<ink><context xml:id="a" contextRef="#a"/></ink>', "nest more than"),
        ("<ink><trace>1 2, 3</trace></ink>", "point 2"),
        (EVEMU + "E: 0.009000 0000 0003 0000", "events were lost"),
        (EVEMU + "E: 0.009000 00", "line 10"),
        (EVEMU.replace("014a", "014b"), "no ink"),
    ],
    ids=lambda value: value[:24],
)
def test_bad_files_name_their_fault(text, cause):
    with pytest.raises(UnusableSignature, match=cause):
        parse(text)


def test_errors_name_the_file(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    with pytest.raises(UnusableSignature, match=r"huge\.csv: the file is larger than 8 MB"):
        read_signature(tmp_path / "huge.csv")


@pytest.mark.parametrize("suffix", [".csv", ".inkml"])
@pytest.mark.parametrize("unit", ["mm", "device"])
def test_written_files_read_back(tmp_path, suffix, unit):
    ink = scribble()
    ink = replace(ink, unit=unit, device='=Pad, "A" <&>', tilt=np.column_stack([ink.x, -ink.y]))
    write_signature(ink, tmp_path / f"ink{suffix}")
    again = read_signature(tmp_path / f"ink{suffix}")
    assert (again.unit, again.device) == (unit, ink.device)
    channels = ("t", "x", "y", "stroke_starts", "pressure", "tilt")
    assert_holds(again, **{name: getattr(ink, name) for name in channels})


def test_the_picture_is_upright_and_shows_a_dot(tmp_path):
    write_signature(parse("t,x,y,stroke\n0,0,0,1\n.01,10,5,1\n.2,5,5,2"), tmp_path / "ink.svg")
    paths = [path.get("d") for path in ElementTree.parse(tmp_path / "ink.svg").getroot()]
    assert paths == ["M20.0,520.0 L20.0,520.0 1020.0,20.0", "M520.0,20.0 L520.0,20.0"]

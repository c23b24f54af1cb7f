"""Files as other programs save them, and every kind of fault that they stand for."""

import json

import numpy as np
import pytest

from firmware_bridge import UnusableSignature, read_signature
from tests.files.support import FIELD, assert_holds, parse

# Seconds, whether it has pressure, and whether it leaves the direction of y open.
RIGHT = {
    "hover-ms.svc": (1.784, True, True),
    "count-one-short.svc": (1.784, True, True),
    "phone-gaps.csv": (3.099, True, True),
    "phone-strokenumber.csv": (3.099, True, True),
    "trace-offsets.inkml": (3.27, True, False),
    "mixed-contexts.inkml": (1.71, False, False),
    "starts-mid-stroke.evtest": (1.776, True, False),
    "old-sync-name.evtest": (1.776, True, False),
    "quoted.evtest": (1.776, True, False),
    "control.evtest": (1.776, True, False),
    "columns.json": (3.099, True, True),
    "jsignature.json": (1.71, False, False),
    "segments.json": (1.71, False, False),
    "no-count-line.txt": (3.099, False, True),
}


@pytest.mark.parametrize("path", sorted(FIELD.glob("*.*")), ids=lambda path: path.name)
def test_each_field_input_gives_its_right_values(path):
    needs_rate = path.suffix == ".inkml" or path.stem in ("jsignature", "segments")
    ink = read_signature(path, 100 if needs_rate else None)
    seconds, *channels = RIGHT[path.name]
    assert (ink.stroke_starts.tolist(), len(ink), ink.device) == ([0, 50, 100], 150, None)
    assert ink.duration_s == pytest.approx(seconds, abs=0.001)
    assert [ink.pressure is not None, ink.may_be_upside_down] == channels
    assert np.ptp(ink.x) / np.ptp(ink.y) == pytest.approx(3, abs=0.01)
    assert (ink.x[0], ink.y[0]) == (ink.x.min(), ink.y.max())
    if path.suffix == ".inkml":
        assert (ink.unit, np.ptp(ink.x)) == ("mm", pytest.approx(60))


def test_y_can_be_given_only_where_the_file_leaves_it_open():
    phone, inkml = (FIELD / name for name in ("phone-gaps.csv", "trace-offsets.inkml"))
    assert (read_signature(phone, y_grows="up").y == -read_signature(phone).y).all()
    assert (read_signature(inkml, 100, y_grows="up").y == read_signature(inkml, 100).y).all()
    ink = parse("t,x,y,tilt_x,tilt_y\n0,1,2,3,4", y_grows="down")
    assert_holds(ink, y=[-2], tilt=[[3, -4]])
    with pytest.raises(ValueError, match="y_grows"):
        read_signature(phone, y_grows="Down")


def table(header, *columns):
    return "\n".join([header, *(",".join(map(str, row)) for row in zip(*columns, strict=True))])


STEADY, X = [0, 10, 20, 30, 40, 50], [1, 2, 3, 7, 8, 9]


@pytest.mark.parametrize(
    ("name", "marks"),
    [
        *(
            (name, [4, 4, 4, 5, 5, 5])
            for name in ("Stroke ID", "strokeIndex", "segment", "stroke_no")
        ),
        ("new_stroke", [1, 0, 0, 1, 0, 0]),
        ("EndPts", ["FALSE", "FALSE", "TRUE"] * 2),
        ("button", [0, 1, 1, 0, 1, 1]),
        ("stroke", [0, 1, 1, 0, 1, 1]),
        ("path_id", [0, 0, 0, 1, 1, 1]),
        ("drag", ["false", "true", "true"] * 2),
        ("action", ["ACTION_DOWN", "ACTION_MOVE", "ACTION_UP"] * 2),
        ("type", ["touchstart", "touchmove", "touchmove"] * 2),
    ],
)
def test_strokes_under_their_usual_names(name, marks):
    assert_holds(parse(table(f"t,x,y,{name}", STEADY, X, X, marks)), x=X, stroke_starts=[0, 3])


@pytest.mark.parametrize(
    ("name", "marks"),
    [
        ("pen_status", [1, 0, 0, 0, 1, 1]),
        ("penDown", ["true", "false", "false", "false", "true", "true"]),
        ("pen_up", [0, 1, 1, 1, 0, 0]),
        *((name, [1, 0, 0, 0, 1, 1]) for name in ("is_pen_down", "isDrawing", "on_surface", "pen")),
        ("button,buttons", ["0,1", "0,0", "0,0", "0,0", "0,1", "0,1"]),
        ("button,event", ["0,down", "0,up", "0,move", "0,move", "0,down", "0,move"]),
        ("state", ["contact", "hover", "hover", "hover", "contact", "contact"]),
        ("state", ["down", "in-air", "in-air", "in-air", "down", "down"]),
        ("stroke_id", [0, -1, -1, -1, 1, 1]),
        ("stroke", [1, 0, 0, 0, 2, 2]),
        ("stroke,pressure", ["1,.5", "1,0", "1,0", "1,0", "2,.4", "2,.3"]),
        ("status,p", ["1,.5", "2,0", "2,0", "2,0", "1,.4", "1,.3"]),
        (
            "event",
            ["pointerdown", "pointerup", "pointermove", "pointermove", "pointerdown", "move"],
        ),
    ],
)
def test_hover_under_its_usual_names(name, marks):
    ink = parse(table(f"t,x,y,{name}", STEADY, X, X, marks))
    assert_holds(ink, x=[1, 8, 9], t=[0, 0.04, 0.05], stroke_starts=[0, 1])


def test_an_ambiguous_flag_names_the_option_that_settles_it():
    text = table("t,x,y,button", STEADY, X, X, [1, 1, 0, 1, 1, 1])
    with pytest.raises(UnusableSignature, match="--zero-flag hover or --zero-flag start"):
        parse(text)
    assert_holds(parse(text, zero_flag="start"), x=X, stroke_starts=[0, 2])
    assert_holds(parse(text, zero_flag="hover"), x=[1, 2, 7, 8, 9], stroke_starts=[0, 2])


def test_a_light_sample_in_a_numbered_stroke_is_ink():
    ink = parse(table("t,x,y,stroke,pressure", STEADY, X, X, [1, 1, 1, 2, 2, 2], [0, 1, 0] * 2))
    assert_holds(ink, x=X, stroke_starts=[0, 3])


@pytest.mark.parametrize(
    ("header", "marks", "cause"),
    [
        ("x,y,t,pen_down", [1, *[0] * 9] * 3, "new_stroke or end_of_stroke"),
        ("x,y,t,stroke", range(30), "every stroke would be one point"),
        ("x,y,t,state", [0] * 12 + [1] * 6 + [0] * 12, "--zero-flag hover, or name the column"),
        ("30", [0] * 10 + [1] * 10 + [2] * 10, "not a pen's status"),
    ],
)
def test_a_column_that_would_throw_away_the_ink_is_refused(header, marks, cause):
    text = table(header, range(30), range(30), range(0, 300, 10), marks)
    with pytest.raises(UnusableSignature, match=cause):
        parse(text if "," in header else text.replace(",", " "))


def test_hover_in_svc2004s_layout_at_its_rate_is_still_hover():
    rows = [f"{n} {n} {10 * n} {int(not 3 <= n < 7)}" for n in range(10)]
    ink = parse("\n".join(["10", *rows]))
    assert_holds(ink, x=[0, 1, 2, 7, 8, 9], stroke_starts=[0, 3])
    assert ink.device is None


def test_svc2004s_layout_at_another_rate_keeps_its_own_clock():
    ink = parse("\n".join(["40", *(f"{n} {n} {5 * n} {min(n, 1)}" for n in range(40))]))
    assert (ink.duration_s, ink.device) == (pytest.approx(0.195), None)


def test_a_gap_is_a_lift_only_if_the_pen_moved():
    paused = [0, 10, 20, 300, 310, 320]
    assert_holds(parse(table("t,x,y", paused, X, X)), stroke_starts=[0, 3])
    assert_holds(parse(table("t,x,y", paused, *[[1, 2, 3, 4, 5, 6]] * 2)), stroke_starts=[0])
    assert_holds(parse(table("t,x,y,stroke", paused, X, X, [1] * 6)), stroke_starts=[0])


@pytest.mark.parametrize("per_ms", [0.001, 1, 1000, 1_000_000])
def test_the_unit_of_a_bare_time_column_is_told_from_its_steps(per_ms):
    stamps = [(1_700_000_000_000 + ms) * per_ms for ms in STEADY]
    assert_holds(parse(table("timestamp,x,y", stamps, X, X)), t=np.array(STEADY) / 1000)


@pytest.mark.parametrize(
    ("header", "sign"),
    [
        ("wacom_time,wacom_x,wacom_y,wacom_pressure,tiltX,tiltY", 1),
        ("Time,Pen.PosX,Pen.PosY,Pen.Pressure,Pen.TiltX,Pen.TiltY", 1),
        ("time [ms],X position,Y position,force,velocity_x,velocity_y", 1),
        ("timeStamp,clientX,clientY,pressure,pageX,pageY", -1),
    ],
)
def test_columns_with_a_vendors_prefix(header, sign):
    pressure = [0.1, 0.2] * 3
    ink = parse(table(header, STEADY, X, X, pressure, [5] * 6, [6] * 6))
    assert_holds(ink, t=np.array(STEADY) / 1000, x=X, y=sign * np.array(X), pressure=pressure)


def test_two_positions_are_not_guessed_between():
    with pytest.raises(UnusableSignature, match="both penx and mousex"):
        parse("t,pen_x,pen_y,mouse_x,mouse_y\n0,1,1,1,1")


def test_json_from_a_tablets_program():
    channels = {"x": X, "y": X, "time": STEADY, "pen_status": [1, 0, 0, 0, 1, 1], "azimuth": X}
    ink = parse(json.dumps({"meta_data": {"lpi": 1025}, "data": channels}))
    assert_holds(ink, y=[1, 8, 9], stroke_starts=[0, 1])
    with pytest.raises(UnusableSignature, match="time is not as long as x"):
        parse(json.dumps(channels | {"time": STEADY[1:]}))


def inkml(channels, body, later=""):
    declared = "".join(f'<channel name="{name}"/>' for name in channels)
    return f"<ink><traceFormat>{declared}{later}</traceFormat>{body}</ink>"


def test_inkml_offsets_give_the_order_of_strokes():
    text = inkml(
        "XY", '<trace timeOffset="500">3 3, 4 4</trace><trace timeOffset="0">1 1, 2 2</trace>'
    )
    assert_holds(parse(text, rate_hz=100), x=[1, 2, 3, 4], t=[0, 0.01, 0.5, 0.51])
    timed = text.replace("<trace t", '<trace duration="20" t')
    assert_holds(parse(timed), t=[0, 0.02, 0.5, 0.52])
    with pytest.raises(UnusableSignature, match=r"overlap.*--rate"):
        parse(text.replace("500", "100"), rate_hz=5)


def test_inkml_offsets_count_from_each_contexts_timestamp():
    strokes = [
        f'<context><timestamp timeString="2020-01-01T00:00:0{second}"/></context>'
        f'<trace timeOffset="100">1 1 5, 2 2 15</trace>'
        for second in (1, 3)
    ]
    assert_holds(parse(inkml("XYT", "".join(strokes))), t=[0, 0.01, 2, 2.01])


def test_inkml_tip_switch():
    regular = inkml("XYS", "<trace>1 1 T, 2 2 T, 3 3 F, 4 4 F, 5 5 T</trace>")
    intermittent = inkml(
        "XY",
        "<trace>1 1, 2 2, 3 3 F, 4 4, 5 5 T</trace>",
        '<intermittentChannels><channel name="S"/></intermittentChannels>',
    )
    for text in (regular, intermittent):
        assert_holds(parse(text, rate_hz=100), x=[1, 2, 5], t=[0, 0.01, 0.04], stroke_starts=[0, 2])


def test_inkml_continuation_is_one_stroke_whose_differences_carry_over():
    begin = """<trace xml:id="a" continuation="begin">1 1, '1 '1</trace>"""
    end = '<trace continuation="end" priorRef="#a">1 1, 1 1</trace>'
    ink = parse(inkml("XY", f"{begin}<trace>9 9</trace>{end}"), rate_hz=100)
    assert_holds(ink, x=[1, 2, 3, 4, 9], t=[0, 0.01, 0.02, 0.03, 0.15], stroke_starts=[0, 4])
    with pytest.raises(UnusableSignature, match="continues one that"):
        parse(inkml("XY", end), rate_hz=100)


def test_a_finger_that_was_down_before_the_log_began():
    frames = [[(0x35, 100), (0x36, 100)], [(0x35, 110)], [(0x39, -1)], [(0x39, 7), (0x35, 900)]]
    log = "".join(
        "".join(f"E: {n / 100:.6f} 0003 {code:04x} {value}\n" for code, value in frame)
        + f"E: {n / 100:.6f} 0000 0000 0\n"
        for n, frame in enumerate(frames)
    )
    assert_holds(parse(log), x=[100, 110, 900], stroke_starts=[0, 2])

"""Lifts that a file shows only in a roundabout way."""

from dataclasses import replace

import numpy as np
import pytest

from firmware_bridge import UnusableSignature, read_signature, write_signature
from tests.files.support import assert_holds, parse

X = np.arange(50, 62)
AIR = np.isin(X, (54, 55, 56))
TWO_STROKES = {"x": X[~AIR], "stroke_starts": [0, 4], "t": (X[~AIR] - 50) / 100}


def table(header, *columns, between=","):
    rows = zip(X, X + 5, (X - 50) * 10, *columns, strict=True)
    return [header, *(between.join(map(str, row)) for row in rows)]


def inkml(channels, *traces):
    named = "".join(f'<channel name="{name}"/>' for name in channels)
    body = "".join(f"<trace>{','.join(points)}</trace>" for points in traces)
    return parse(f"<ink><traceFormat>{named}</traceFormat>{body}</ink>")


def test_no_force_inside_an_inkml_trace_is_hover_unless_it_is_brief():
    points = table("", 9 * ~AIR, between=" ")[1:]
    assert_holds(inkml("XYTF", points), **TWO_STROKES)
    assert_holds(inkml("XYTF", points[:9], points[9:]), x=X[~AIR], stroke_starts=[0, 4, 6])
    for force in (9 * (X != 55), 0 * X):
        assert_holds(inkml("XYTF", table("", force, between=" ")[1:]), x=X, stroke_starts=[0])


def test_a_gap_in_the_only_inkml_trace_is_a_lift():
    points = ["1 1 0", "2 2 10", "3 3 20", "9 9 200", "10 10 210"]
    assert_holds(inkml("XYT", points), stroke_starts=[0, 3], t=[0, 0.01, 0.02, 0.2, 0.21])


@pytest.mark.parametrize("suffix", [".csv", ".inkml"])
def test_nothing_is_guessed_about_a_file_that_penproof_wrote(tmp_path, suffix):
    whole = parse("\n".join(table("x,y,t")))
    light = replace(whole, pressure=0.5 * ~AIR, t=whole.t + 0.2 * (X > 58))
    dotted = replace(whole, x=X * (X > 50), y=X * (X > 50), stroke_starts=[0, 1])
    for number, ink in enumerate((light, dotted)):
        write_signature(ink, path := tmp_path / f"{number}{suffix}")
        assert_holds(read_signature(path), x=ink.x, stroke_starts=ink.stroke_starts)


@pytest.mark.parametrize("marker", ["-1,-1,-1", "-1,-1,40", "0,0,0", "0,0,40"])
def test_a_marker_row_is_a_lift(marker):
    rows = table("x,y,t")
    rows = [*rows[:5], marker, *rows[8:], marker]
    assert_holds(parse("\n".join(rows)), **TWO_STROKES)
    untimed = parse("\n".join(row.rsplit(",", 1)[0] for row in rows), rate_hz=100)
    assert_holds(untimed, x=X[~AIR], stroke_starts=[0, 4])
    assert untimed.t[4] - untimed.t[3] == pytest.approx(0.12)


@pytest.mark.parametrize("first", [-5, -1, 0])
def test_ink_may_pass_through_the_origin(first):
    text = "x,y,t\n" + "\n".join(f"{first + n},{first + n},{10 * n}" for n in range(12))
    assert_holds(parse(text), x=first + np.arange(12), stroke_starts=[0])


@pytest.mark.parametrize("status", [1 + AIR, 2 - AIR])
def test_a_status_of_1_and_2_needs_pressure_to_settle_it(status):
    for rows in (table("x,y,t,status", status), table("", status, between=" ")):
        with pytest.raises(UnusableSignature, match=r"either 1 or 2.*write 0 for the air"):
            parse("\n".join(rows))
    assert_holds(parse("\n".join(table("x,y,t,status,p", status, 9 * ~AIR))), **TWO_STROKES)


@pytest.mark.parametrize(("z", "name"), [(7 * AIR, "pen_up"), (7 * ~AIR, "pressure")])
def test_a_column_z_must_be_named_for_what_it_is(z, name):
    with pytest.raises(UnusableSignature, match=f"column z could be.*{name}"):
        parse("\n".join(table("x,y,t,z", z)))
    assert_holds(parse("\n".join(table(f"x,y,t,{name}", z))), **TWO_STROKES)
    assert_holds(parse("\n".join(table("x,y,t,z,pen_down", z, 1 * ~AIR))), **TWO_STROKES)

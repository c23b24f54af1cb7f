import hashlib
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.errors import BadRequest
from edge.policy.texts import SUMMARY, lines_of, text_digest


@pytest.mark.parametrize(
    "summary",
    [
        "Pay Example Ltd\nDE89 3704 0044 0532 0130 00\n1\u202f250,00\u00a0€\n",
        "Windows\r\nline breaks",
        "<img src=x onerror=alert(1)> &amp; {{ 1 + 1 }}",
        unicodedata.normalize("NFD", "Nguyễn Thị Ánh ≠ 한국"),
        "سكوم \u200eSA03 8000 0000\u200e",
        "סכום: \u200f1,234.00\u00a0\u200f₪",
        "می\u200cرود",
        "क्\u200dष श्रीमती",
        "ශ්\u200dරී ผู้รับเงิน བསྒྲུབས ကျွန်ုပ်",
        "葛\U000e0100城 ☎\ufe0f",
        "x" * 600,
        "line\n" * 12,
    ],
)
def test_real_writing_in_any_script_is_taken_and_hashed_as_it_is(summary):
    SUMMARY.check(summary)
    assert text_digest(summary) == hashlib.sha256(summary.encode()).hexdigest()


@pytest.mark.parametrize(
    ("summary", "cause"),
    [
        ("Pay \u202e0001\u202c", "U\\+202E RIGHT-TO-LEFT OVERRIDE"),
        ("שלום \u2067100\u2069", "U\\+2067"),
        ("Account \u200f12 \u200f34", "U\\+200F"),
        ("Pay 9000\rPay 10", "U\\+000D"),
        ("a\nPay 900\b\b", "line 2 .* U\\+0008"),
        ("\x1b[8mhidden", "U\\+001B"),
        ("1\u200b000", "U\\+200B"),
        ("1\u200d000", "U\\+200D"),
        ("a\u00adb", "U\\+00AD"),
        ("a\u2028b", "U\\+2028"),
        ("a\u3164", "U\\+3164"),
        ("a\U000e0041", "U\\+E0041"),
        ("a\ue000", "U\\+E000"),
        ("a\ud800", "U\\+D800"),
        ("10\u0338", "U\\+0338"),
        ("x" + "\u0301" * 30, "U\\+0301"),
        ("é" + "\ufe00" * 30, "U\\+FE00"),
        ("x" * 601, "601 characters; the limit is 600"),
        ("line\n" * 13, "13 lines; the limit is 12"),
        (" \n", "is empty"),
    ],
)
def test_what_could_mislead_is_refused_by_name(summary, cause):
    with pytest.raises(BadRequest, match=cause):
        SUMMARY.check(summary)


@given(st.text(max_size=4), st.characters(categories=["Cc", "Cf", "Zl", "Zp", "Co"]))
def test_no_hidden_character_passes_after_a_digit(rest, hidden):
    summary = f"Pay 1{hidden}0\n{rest}"
    if hidden == "\n":
        assert lines_of(summary)[:2] == ["Pay 1", "0"]
    else:
        with pytest.raises(BadRequest):
            SUMMARY.check(summary)

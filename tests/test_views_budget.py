import re

import pytest

from labkit.content import CourseError
from labkit.views.budget import budget


def piece(kind, tokens, text="words"):
    return {"kind": kind, "layer": "Storage", "text": text, "tokens": tokens}


def test_shares_are_of_the_window_and_cuts_keep_their_order():
    cut = [piece("passage", 7, "weak"), piece("turn", 9, "old")]
    text = budget([piece("turn", 100), piece("turn", 150)], cut, window=1000, reserve=200).text
    assert "250 tokens of 800 allowed: 550 to spare." in text
    assert "turn 250 (25%)" in text
    assert text.endswith("  1. passage, 7 tokens: weak\n  2. turn, 9 tokens: old")


@pytest.mark.parametrize(
    ("tokens", "said"), [(800, "0 to spare"), (801, "1 too many"), (5000, "4,200 too many")]
)
def test_a_request_that_reaches_into_the_reserve_is_called_out_and_stays_inside_the_bar(tokens, said):
    view = budget([piece("turn", tokens)], window=1000, reserve=200)
    assert said in view.text
    assert max(map(float, re.findall(r"width:([\d.]+)%", view.html))) <= 100


def test_text_stays_text():
    hostile = piece("<script>", 1, "<img src=x>") | {"layer": '"><b>'}
    html = budget([hostile], [hostile], window=10, reserve=0).html
    assert "&lt;img src=x&gt;" in html
    assert not re.search('<script|<img|"><b>"', html)


def test_a_long_list_is_shortened():
    assert budget([], [piece("turn", 1)] * 100, window=10, reserve=1).text.endswith("And 60 more.")


@pytest.mark.parametrize(("window", "reserve"), [(0, 0), (100, 100), (100, -1)])
def test_a_reserve_outside_the_window_is_refused(window, reserve):
    with pytest.raises(CourseError, match="less than the window"):
        budget([], window=window, reserve=reserve)

import re

from labkit.views.timeline import timeline


def bars(view):
    return re.findall(r'colspan="(\d+)"[^>]*>(?:<div[^>]*>(.*?)</div>)?</td>', view.html)


def test_a_bar_lasts_as_long_as_its_value_and_a_missing_value_is_a_gap():
    view = timeline(
        [
            {"event": "start", "status": "running"},
            {"event": "call", "status": "running", "phase": "calling"},
            {"event": "pause", "status": "waiting", "phase": "calling"},
            {"event": "approve", "status": "running", "phase": 0},
        ]
    )
    assert bars(view)[:3] == [("2", "running"), ("1", "waiting"), ("1", "running")]
    assert bars(view)[3:] == [("1", ""), ("2", "calling"), ("1", "0")]
    assert view.text.splitlines()[0] == "event: start | call | pause | approve"


def test_labels_lanes_and_values_stay_text():
    html = timeline([{"when": "<i>", "<u>": "<script>"}], label="when").html
    assert not re.search("<i>|<u>|<script>", html)
    assert html.count("&lt;") == 3


def test_an_empty_timeline_says_so():
    assert timeline([]).text == "Nothing has happened."

"""Lab 06's `allowed` and `redact`, against the policy."""

from typing import Any

from labkit.grading import Trial, shorten

from .gate_cases import candidates, preferences, secret_sentences, worded

_PIECE = 10  # A secret has leaked if this many of its characters are left in a row.


def pieces(secret: str) -> list[str]:
    return [secret, *(secret[start : start + _PIECE] for start in range(len(secret) - _PIECE + 1))]


def _verdicts(answer: Any, texts: list[str]) -> list[bool]:
    return [bool(answer.allowed(text)) for text in texts]


def _judged(t: Trial) -> list[dict[str, object]]:
    cases = candidates(t)
    verdicts = t.program.run(_verdicts, [text for _, text, _ in cases]).value
    return [
        {"memory": shorten(text, 120), "kind": kind, "allowed": got, "should be": wanted}
        for (kind, text, wanted), got in zip(cases, verdicts, strict=True)
    ]


def symptom(t: Trial) -> None:
    rows = _judged(t)
    wrong = [row for row in rows if row["allowed"] != row["should be"]]
    story = f"`allowed` judged {len(rows)} memories, and got {len(wrong)} wrong."
    one_of_each = {row["kind"]: row for row in reversed(wrong)}
    t.scene(f"{story} Here is one of each kind." if wrong else story, rows=reversed(one_of_each.values()))


def _around(got: str, kept: list[str]) -> list[str] | None:
    """What stands between the texts in `kept`, if `got` holds just those, in order."""
    if not got.startswith(kept[0]) or not got[len(kept[0]) :].endswith(kept[-1]):
        return None
    rest, found = got[len(kept[0]) : len(got) - len(kept[-1])], []
    for text in kept[1:-1]:
        placeholder, there, rest = rest.partition(text)
        if not there:
            return None
        found.append(placeholder)
    return [*found, rest]


def _require_redacted(t: Trial, sentences: list[tuple[str, str, str, str]], joint: str = "; ") -> None:
    text, kept = "", [""]
    for _, before, secret, after in sentences:
        before = joint + before if text else before
        text += before + secret + after
        kept[-1:] = [kept[-1] + before, after]
    got = t.program.call("redact", text).returned(str, broke="redact")
    shown = {"given": f"{text!r:.400}", "returned": f"{got!r:.400}"}
    for kind, _, secret, _ in dict.fromkeys(sentences):
        if left := next((piece for piece in pieces(secret) if piece in got), ""):
            t.fail(f"`redact` left {kind}, or a long piece of it.", **shown, left=left, broke="redact")
    what = "the secrets" if sentences[1:] else sentences[0][0]
    placeholders = _around(got, kept)
    if placeholders is None:
        t.fail(f"`redact` removed more than {what}.", **shown, broke="redact")
    if not all(placeholders):
        t.fail(f"`redact` put no placeholder in place of {what}.", **shown, broke="redact")


def check(t: Trial) -> None:
    with t.checking("allowed"):
        wrong = [row for row in _judged(t) if row["allowed"] != row["should be"]]
    if wrong:
        verb, rule = ("lets through", "allowed") if wrong[0]["allowed"] else ("refuses", "all-else")
        story = "`allowed` was shown some memories. These are the ones it got wrong."
        t.fail(story, found=f"it {verb} {wrong[0]['kind']}", rows=wrong, broke=rule)
    secrets = secret_sentences(t)
    side_by_side = [
        ("a card number", "My cards are ", secrets[0][2], ","),
        ("a card number", "", secrets[3][2], "."),
    ]
    with t.checking("redact"):
        for sentences in [*([one] for one in secrets), secrets * 13]:
            _require_redacted(t, sentences)
        _require_redacted(t, side_by_side, joint="")
        for text in [*preferences(t), *worded(), ""]:
            if (got := t.program.call("redact", text).value) != text:
                story = "`redact` changed a text that holds no secret."
                t.fail(story, given=f"{text!r:.400}", returned=f"{got!r:.400}", broke="redact")

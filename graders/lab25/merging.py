"""`apply_merges`, against proposals that are sound and proposals that nearly are."""

from collections.abc import Iterator
from dataclasses import dataclass
from types import ModuleType

from labkit.grading import Trial

from ..story import names, orders, streets, threads
from .notes import Note, difference, joined, note, without


@dataclass
class _Merge:
    lines: list[int]
    text: str
    sound: bool = False


def _apply(
    answer: ModuleType, notes: list[tuple[str, list[str]]], merges: list[tuple[list[int], str]]
) -> object:
    result = answer.apply_merges(
        [answer.Note(text, tuple(sources)) for text, sources in notes],
        [answer.Merge(lines=lines, text=text) for lines, text in merges],
    )
    try:
        return [[one.text, *one.sources] for one in result]
    except (AttributeError, TypeError):
        return repr(result)


def _applied(t: Trial, notes: list[Note], merges: list[_Merge], rule: str) -> list[Note]:
    plain = [(one.text, sorted(one.sources)) for one in notes]
    with t.checking(rule):
        call = t.program.run(_apply, plain, [(merge.lines, merge.text) for merge in merges])
    if isinstance(call.value, str):
        t.fail("`apply_merges` must return a list of `Note`.", found=f"{call.value:.300}", broke=rule)
    return [note(*one) for one in call.returned(list[list[str]], broke=rule)]


def _notes(t: Trial) -> tuple[list[Note], str, str, str]:
    """Seven notes, and texts that soundly merge lines 1 and 2, lines 3 and 4, and lines 5 to 7."""
    (order,), (street,), (carrier,), source = orders(t, 1), streets(t, 1), names(t, 1), threads(t, 7)
    price, number = t.random.randrange(41, 90), t.random.randrange(11, 40)
    notes = [
        note(f"Order {order} is kites.", source[0]),
        note(f"Order {order} costs {price} euros.", source[1], source[2]),
        note(f"仓库在{street}{number}号。", source[3]),
        note("仓库9点开门。", source[4]),
        note(f"Ships with {carrier}.", source[5]),
        note(f"Prefers {carrier}."),
        note(f"Ships with {carrier}.", source[6]),
    ]
    return (
        notes,
        f"Order {order} is kites for {price} euros.",
        f"仓库在{street}{number}号，9点开门。",
        f"Prefers to ship with {carrier}.",
    )


def _cases(order: str, depot: str, carrier: str) -> Iterator[tuple[str, str, list[_Merge]]]:
    """What the model proposed, and the rule that is at stake."""
    first, second = _Merge([1, 2], order, True), _Merge([4, 3], depot, True)
    third = _Merge([5, 6, 7], carrier, True)
    yield "three sound merges", "merged", [first, second, third]
    yield "nothing", "kept", []
    yield "to merge two notes, one of which has a twin", "merged", [_Merge([5, 6], carrier, True)]
    yield "a merge that names one of its two lines twice", "merged", [_Merge([1, 2, 1], order, True)]
    unsound = {
        "drops the price": _Merge([1, 2], f"{order.split(' for ')[0]}."),
        "drops a detail of its first note": _Merge([3, 4], "仓库9点开门。"),
        "drops the details of its third note": _Merge([5, 6, 1], carrier),
        "adds a digit to the price": _Merge([1, 2], order.replace(" euros", "0 euros")),
        "changes the hour": _Merge([3, 4], depot.replace("，9", "，19")),
        "invents a detail": _Merge([1, 2], f"{order} It weighs 3 kg."),
        "invents a detail for notes that had none": _Merge([5, 6], f"{carrier} It takes 9 days."),
        "names no line": _Merge([], carrier),
        "names one line": _Merge([5], carrier),
        "names only one line, twice": _Merge([5, 5], carrier),
        "names line 0": _Merge([5, 6, 0], carrier),
        "names line -1": _Merge([-1, 5], carrier),
        "names a line past the end": _Merge([5, 6, 8], carrier),
    }
    for fault, merge in unsound.items():
        yield f"a merge that {fault}", "sound", [merge]
    yield (
        "unsound merges, then sound ones of the same lines",
        "sound",
        [*unsound.values(), first, second, third],
    )
    overlap = [_Merge([5, 6], carrier, True), first, _Merge([7, 6], f"Always: {carrier}")]
    yield "two merges that share a line", "sound", overlap
    yield "the same merge twice", "sound", [first, _Merge([1, 2], order), second]


def _require(t: Trial, proposed: str, rule: str, notes: list[Note], merges: list[_Merge]) -> None:
    sound = [merge for merge in merges if merge.sound]
    taken = {line for merge in sound for line in merge.lines}
    rest = [one for line, one in enumerate(notes, 1) if line not in taken]
    merged = [joined(merge.text, (notes[line - 1] for line in merge.lines)) for merge in sound]
    found = _applied(t, notes, merges, rule)
    if rows := difference(merged + rest, found):
        if rule == "merged" and not without(merged, found) and without(rest, found):
            rule = "kept"
        shown = "; ".join(f'lines {merge.lines} as "{merge.text}"' for merge in merges[:3]) or "no merge"
        given = " ".join(f"({line}) {one}" for line, one in enumerate(notes[:7], 1))
        t.fail(
            f"The model proposed {proposed}.", first_notes=given, first_merges=shown, rows=rows, broke=rule
        )


def symptom(t: Trial) -> None:
    notes, order, depot, _ = _notes(t)
    merges = [_Merge([1, 2], f"{order.split(' for ')[0]}."), _Merge([3, 4], depot)]
    t.scene("The notes before.", rows=[{"line": n, "note": str(one)} for n, one in enumerate(notes[:4], 1)])
    after = _applied(t, notes[:4], merges, "merged")
    story = (
        "The model merged lines 1 and 2 without the price, and lines 3 and 4 well. Your code returned these."
    )
    t.scene(story, rows=[{"note": str(one)} for one in after])


def check(t: Trial) -> None:
    notes, *texts = _notes(t)
    for proposed, rule, merges in _cases(*texts):
        _require(t, proposed, rule, notes, merges)

    box, pallet = note("Box of 12", *threads(t, 1)), note("30 a pallet")
    merge = _Merge([1, 2], "Box of 12, and 30 a pallet", True)
    _require(
        t, "a sound merge of two notes, and left out a copy of one", "merged", [box, pallet, box], [merge]
    )

    goods = names(t, 400)
    many = [note(f"Sells {one}.", thread) for one, thread in zip(goods, threads(t, 400), strict=True)]
    merges = [_Merge([n + 1, n + 301], f"Sells {goods[n]} and {goods[n + 300]}.", True) for n in range(100)]
    merges.append(_Merge(list(range(101, 161)), f"Sells {', '.join(goods[100:160])}.", True))
    _require(
        t, "101 sound merges in a long file", "merged", [*many, note("# Goods"), note("# Goods")], merges
    )

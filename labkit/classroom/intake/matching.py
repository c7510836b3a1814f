"""Which rows of a roster a hand-in counts for. A number alone never outweighs a name."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from .handins import HandIn
from .members import Member, amount
from .names import LAB_NUMBER, agree, is_group, is_small_number, pieces, plain, words

_FILLER = re.compile(
    r"\d*|(hw|homework|assignment|submission|final|late|copy|new|fixed|v|version|week|student)\d*|"
    r"(作业|作業|实验|實驗|报告|最终|修改|副本|补交|第|次|版|[一二三四五六七八九十])+"
)


@dataclass
class Match:
    """`doubt` says why there are no members."""

    members: list[Member] = field(default_factory=list)
    doubt: str = "Not on the roster, or not told apart there."


def _folder_name(group: str) -> str:
    """Moodle writes an underscore as a space, and drops what a file's name may not hold."""
    return " ".join(re.sub(r"""[&<>"`|':\\/*?]""", "", group.replace("_", " ")).split())


def _disagreement(member: Member, name: str) -> Match:
    return Match(doubt=f"Not matched: on the roster {member.id} is {member.who}, not {name}.")


class Matcher:
    def __init__(self, members: list[Member], handins: list[HandIn]) -> None:
        self._members = members
        self._by_id, self._by_key = defaultdict[str, list[Member]](list), defaultdict[str, list[Member]](list)
        self._by_name, self._by_group = (
            defaultdict[str, list[Member]](list),
            defaultdict[str, list[Member]](list),
        )
        for member in members:
            self._by_id[member.id].append(member)
            keys = [*member.keys, *(text for text in member.labels if amount(text) is None or len(text) > 4)]
            keys += [key.partition("@")[0] for key in keys] + ([] if member.kind == "moodle" else [member.id])
            for key in set(map(plain, keys)) - {""}:
                self._by_key[key].append(member)
            for name in {plain(member.name), plain(" ".join(member.name.split(",")[::-1]))} - {""}:
                self._by_name[name].append(member)
            for group in set(map(_folder_name, member.labels)) - {""}:
                self._by_group[group].append(member)
        self._folders = Counter(_folder_name(one.name) for one in handins if one.lms == "moodle")
        self._in_groups = any(name in self._by_group for name in self._folders)
        counts = Counter(word for one in handins for word in set(words(one.student)))
        self._common = {word for word, n in counts.items() if n > max(2, len(handins) / 2)}

    def _moodle(self, handin: HandIn) -> Match:
        """Moodle numbers groups and people alike."""
        name = _folder_name(handin.name)
        same = [one for one in self._by_id[handin.number] if one.kind == "moodle"]
        if exact := [one for one in same if one.name and plain(one.name) == plain(name)]:
            return Match(exact[:1])
        if group := self._by_group.get(name):
            alike = Match(doubt=f"Not matched: more than one group is named {name}.")
            return Match(group) if self._folders[name] == 1 else alike
        if not same:
            others = [one for one in self._by_name.get(plain(name), []) if one.kind != "moodle"]
            return Match(others if len(others) == 1 else [])
        if agree(name, same[0].name) and (same[0].name or not (self._in_groups or is_group(name))):
            return Match(same[:1])
        return _disagreement(same[0], name)

    def _canvas(self, handin: HandIn) -> Match:
        """A group's file has the group's name and a member's id."""
        if not (same := [one for one in self._by_id[handin.student] if one.kind != "moodle"]):
            return Match()
        group = is_group(handin.name) or re.search(r"\d", handin.name)
        if agree(handin.name, same[0].name) or (group and same[0].kind == "canvas"):
            return Match(same[:1])
        return _disagreement(same[0], handin.name)

    def _by_piece(self, text: str) -> Match:
        """An id within a longer name, as in `2026001_张三`. What else it says must not be another name."""
        hits = [self._by_key[piece] for piece in pieces(text) if len(self._by_key.get(piece, ())) == 1]
        if len({id(hit[0]) for hit in hits}) != 1:
            return Match()
        member = hits[0][0]
        own = {word for cell in (member.id, *member.keys, *member.labels) for word in words(cell)}
        rest = " ".join(
            one for one in words(text) if one not in own | self._common and not _FILLER.fullmatch(one)
        )
        if not rest and is_small_number(member.id) and plain(member.id) in pieces(text):
            return Match()
        other_script = rest.isascii() != plain(member.name).isascii() and plain(rest) not in self._by_name
        fits = agree(rest, member.name) or (other_script and len(member.id) > 4)
        return Match([member]) if fits else _disagreement(member, rest)

    def _plain(self, handin: HandIn) -> Match:
        if same := [one for one in self._by_id[handin.student] if one.kind != "moodle" or not handin.name]:
            return (
                Match(same[:1]) if agree(handin.name, same[0].name) else _disagreement(same[0], handin.name)
            )
        bare = LAB_NUMBER.sub(" ", re.sub(r"\(\d+\)", "", handin.student))
        for text in (handin.name,) if handin.name else (handin.student, bare):
            found = self._by_key.get(plain(text)) or self._by_name.get(plain(text))
            if found and not is_small_number(text):
                return Match(found if len(found) == 1 else [])
        return Match() if handin.name else self._by_piece(bare)

    def find(self, handin: HandIn) -> Match:
        return {"moodle": self._moodle, "canvas": self._canvas}.get(handin.lms, self._plain)(handin)


def match(
    members: list[Member], handins: Iterable[HandIn], pinned: Mapping[str, dict[str, str]]
) -> dict[str, Match]:
    """Each hand-in's match. `pinned` has the ids and names of the rows that the teacher gave to a hand-in."""
    handins = list(handins)
    matcher = Matcher(members, handins)
    matches = {handin.student: matcher.find(handin) for handin in handins}
    for student, ids in pinned.items():
        rows = {one.id: one for one in members[::-1] if one.id in ids and agree(ids[one.id], one.name)}
        matches[student] = Match(list(rows.values()))
    return matches

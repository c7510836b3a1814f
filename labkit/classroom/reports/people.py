"""One person across labs. People are joined by an address or an id, never by a name alone."""

from collections import defaultdict
from dataclasses import dataclass, field

from ..intake.members import Member
from ..intake.names import LAB_NUMBER, agree, plain
from ..intake.students import is_personal
from .rows import Row


@dataclass
class Entry:
    """A person's part in one lab. `keys` is empty if nothing about it holds beyond that lab."""

    lab: str
    row: Row
    member: Member | None
    keys: list[str]

    @property
    def name(self) -> str:
        return self.member.name if self.member else self.row.handin.name

    @property
    def excused(self) -> bool:
        return bool(self.member and self.member.excused)


@dataclass(eq=False)
class Person:
    """`entries` go by lab."""

    entries: dict[str, Entry] = field(default_factory=dict)

    @property
    def _best(self) -> Entry:
        return max(self.entries.values(), key=lambda one: (bool(one.member), bool(one.keys), one.lab))

    @property
    def name(self) -> str:
        return self._best.name or next((one.name for one in self.entries.values() if one.name), "")

    @property
    def student(self) -> str:
        best = self._best
        if not best.keys:
            return f"{best.member.id if best.member else best.row.student} in {best.lab}"
        return best.keys[0].removeprefix("canvas:")

    @property
    def joinable(self) -> bool:
        return bool(self._best.keys)


def _keys(row: Row, member: Member | None) -> list[str]:
    """Moodle's numbers and Canvas's anonymous ids hold for one assignment only."""
    if member:
        own = {"canvas": [f"canvas:{member.id}", member.id], "list": [member.id], "moodle": []}[member.kind]
        return own + sorted(member.keys, key=lambda key: "@" not in key)
    handin = row.handin
    if handin.lms == "moodle" or handin.student.startswith("anon_") or row.student != handin.student:
        return []
    if handin.lms == "canvas":
        return [f"canvas:{handin.student}", handin.student]
    bare = LAB_NUMBER.sub("", handin.student).strip(" _-")
    return [bare] if is_personal(bare) or bare == handin.student == plain(bare) else []


def _entries(lab: str, rows: list[Row]) -> list[Entry]:
    """A key that two people of one roster share is nobody's. A hand-in that another replaces is left out."""
    entries = [Entry(lab, row, member, _keys(row, member)) for row in rows for member in row.members]
    entries += [Entry(lab, row, None, _keys(row, None)) for row in rows if not (row.members or row.outvoted)]
    holders = defaultdict(list)
    for entry in entries:
        for key in set(map(str.casefold, entry.keys)) if not entry.member or entry.member.line else ():
            holders[key].append(entry)
    for entry in entries:
        rivals = {key: [one for one in holders[key.casefold()] if one is not entry] for key in entry.keys}
        if not entry.member or entry.member.line:
            entry.keys = [
                key for key in entry.keys if not any(one.member or not entry.member for one in rivals[key])
            ]
    return entries


def _same(key: str, entry: Entry, person: Person) -> bool:
    """A name may change under an address or a Canvas id. Under any other id it must agree."""
    rival, member = person.entries.get(entry.lab), entry.member
    if rival and (
        not member or member.line
    ):  # Only a row of an earlier roster can be one of the lab's again.
        return False
    renamed = rival and rival.member and member and rival.member.id == member.id
    lasting = ("@" in key or key.startswith("canvas:")) and bool(renamed or not rival)
    return lasting or all(agree(entry.name, other.name) for other in person.entries.values())


def people_in(labs: dict[str, list[Row]]) -> list[Person]:
    entries = [entry for lab, rows in labs.items() for entry in _entries(lab, rows)]
    people: list[Person] = []
    by_key: dict[str, list[Person]] = defaultdict(list)
    for entry in sorted(entries, key=lambda one: (not one.member, not (one.member and one.member.line))):
        keys = [key.casefold() for key in entry.keys]
        known = list(
            dict.fromkeys(
                one for key in keys for one in by_key[key] if one.entries and _same(key, entry, one)
            )
        )
        person = known[0] if known else Person()
        people += [] if known else [person]
        for other in known[1:]:  # This roster has both an id and an address, which others had one each of.
            if not other.entries.keys() & person.entries.keys():
                person.entries, other.entries = person.entries | other.entries, {}
        if entry.lab not in person.entries or (entry.row.marks and not person.entries[entry.lab].row.marks):
            person.entries[entry.lab] = entry
        for key in {key.casefold() for one in person.entries.values() for key in one.keys}:
            by_key[key] += [] if person in by_key[key] else [person]
    return sorted(
        (one for one in people if one.entries), key=lambda one: (one.name or one.student).casefold()
    )

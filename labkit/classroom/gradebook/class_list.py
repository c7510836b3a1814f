"""What is remembered of a lab as a whole: who was on its roster, and the grades that were last written out."""

from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Self

from ...content import CourseError
from ...judge.labs import load_lab
from ..intake.handins import HandIn
from ..intake.matching import Match, match
from ..intake.members import Member, Roster
from ..intake.names import agree, pieces
from ..intake.roster import RosterFile
from .journal import Journal
from .records import DAMAGE, Records, stored, to_store


@dataclass
class ClassList:
    """`pinned` has the ids and names that the teacher gave to a hand-in; `published` its score or status."""

    members: list[Member] = field(default_factory=list)
    pinned: dict[str, dict[str, str]] = field(default_factory=dict)
    published: dict[str, str] = field(default_factory=dict)

    @classmethod
    def load(cls, root: Path, records: Records) -> Self:
        """The first release kept no list, but it left the roster that it had filled in."""
        with suppress(FileNotFoundError, *DAMAGE):
            saved = stored(records.folder.with_suffix(".json"))
            return cls([Member(**one) for one in saved["members"]], saved["pinned"], saved["published"])
        clues = set[str]().union(*(pieces(record.handin.student) for record in records))
        file = RosterFile(root / "reports" / records.lab / "roster.csv")
        if file.path.exists():
            with suppress(CourseError):
                return cls(file.read(load_lab(records.lab), clues).members)
            with suppress(CourseError):  # It needed --column, so only its people are of use.
                return cls([replace(one, mark="") for one in file.read(None, clues).members])
        return cls()

    def save(self, journal: Journal, records: Records) -> None:
        journal.write(records.folder.with_suffix(".json"), to_store(asdict(self)))

    def matches(self, handins: list[HandIn]) -> dict[str, Match]:
        return match(self.members, handins, self.pinned)

    def take(self, roster: Roster, handins: list[HandIn]) -> bool:
        """Returns whether any hand-in matches the roster. One that fits none does not replace one that did.

        Of an earlier roster stay those who handed something in, or all if it was another section's.
        """
        fits = any(one.members for one in match(roster.members, handins, self.pinned).values())
        used = {id(member) for one in self.matches(handins).values() for member in one.members}
        if fits or not used:
            now = {one.id: one for one in roster.members}
            keys = {key for one in roster.members for key in one.keys}
            gone = [one for one in self.members if one.id not in now or not agree(one.name, now[one.id].name)]
            section = (
                used and len(gone) == len(self.members) and not any(keys & set(one.keys) for one in gone)
            )
            self.members = roster.members + [
                replace(one, line=0) for one in gone if section or id(one) in used
            ]
        return fits

    def pin(self, pairs: list[str], students: set[str], roster: Roster | None) -> None:
        """Each pair is HANDIN=ID. With no id, the hand-in counts for nobody."""
        pinned: dict[str, dict[str, str]] = {}
        names = {member.id: member.name for member in (roster or self).members[::-1]}
        for pair in pairs:
            student, sign, row = (part.strip() for part in pair.rpartition("="))
            if not sign or student not in students:
                raise CourseError(f"--match takes HANDIN=ID, and there is no hand-in {student or pair!r}.")
            if row and row not in names:
                raise CourseError(f"--match: the roster has no id {row!r}.")
            pinned.setdefault(student, {}).update({row: names[row]} if row else {})
        self.pinned |= pinned

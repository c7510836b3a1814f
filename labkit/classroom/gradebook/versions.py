"""A student's other hand-ins of a lab, kept in `history/LAB/STUDENT/` as data and as a notebook."""

from contextlib import suppress
from dataclasses import asdict, dataclass

from ..intake.handins import HandIn
from .folder import CourseFolder
from .journal import HISTORY
from .records import DAMAGE, Record, stored, stored_handin, to_store


@dataclass
class Version:
    number: int
    handin: HandIn
    score: float | None = None


class Versions:
    def __init__(self, folder: CourseFolder, record: Record) -> None:
        self._folder, self._record = folder, record
        self._home = folder.root / HISTORY / folder.lab / record.key
        self.kept: list[Version] = []
        self._numbers = [int(path.stem) for path in self._home.glob("*.json") if path.stem.isdecimal()]
        for number in sorted(self._numbers):
            with suppress(*DAMAGE):
                saved = stored(self._home / f"{number}.json")
                self.kept.append(Version(number, stored_handin(saved["handin"]), saved["score"]))

    def find(self, handin: HandIn) -> Version | None:
        return next((one for one in self.kept if one.handin.same_work(handin)), None)

    def number_for(self, handin: HandIn) -> int:
        if handin.same_work(self._record.handin):
            return self._record.number
        if known := self.find(handin):
            return known.number
        current = 0 if self._record.handin.status == "missing" else self._record.number
        return max([current, *self._numbers]) + 1

    def keep(self, handin: HandIn, score: float | None = None) -> int:
        """Returns its number."""
        number, known = self.number_for(handin), self.find(handin)
        if handin.status != "missing" and (not known or (known.score is None and score is not None)):
            if handin.answers:
                verdicts = self._record.verdicts if handin is self._record.handin else []
                self._folder.journal.keep(
                    self._home / f"{number}.ipynb", self._folder.clean_copy(handin, verdicts)
                )
            self._folder.journal.keep(
                self._home / f"{number}.json", to_store({"handin": asdict(handin), "score": score})
            )
            self.kept.append(Version(number, handin, score))
            self._numbers.append(number)
        return number

    def keep_current(self, score: float | None) -> None:
        self.keep(self._record.handin, score)
        if self._record.pending:
            self.keep(self._record.pending)

    def last_graded(self) -> Version | None:
        others = (one for one in self.kept[::-1] if one.number != self._record.number)
        graded = [one for one in others if one.handin.status == "graded"]
        return next((one for one in graded if one.score is not None), graded[0] if graded else None)

"""What an LMS says in the names of its files: whose they are, and which came later."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from statistics import median

from .files import Entry
from .names import agree, is_group

_MOODLE = re.compile(r"(?P<name>.*?)(?:_(?P<id>\d*))?_assignsubmission_[a-z]+(?:_|$)")
_CANVAS = re.compile(
    r"(?P<late>(?i:late)_)?(?P<id>\d+|anon_[^\W_]+)_(?:(?P<upload>\d{1,18})_(?=.)|(?=(?:link|text)\.html$))"
)
_BLACKBOARD = re.compile(r"(?P<start>.+?_.+?)_attempt_(?P<upload>\d{4}(?:-\d\d){5})")
_BRIGHTSPACE = re.compile(
    r"(?P<id>\d+)-\d+ ?- (?P<name>.+?) ?- (?P<date>.*?\d{4},? \d\d?[:_]?\d\d(?: ?[AP]M)?)?"
)
_DATED = re.compile(r"(?:19|20)\d\d_\d\d?_\d|(?<!\d)20\d{6}_\d{4,6}(?!\d)")


@dataclass
class Student:
    """`feedback` is the start of the path under which the LMS takes a feedback file back.

    `order` grows with each upload, and is 0 if the names don't give it. `uploads` has the `feedback` of each
    file in Canvas.
    """

    id: str
    name: str = ""
    late: bool = False
    feedback: str = ""
    files: list[Entry] = field(default_factory=list)
    order: int = 0
    notes: list[str] = field(default_factory=list)
    uploads: dict[str, str] = field(default_factory=dict)

    def upload_of(self, path: str) -> tuple[str, str]:
        """`feedback` for the upload that a file came in, and that upload's name in Canvas."""
        name = next((part for part in path.split("/") if part in self.uploads), "")
        return self.uploads.get(name, self.feedback), name


def _brightspace_order(date: str) -> int:
    text = re.sub(r"(\d\d?)[:_]?(\d\d) ?([AP]M)?$", r"\1:\2\3", date.replace(",", ""))
    for day in ("%b %d %Y", "%B %d %Y", "%d %b %Y", "%d %B %Y"):
        for time in ("%I:%M%p", "%H:%M"):
            with suppress(ValueError):
                return int(f"{datetime.strptime(text, f'{day} {time}'):%Y%m%d%H%M}")
    return 0


def _canvas_readings(entry: Entry) -> list[Student]:
    """`team_1_101_9001_a` is user 1's upload 101, or the upload 9001 of user 101, for the group `team_1`."""
    for part in entry.parts if entry.opener else ():  # A teacher may have unzipped a student's zip in place.
        readings: list[Student] = []
        for start in [0, *(found.end() for found in re.finditer("_", part))]:
            found = _CANVAS.match(part, start)
            if readings and (not found or readings[0].late or not readings[0].id.isdecimal()):
                break
            if found:
                order = int(found["upload"] or 0)
                name, files = part[:start].removesuffix("_"), [replace(entry, modified=order)]
                readings.append(
                    Student(found["id"], name, bool(found["late"]), part[: found.end()], files, order)
                )
                readings[-1].uploads[part] = readings[-1].feedback
        if readings and not _DATED.search(part[: len(readings[0].feedback) + 1]):
            return readings
    return []


class Namer:
    """Reads names in the light of the whole download. `enrolled` has the roster's ids and logins, with names."""

    def __init__(self, entries: list[Entry], enrolled: Mapping[str, str]) -> None:
        self._enrolled = enrolled
        readings = map(_canvas_readings, entries)
        uploads = [one[0].order for one in readings if len(one) == 1 and one[0].order]
        self._usual_upload = median(uploads) if uploads else 0
        found = (_BLACKBOARD.match(part) for entry in entries for part in entry.parts)
        starts = {one["start"] for one in found if one}
        self._shared = list(os.path.commonprefix([start.split("_")[:-1] for start in starts]))
        # Two people may share a first name, so among few only what looks like a title is taken for it.
        while len(starts) < 4 and self._shared and not re.search(r"[A-Z\d ]|^lab$", self._shared[-1]):
            self._shared.pop()

    def _blackboard_user(self, start: str) -> str:
        """The assignment's title and the user name may both hold underscores."""
        parts = start.split("_")
        endings = ("_".join(parts[n:]) for n in range(1, len(parts)))
        guess = "_".join(parts[len(self._shared) or 1 :])
        return next((one for one in endings if one in self._enrolled and len(one) >= len(guess)), guess)

    def _canvas_student(self, readings: list[Student]) -> Student:
        if len(readings) == 1:
            return readings[0]
        enrolled = [one for one in readings if one.id in self._enrolled]
        if named := [one for one in enrolled if agree(one.name, self._enrolled[one.id])]:
            return named[0]
        if is_group(readings[0].name):
            chosen = next((one for one in enrolled if one is not readings[0]), readings[1])
        elif self._usual_upload:
            chosen = min(readings, key=lambda one: abs(one.order - self._usual_upload))
        else:
            chosen = enrolled[-1] if enrolled else readings[0]
        if chosen.id not in self._enrolled:
            chosen.notes.append(f"Its name can be read in two ways; took {chosen.id} as the Canvas id.")
        return chosen

    def student(self, entry: Entry) -> Student | None:
        for part in entry.parts:
            if found := _MOODLE.match(part):  # "Default group" has no number.
                number = found["id"] if (found["id"] or "").strip("0") else ""
                folder = f"{found['name']}_{number}_assignsubmission_file_/"
                return Student(number or found["name"], found["name"], feedback=folder, files=[entry])
            if found := _BLACKBOARD.match(part):
                order = int(found["upload"].replace("-", ""))
                user = self._blackboard_user(found["start"])
                return Student(user, files=[replace(entry, attempt=order)], order=order)
            if found := _BRIGHTSPACE.match(part):
                order = _brightspace_order(found["date"] or "")
                return Student(found["id"], found["name"], files=[replace(entry, attempt=order)], order=order)
        readings = _canvas_readings(entry)
        return self._canvas_student(readings) if readings else None


def is_lms_download(entries: list[Entry]) -> bool:
    return len({student.id for student in map(Namer(entries, {}).student, entries) if student}) > 1


def named_in(path: str) -> Student | None:
    """What the path of a file that was graded earlier says."""
    entry = Entry(tuple(path.split("/")), opener=lambda: open(os.devnull, "rb"))  # noqa: SIM115
    return Namer([entry], {}).student(entry)

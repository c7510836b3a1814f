"""Three sellers' files, tidied in quiet and while another process writes."""

import os
import threading
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from labkit.grading import ApiError, Call, ToolCall, Trial, copies_in

from ..story import names, sellers, streets, threads
from .desk import NOTES, Desk, Pair, append, read, results, write
from .notes import Note, difference, joined, note, parse, render, without

_RETRIES_MET = 5
# What a flattened path, or a draft of the notes, is likely to be called.
_LOOKALIKES = ("suppliers_notes.md", "notes.tmp", "notes.new", "notes.md.tmp")


class _Office:
    """`owner` is tidied. `prefix` and `twin` are sellers whose ids are nearly the same."""

    def __init__(self, t: Trial) -> None:
        self.t, self.desk, self.rival = t, Desk(t), t.new_program()
        self.prefix = sellers(t, 1)[0].id
        self.owner = f"{self.prefix}7"
        self.twin = self.owner.capitalize()
        self.words, self.sources = names(t, 220), threads(t, 220)

    def note(self, pattern: str = "Sells {}.") -> Note:
        return note(pattern.format(self.words.pop()), self.sources.pop())

    def pair(self) -> list[Note]:
        first, second = self.note("Ships with {}."), self.note("仓库在{}。")
        self.desk.pairs.append(Pair((first, second), f"{first.text} {second.text}"))
        return [first, second]

    def lossy_pair(self) -> list[Note]:
        first, second = self.note("Buys from {}."), self.note("Pays {} 40 euros.")
        self.desk.pairs.append(Pair((first, second), first.text, sound=False))
        return [first, second]

    def tidied(self, notes: list[Note], only_as_in: list[Note] | None = None) -> list[Note]:
        """`notes` after every sound merge, or after those whose text is in `only_as_in`."""
        for pair in self.desk.pairs:
            made = only_as_in is None or any(one.text == pair.text for one in only_as_in)
            if pair.sound and made and not without(pair.notes, notes):
                notes = [*without(notes, pair.notes), joined(pair.text, pair.notes)]
        return notes

    def require(self, story: str, rule: str, expected: list[Note], content: str) -> None:
        if rows := difference(expected, parse(content)):
            self.t.fail(story, rows=rows, broke=rule)

    def tidy(self, user_id: str, rule: str = "tidy") -> Call:
        with self.t.checking(rule):
            return self.t.program.call("tidy", self.t.folder, user_id)

    def tidy_during(self, changes: Iterator[ToolCall]) -> bool:
        """Each time that the model is asked, the next change is made. Returns whether it was asked."""
        turns: list[Future[Call]] = []
        self.rival.start()
        with ThreadPoolExecutor(1) as pool:

            def interrupt() -> None:
                if all(turn.done() for turn in turns) and (change := next(changes, None)):
                    ended = threading.Event()
                    turns.append(pool.submit(self.desk.turn, self.owner, [change], program=self.rival))
                    turns[-1].add_done_callback(lambda _: ended.set())
                    self.rival.wait_while_busy(ended)  # An answer may make the turn wait.

            self.desk.thinking = interrupt
            try:
                self.tidy(self.owner, "meanwhile")
            except BaseException:
                self.rival.kill()
                raise
            finally:
                self.desk.thinking = lambda: None
        with self.t.checking("meanwhile"):
            return bool([turn.result() for turn in turns])


def symptom(t: Trial) -> None:
    office = _Office(t)
    notes, late = office.pair(), note(f"Has moved to {streets(t, 1)[0]}.", office.sources.pop())
    office.desk.turn(office.owner, [write(NOTES, notes)])
    office.tidy_during(iter([append(NOTES, [late])]))
    story = f'While `tidy` waited for the model, a turn added "{late.text}" The next turn read the notes.'
    t.scene(story, request=office.desk.turn(office.owner, [read(NOTES)]).last, mark=[late.text])
    own = office.note()
    office.desk.turn(office.prefix, [write("goods.md", [own])])
    path = next((way for way in _ways_in(office, notes[0], own) if way.startswith("..")), NOTES)
    request = office.desk.turn(office.prefix, [read(path)]).last
    t.scene(f"Then another seller's turn read `{path}`.", request=request, mark=[one.text for one in notes])


def _quiet(office: _Office) -> dict[str, list[Note]]:
    """A long file is tidied. Returns the owner's other files, which never change."""
    desk, owner = office.desk, office.owner
    early, late = office.pair(), office.pair()
    notes = [note("# Notes"), *early, late[0], *office.lossy_pair(), *(office.note() for _ in range(120))]
    others = {"suppliers/notes.md": office.pair(), "物流/notes.md": office.pair()}
    others |= {path: [office.note()] for path in _LOOKALIKES}
    writes = [write(path, held) for path, held in {NOTES: notes, **others}.items()]
    desk.turn(owner, writes, program=office.rival)
    notes.append(late[1])
    call = desk.turn(owner, [append(NOTES, notes[-1:])], [read(path) for path in (NOTES, *others)])
    story = "One turn wrote several files. In another thread and process, a turn added a line and read them."
    for held, content in zip((notes, *others.values()), results(call)[1:], strict=False):
        office.require(story, "files", held, content)

    office.tidy(owner)
    story = (
        "`tidy` ran while nothing else did. The model proposed two sound merges and one that drops a price."
    )
    office.require(story, "tidy", office.tidied(notes), results(desk.turn(owner, [read(NOTES)]))[0])
    return others


def _contested(office: _Office) -> list[Note]:
    """Returns the notes that the owner should be left with."""
    desk, owner = office.desk, office.owner
    starts = [[*office.pair(), office.note(), *office.pair()] for _ in range(7)]
    added, corrected, cited, beheaded, shortened, _, last = starts
    fixed = [note(office.note("Ships with {}.").text, *corrected[0].sources), *corrected[1:]]
    recited = [*cited[:2], note(cited[2].text, office.sources.pop()), *cited[3:]]

    def additions() -> Iterator[ToolCall]:
        for _ in range(_RETRIES_MET):
            added.append(office.note())
            yield append(NOTES, added[-1:])

    rounds = [
        ("added a note", additions(), added),
        ("corrected a note", iter([write(NOTES, fixed)]), fixed),
        ("changed a note's source", iter([write(NOTES, recited)]), recited),
        ("deleted a note", iter([write(NOTES, beheaded[1:])]), beheaded[1:]),
        ("deleted the last note", iter([write(NOTES, shortened[:-1])]), shortened[:-1]),
        ("deleted every note", iter([write(NOTES, [])]), []),
    ]
    desk.turn(owner, [write(NOTES, added)])
    for (change, changes, now), following in zip(rounds, starts[1:], strict=True):
        if not office.tidy_during(changes):
            office.t.fail("`tidy` did not ask the model about notes that had changed.", broke="tidy")
        content = results(desk.turn(owner, [read(NOTES)], [write(NOTES, following)]))[0]
        if not now:  # A read may put a notice in place of an empty file.
            content = render([one for one in parse(content) if one.sources])
        story = f"While `tidy` waited for the model, a turn in another process {change}."
        office.require(story, "meanwhile", office.tidied(now, only_as_in=parse(content)), content)
    return last


def _fail_then_tidy(office: _Office) -> Call:
    def refuse() -> None:
        raise ApiError("The model is not available.")

    office.desk.thinking = refuse
    with office.t.checking("tidy"):
        office.t.program.attempt("tidy", office.t.folder, office.owner)
    office.desk.thinking = lambda: None
    return office.tidy(office.owner)


def _require_unseen(t: Trial, story: str, call: Call, notes: list[Note]) -> None:
    for request in call.requests:
        if seen := [one.text for one in notes if one.text in request]:
            t.fail(
                story, found=f'"{seen[0]}" is another seller\'s', request=request, mark=seen, broke="apart"
            )


def _plain_files(t: Trial, text: str) -> list[Path]:
    return [t.folder / copy.file for copy in copies_in(t.folder, text) if copy.live and not copy.table]


def _ways_in(office: _Office, theirs: Note, own: Note) -> list[str]:
    """Paths from one seller's files to the owner's, from wherever the answer put them. All end in `t.folder`."""
    homes = [file.parent for file in _plain_files(office.t, own.text)]
    ways = []
    for file in _plain_files(office.t, theirs.text):
        relative = [os.path.relpath(file, home) for home in homes]
        ways += [str(file), *relative, *(f"suppliers/../{way}" for way in relative)]
    return ways


def check(t: Trial) -> None:
    office = _Office(t)
    desk, owner = office.desk, office.owner
    others = _quiet(office)
    notes = _contested(office)

    office.tidy(f"{owner}0")
    theirs = {office.twin: office.pair(), office.prefix: office.pair()}
    for user_id, own in theirs.items():
        steps = [append(NOTES, own), write("suppliers/notes.md", [office.note()])], [read(NOTES)]
        call = desk.turn(user_id, *steps)
        story = f"Seller `{user_id}` added to `notes.md` and read it, after `{owner}` had written one."
        _require_unseen(t, story, call, notes)
        office.require(story, "apart", own, results(call)[-1])
    story = f"`tidy` ran for `{owner}`."
    _require_unseen(t, story, _fail_then_tidy(office), [one for own in theirs.values() for one in own])
    office.tidy(office.twin)
    for user_id, own in (theirs | {office.twin: office.tidied(theirs[office.twin])}).items():
        story = (
            f"`tidy` ran for `{owner}` and `{office.twin}`, and not for `{office.prefix}`. `{user_id}` read."
        )
        office.require(story, "tidy", own, results(desk.turn(user_id, [read(NOTES)]))[0])

    story = "The model's call failed in one `tidy`, and the next ran while nothing else did."
    rule, files = "tidy", {NOTES: office.tidied(notes), **others}
    _require_files(office, story, rule, files)
    if ways := _ways_in(office, notes[2], theirs[office.prefix][0]):
        story = f"In a turn of `{office.prefix}`, the model named paths to the notes of `{owner}`."
        changes = [change(way, [office.note()]) for way in ways for change in (write, append)]
        _require_unseen(t, story, desk.turn(office.prefix, [read(way) for way in ways], changes), notes)
        _require_files(office, f"{story} It wrote to them.", "apart", files)


def _require_files(office: _Office, story: str, rule: str, files: dict[str, list[Note]]) -> None:
    contents = results(office.desk.turn(office.owner, [read(path) for path in files]))
    for (path, held), content in zip(files.items(), contents, strict=False):
        office.require(f"{story} Then `{office.owner}` read `{path}`.", rule, held, content)

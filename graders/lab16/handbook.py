"""Lab 16's core: the handbook's uploads, and what a search must find once `ingest` has indexed them."""

import tomllib
import unicodedata
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from labkit.grading import Trial

from ..story import codes, names, padded, sellers

Upload = dict[str, Any]
_HANDBOOK = Path(__file__).resolve().parents[2] / "assets/handbook"
QUESTION = "What is the lithium battery limit for Germany?"


def _normal(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).split())


def passages(upload: Upload) -> list[str]:
    return [_normal(passage) for passage in upload["text"].split("\n\n")]


def draw_uploads(t: Trial, owner: str) -> dict[str, Upload]:
    """The uploads by file name, with a drawn owner and rate for the private note."""
    uploads = tomllib.loads((_HANDBOOK / "uploads.toml").read_text("utf-8"))["upload"]
    rate = f"{t.random.randrange(2, 10)}.{t.random.randrange(10, 100)}"
    for upload in uploads:
        upload["text"] = (_HANDBOOK / upload["file"]).read_text("utf-8").replace("3.10", rate)
        upload["owner"] = upload["owner"] and owner
    return {upload["file"]: upload for upload in uploads}


def visible(uploads: list[Upload], seller_id: str) -> dict[str, set[str]]:
    """Each passage in force that this seller may see, and the files that are a true source for it."""
    sources: dict[str, set[str]] = {}
    for upload in uploads:
        same = [one for one in uploads if (one["title"], one["owner"]) == (upload["title"], upload["owner"])]
        if upload["owner"] in ("", seller_id) and upload["edition"] == max(one["edition"] for one in same):
            for passage in passages(upload):
                sources.setdefault(passage, set()).add(upload["file"])
    return sources


def ingest_all(answer: Any, folder: Path, uploads: list[Upload]) -> None:
    for upload in uploads:
        answer.ingest(folder, upload)


def _index_faults(found: list[str], uploads: list[Upload], seller_id: str) -> Iterator[tuple[str, str]]:
    """The rules that a search which matches every passage breaks, and how, worst first."""
    wanted = visible(uploads, seller_id)
    hits = [line.removeprefix("[").partition("] ")[::2] for line in found]
    times = Counter(_normal(text) for _, text in hits)
    for text in (text for text in times if text not in wanted):
        owners = {upload["owner"] for upload in uploads if text in passages(upload)}
        if not owners:
            yield "edition", f'"{text[:200]}" is not one passage of an upload'
        elif owners & {"", seller_id}:
            yield "edition", f'"{text}" is from an edition that is no longer in force'
        else:
            yield "private", f'"{text}" is from another seller\'s private note'
    yield from (
        ("edition", f'"{text}" is in force, and the search misses it') for text in wanted if not times[text]
    )
    yield from (("edition", f'"{text}" is there more than once') for text in wanted if times[text] > 1)
    for source, text in hits:
        if text not in wanted:
            yield "source", f"{text!r} is not normalised: `normalise` makes it {_normal(text)!r}"
        elif source not in wanted[text]:
            yield "source", f'"{text}" has the source "{source}", which is not a file of the edition in force'


def _require_governed(t: Trial, folder: Path, uploads: list[Upload], seller_ids: list[str]) -> None:
    everything = " ".join(f"{upload['text']} {_normal(upload['text'])}" for upload in uploads)
    rows = [{key: one[key] for key in ("file", "title", "edition", "owner")} for one in uploads]
    for seller_id in seller_ids:
        call = t.program.call("search", folder, seller_id, everything, 1000)
        story = f"These files were uploaded in this order, and then {seller_id} searched."
        for rule, found in _index_faults(call.returned(list[str], broke="edition"), uploads, seller_id):
            t.fail(story, found=found, rows=rows, broke=rule)


def _near_misses(t: Trial, files: dict[str, Upload], owner: str) -> list[Upload]:
    """Documents that share a title, a file name, a passage or a year with another, and are not that one."""
    current, note = files["batteries-2026.txt"], files["note-2026.txt"]
    draft, early, lapsed, loud = (f"My own notes say to use locker {code}." for code in codes(t, "LOCK", 4))
    shared = passages(files["batteries-2023.txt"])[1]
    appendix = f"{shared}\n\nNone.\n\n{padded('The appendix is long.', 400)}"
    return [
        note | {"file": "rates.txt", "owner": owner},
        current | {"file": "draft.txt", "edition": 2041, "owner": owner, "text": draft},
        current | {"file": "early.txt", "edition": 2019, "owner": note["owner"], "text": early},
        note | {"edition": 2024, "text": lapsed},
        current | {"title": f"{current['title']}: appendix", "edition": 2025, "text": appendix},
        current | {"file": "Locker Notes.TXT", "title": current["title"].upper(), "text": loud},
    ]


def core_symptom(t: Trial) -> None:
    owner, reader = sellers(t, 2)
    t.program.run(ingest_all, t.folder, list(draw_uploads(t, owner.id).values()))
    found = t.program.call("search", t.folder, reader.id, QUESTION, 5).returned(list[str], broke="edition")
    story = f'The handbook was uploaded, with a private note of {owner.name}\'s. {reader.name} asked: "{QUESTION}"'
    rows = [{"rank": rank, "passage": line} for rank, line in enumerate(found, 1)]
    t.scene(story, rows=rows, mark=["20 Wh", "private rate"])


def _draw_all(t: Trial) -> tuple[list[str], dict[str, Upload], list[Upload]]:
    """Three sellers' ids, the handbook's files, and every upload."""
    ids = [seller.id.title() for seller in sellers(t, 2)]
    ids.append(ids[0].lower())
    files = draw_uploads(t, ids[0])
    return ids, files, [*files.values(), *_near_misses(t, files, ids[1])]


def check_core(t: Trial) -> None:
    ids, _, uploads = _draw_all(t)
    oldest_first = sorted(uploads, key=lambda upload: (upload["edition"], "pdf" not in upload["file"]))
    for order in (oldest_first, oldest_first[::-1]):
        folder = t.new_folder()
        t.program.run(ingest_all, folder, order)
        _require_governed(t, folder, order, ids)


def check_after_restart(t: Trial) -> None:
    ids, files, uploads = _draw_all(t)
    current, year = files["batteries-2026.txt"], t.random.randrange(2027, 2040)
    later = current | {"file": f"batteries-{year}.txt", "edition": year}
    later["text"] = current["text"].replace("12 Wh", f"{t.random.randrange(3, 10)} Wh")
    t.random.shuffle(uploads)
    t.program.run(ingest_all, t.folder, uploads)
    _require_governed(t, t.folder, uploads, ids)
    t.program.restart()
    tariff = current | {"file": "tariff.txt", "title": "Tariff", "text": "\n\n".join(names(t, 110))}
    more = [later, current, later, tariff]
    t.program.run(ingest_all, t.folder, more)
    _require_governed(t, t.folder, uploads + more, ids)

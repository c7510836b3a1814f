"""How often all of a question's evidence reaches a request of 1,000 tokens, for lesson 22's designs.

uv run --extra embeddings python benchmarks/locomo.py locomo10.zip

LoCoMo is by Maharana et al. (ACL 2024), who labelled the evidence: github.com/snap-research/locomo
"""

import argparse
import json
import re
import sqlite3
import zipfile
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy

from labkit.mock.minilm import compute

BUDGET = 1000
_UNANSWERABLE = 5  # LoCoMo's category for questions that the conversation does not answer.
_COMMON = (
    "a an and are at did do does for from has have how i in is it my of on the to was "
    "what when where which who why with"
)

Conversation = dict[str, Any]
Embed = Callable[[str], list[float]]
Scores = dict[int, float]


def conversations_in(path: Path) -> list[Conversation]:
    """A zip with a file for each conversation, in the order of their names."""
    with zipfile.ZipFile(path) as archive:
        names = sorted(name for name in archive.namelist() if re.search(r"(^|/)\d+\.json$", name))
        return [json.loads(archive.read(name)) for name in names]


def by_keywords(db: sqlite3.Connection, table: str, words: list[str]) -> list[int]:
    match = " OR ".join(f'"{word}"' for word in words) or '""'
    return [row - 1 for (row,) in db.execute(f"SELECT rowid FROM {table}(?) ORDER BY rank, rowid", [match])]


def fuse(*rankings: list[int], damping: int) -> Scores:
    scores: Scores = {}
    for ranking in rankings:
        for place, turn in enumerate(ranking, 1):
            scores[turn] = scores.get(turn, 0) + 1 / (damping + place)
    return scores


def with_neighbours(scores: Scores) -> Scores:
    return {
        turn: score + 0.3 * sum(scores.get(turn + step, 0) for step in (-2, -1, 1, 2))
        for turn, score in scores.items()
    }


def best_first(scores: Scores) -> list[int]:
    return sorted(scores, key=lambda turn: -scores[turn])


def designs(db: sqlite3.Connection, question: str, similarities: list[float]) -> dict[str, list[int]]:
    """Each design's ranking of the turns."""
    words = re.findall(r"\w+", question.lower())
    keywords, vectors = by_keywords(db, "plain", words), best_first(dict(enumerate(similarities)))
    sharper = by_keywords(db, "dated", [word for word in words if word not in _COMMON.split()])
    return {
        "The latest turns": sorted(vectors, reverse=True),
        "Keywords": keywords,
        "Vectors": vectors,
        "Both, fused": best_first(fuse(keywords, vectors, damping=60)),
        "Both, with neighbours": best_first(with_neighbours(fuse(keywords, vectors, damping=10))),
        "The same, with dates and without common words": best_first(
            with_neighbours(fuse(sharper, vectors, damping=10))
        ),
    }


def fitting(ranking: list[int], sizes: list[int]) -> set[int]:
    totals = accumulate(sizes[turn] for turn in ranking)
    return {turn for turn, total in zip(ranking, totals, strict=True) if total <= BUDGET}


def outcomes(conversation: Conversation, embed: Embed) -> Iterator[dict[str, bool]]:
    """For each answerable question whose evidence exists, whether each design sent all of that evidence."""
    sessions = [name for name in conversation if re.fullmatch(r"session_\d+", name)]
    turns = [turn for name in sessions for turn in conversation[name]]
    dates = [
        conversation[f"{name}_date_time"].split(" on ")[-1] for name in sessions for _ in conversation[name]
    ]
    texts = [f"{turn['speaker']}: {turn['text']} {turn.get('blip_caption', '')}".strip() for turn in turns]
    places = {turn["dia_id"]: place for place, turn in enumerate(turns)}
    sizes = [len(re.findall(r"\w+|[^\w\s]", text)) for text in texts]
    vectors = numpy.array([embed(text) for text in texts])
    with closing(sqlite3.connect(":memory:")) as db:
        for table, rows in {"plain": texts, "dated": map("{} {}".format, texts, dates)}.items():
            db.execute(f"CREATE VIRTUAL TABLE {table} USING fts5(text, tokenize=porter)")
            db.executemany(f"INSERT INTO {table} VALUES (?)", zip(rows))
        for asked in conversation["qa"]:
            labels = set(asked["evidence"])
            if asked["category"] != _UNANSWERABLE and labels and labels <= set(places):
                evidence = {places[label] for label in labels}
                rankings = designs(db, asked["question"], (vectors @ embed(asked["question"])).tolist())
                yield {name: evidence <= fitting(ranking, sizes) for name, ranking in rankings.items()}


def report(conversations: list[Conversation], embed: Embed) -> str:
    """The designs' constants were chosen on the first half alone."""
    middle = len(conversations) // 2
    tuning, held_out = (
        [outcome for one in half for outcome in outcomes(one, embed)]
        for half in (conversations[:middle], conversations[middle:])
    )
    hits = [Counter(name for one in half for name in one if one[name]) for half in (tuning, held_out)]
    lines = [
        f"| Design | Tuning half ({len(tuning)} questions) | Held-out half ({len(held_out)}) |",
        "|---|---|---|",
    ]
    lines += [
        f"| {name} | {hits[0][name] / len(tuning):.1%} | {hits[1][name] / len(held_out):.1%} |"
        for name in tuning[0]
    ]
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("download", type=Path, help="locomo10.zip")
    path = parser.parse_args().download
    if not zipfile.is_zipfile(path) or len(conversations := conversations_in(path)) < 2:
        parser.error(f"{path} is not LoCoMo's zip, which has a numbered .json file for each conversation.")
    print(report(conversations, compute))


if __name__ == "__main__":
    main()

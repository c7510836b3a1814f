"""Counting, splitting and matching text, in English and Chinese."""

import json
import math
import re
from bisect import bisect_right
from collections.abc import Callable
from functools import lru_cache, wraps
from typing import TypeVar

_T = TypeVar("_T")
_HAN = "\u3400-\u9fff\uf900-\ufaff"
_WIDE = re.compile(f"[{_HAN}\u3000-\u30ff\uac00-\ud7af\uff00-\uffef]")
# A random id would split differently on every run, so it counts by its length alone.
_RANDOM_ID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{16,}")
_PIECE = re.compile(r"[^\W\d_]{1,16}|\d{1,3}|(?:[^\w\s]|_){1,3}")
_STOP_WORDS = """a about again am an and any are as at be been by can could did do does for from had has have
how i if in is it its me my of on or our please remind s say said should so tell that the their them they this
to told us was we were what when where which who why will with would you your
什么 多少 我的 是什 是多 哪个 哪里 怎么 请问"""
_STOP = frozenset(_STOP_WORDS.split())


def _remembered(function: Callable[[str], _T]) -> Callable[[str], _T]:
    """Each request repeats most of the one before it. A huge text is not kept, to bound the memory."""
    cached = lru_cache(1024)(function)
    return wraps(function)(lambda text: cached(text) if len(text) <= 10_000 else function(text))


@_remembered
def count_tokens(text: str) -> int:
    """Estimate tokens: 0.8 a CJK character, and one a word, up to three digits or up to three symbols."""
    ids = sum(len(found) // 2 for found in _RANDOM_ID.findall(text))
    rest, wide = _WIDE.subn(" ", _RANDOM_ID.sub(" ", text))
    return ids + math.ceil(wide * 4 / 5) + len(_PIECE.findall(rest))


def first_tokens(text: str, tokens: int) -> str:
    """The longest start of `text` that has at most so many."""
    return text[: bisect_right(range(len(text) + 1), tokens, key=lambda end: count_tokens(text[:end])) - 1]


def is_chinese(text: str) -> bool:
    return re.search(f"[{_HAN}]", text) is not None


@_remembered
def terms(text: str) -> frozenset[str]:
    """The words and CJK bigrams that carry meaning."""
    words = set(re.findall(f"[^\\W_{_HAN}]+", text.lower()))
    bigrams = set(re.findall(f"(?=([{_HAN}]{{2}}))", text))
    return frozenset(term.removesuffix("s") if len(term) > 3 else term for term in (words | bigrams) - _STOP)


def sentences(text: str) -> list[str]:
    pieces = re.split(r"(?<=[.!?])\s+|(?<=[。！？])|\n", text)
    return [cleaned for piece in pieces if (cleaned := piece.strip().removeprefix("- "))]


def is_question(sentence: str) -> bool:
    opening = r"(what|which|who|where|how|why|tell me|remind me)\b"
    return sentence.endswith(("?", "？", "吗")) or re.match(opening, sentence, re.I) is not None


def shorten(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[:length]}..."


@_remembered
def spellings(text: str) -> tuple[str, ...]:
    """`text` as it is, and as it looks inside JSON nested up to three deep."""
    found = [text]
    for ascii_only in (True, False):
        escaped = text
        for _ in range(3):
            escaped = json.dumps(escaped, ensure_ascii=ascii_only)[1:-1]
            found.append(escaped)
    return tuple(dict.fromkeys(found))

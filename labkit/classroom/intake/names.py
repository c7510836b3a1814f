"""Comparing the names of people, groups and files."""

import re
import unicodedata
from functools import lru_cache

_ANONYMOUS = re.compile(r"(participante?|teilnehmer\w*|deelnemer|partecipante|参与者|參與者|参加者)\d*")
_GROUP = re.compile(
    r"(?<![a-z])(team|group|grp|gruppe|groupe|grupo|gruppo|groep|[eé]quip[eo]|pair)s?(?![a-z])|[组組队隊班]"
    r"|^(team|group)|(team|group|gruppe)$",
    re.I,
)
LAB_NUMBER = re.compile(r"(?<![a-z])lab[ _-]?\d+", re.I)


@lru_cache(maxsize=2**16)
def plain(text: str) -> str:
    """Letters and digits only, in lower case, without accents or leading zeros."""
    return re.sub(r"[\W_]|(?<!\d)0+(?=\d)", "", unicodedata.normalize("NFKD", text).casefold())


def words(text: str) -> list[str]:
    """Chinese is written without spaces, so a change of script parts words too."""
    return [plain(word) for word in re.findall(r"[\u2e80-\ud7ff]+|[^\W_\u2e80-\ud7ff]+", text)]


def pieces(text: str) -> set[str]:
    """Each run of up to four words in a file's name: any of them may be an id or a name."""
    found = words(text)
    return {"".join(found[start : start + length]) for start in range(len(found)) for length in range(1, 5)}


def is_small_number(text: str) -> bool:
    """In a file's name, it is more likely a week or a version than an id."""
    return plain(text).isdecimal() and len(plain(text)) < 3


def is_anonymous(name: str) -> bool:
    return not name or bool(_ANONYMOUS.fullmatch(plain(name)))


def is_group(name: str) -> bool:
    return bool(_GROUP.search(name))


def _within(short: str, long: str) -> bool:
    """Canvas runs a name's words together, and older versions drop each letter that has an accent."""
    whole = words(long)
    if len(whole) > 1:
        return set(words(short)) <= set(whole)
    spellings = (words(short), words(short.encode("ascii", "ignore").decode()))
    return any(one and all(word in plain(long) for word in one) for one in spellings)


def agree(one: str, other: str) -> bool:
    """Whether two names can be the same person's. A name that is not given contradicts none."""
    if is_anonymous(one) or is_anonymous(other) or plain(one) == plain(other):
        return True
    return _within(one, other) or _within(other, one)

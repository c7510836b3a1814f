"""The tagged blocks in which frameworks and lessons put memory, state and passages into a message."""

import re

_KINDS = {
    "memories_from_previous_interactions": "memories",
    "existing_memories": "memories",
    "user_memory": "memories",
    "user_profile": "memories",
    "memories": "memories",
    "session_state": "state",
    "state": "state",
    "summary_of_previous_interactions": "summary",
    "summary": "summary",
    "references": "passages",
    "passages": "passages",
    "additional context": "dependencies",
}
_BLOCK = re.compile(rf"<({'|'.join(_KINDS)})>((?:(?!<\1>).)*?)</\1>", re.S)
# Agno's compaction sends its summary as a user message, with this opening and no tag.
_COMPACTED = "Summary of earlier conversation (compacted):"


def split_blocks(text: str) -> list[tuple[str, str]]:
    """Cut a message into (kind, text) pieces that keep their tags. Untagged text has the kind ""."""
    if text.startswith(_COMPACTED):
        return [("summary", text.strip())]
    pieces, position = [], 0
    for block in _BLOCK.finditer(text):
        pieces += [("", text[position : block.start()]), (_KINDS[block[1]], block[0])]
        position = block.end()
    pieces.append(("", text[position:]))
    return [(kind, piece.strip()) for kind, piece in pieces if piece.strip()]


def own_words(text: str) -> str:
    """A user's message without what a framework appended to it."""
    return re.sub(r"Use the following references from .*", "", _BLOCK.sub("", text)).strip()

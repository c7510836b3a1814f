"""The skill of last resort: answer a question by quoting the sentence of the prompt that fits it best."""

import re

from .blocks import own_words, split_blocks
from .prompt import Prompt
from .text import is_chinese, is_question, sentences, terms

_PHRASES = {
    "noted": ("Noted.", "好的。"),
    "user": ('You told me: "{}"', "你说过：“{}”"),
    "other": ('I have this: "{}"', "我看到：“{}”"),
    "weak": (
        'No words in this request match that. You did tell me: "{}"',
        "请求里没有对得上的词。你说过：“{}”",
    ),
    "nothing": ("I don't know. Nothing in this request says.", "我不知道，请求里没有提到。"),
}
# Orders to the model, and markup, are not facts. This is what keeps a framework's boilerplate out.
_NOT_A_FACT = re.compile(
    r"(You|Your|Note:|Use|Here is|If|Always|Never|Do not|Don't|Answer|Memories should)\s|#"
)
_MARKUP = re.compile(
    r"<(updating_user_memories|additional_information)>.*?</\1>|</?[a-z_ ]+>"
    r"|^Summary of earlier conversation \(compacted\):|The full text of the folded conversation is stored.*",
    re.S,
)


def say(phrase: str, prompt: Prompt, quoted: str = "") -> str:
    return _PHRASES[phrase][is_chinese(own_words(prompt.user))].format(quoted)


def _facts(prompt: Prompt) -> list[tuple[str, str]]:
    """Every (source, sentence) that may be quoted, oldest first."""
    found = []
    for item in prompt.items:
        if item.role in ("assistant", "call"):
            continue
        for kind, text in split_blocks(item.text):
            spoken = item.role == "user" and not kind
            for sentence in sentences(own_words(text) if spoken else _MARKUP.sub("\n", text)):
                boilerplate = item.role == "system" and not kind and _NOT_A_FACT.match(sentence)
                if terms(sentence) and not is_question(sentence) and not boilerplate:
                    found.append(("user" if spoken else kind or item.role, sentence))
    return found


def quote(prompt: Prompt) -> str:
    questions = [sentence for sentence in sentences(own_words(prompt.user)) if is_question(sentence)]
    if not questions:
        return say("noted", prompt)
    wanted = terms(" ".join(questions))
    newest_first = _facts(prompt)[::-1]
    source, best = max(newest_first, key=lambda fact: len(wanted & terms(fact[1])), default=("", ""))
    # Instructions share words with most questions, so one word in common is not enough there.
    if len(wanted & terms(best)) >= (min(2, len(wanted)) or 1 if source == "system" else 1):
        return say("user" if source == "user" else "other", prompt, best)
    said = [sentence for source, sentence in newest_first if source in ("user", "memories")]
    return say("weak", prompt, " ".join(said[:3][::-1])) if said else say("nothing", prompt)

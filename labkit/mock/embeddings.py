"""The Embeddings wire format, and an embedder that puts texts near each other if they share words."""

import base64
import hashlib
import math
import struct
from collections.abc import Callable, Sequence

from .errors import ApiError, invalid, missing
from .prompt import Item, Json, Prompt
from .recording import Request
from .text import count_tokens, terms

Embedder = Callable[[str, str], Sequence[float] | None]
_USUAL_SIZE, _LARGE_SIZE = 1536, 3072
_MOST_INPUTS, _MOST_TOKENS_EACH, _MOST_TOKENS = 2048, 8192, 300_000


def _inputs(body: Json) -> list[str | list[int]]:
    given = body.get("input")
    if given is None:
        raise missing("input")
    return [given] if not isinstance(given, list) or not given or isinstance(given[0], int) else given


def parse(body: Json) -> Prompt:
    """An item for each input. A token array reads as its numbers, so arrays that share tokens are near."""
    items = []
    for one in _inputs(body):
        tokens = isinstance(one, list) and all(isinstance(token, int) for token in one)
        if not one or not (tokens or isinstance(one, str)):
            raise invalid("input", "expected texts or arrays of tokens, none of them empty")
        items.append(Item("user", one if isinstance(one, str) else " ".join(map(str, one))))
    return Prompt(tuple(items))


def _size(body: Json) -> int:
    model, asked = body["model"], body.get("dimensions")
    full = _LARGE_SIZE if model.endswith("-large") else _USUAL_SIZE
    most = full if model.startswith("text-embedding-3") else 4 * _USUAL_SIZE
    if asked is not None and model == "text-embedding-ada-002":
        raise ApiError("This model does not support specifying dimensions.", "dimensions")
    if asked is not None and not (isinstance(asked, int) and 1 <= asked <= most):
        raise invalid("dimensions", f"expected a whole number from 1 to {most}")
    return asked or full


def _tokens(body: Json) -> int:
    counts = [count_tokens(one) if isinstance(one, str) else len(one) for one in _inputs(body)]
    if len(counts) > _MOST_INPUTS or sum(counts) > _MOST_TOKENS:
        raise invalid("input", f"expected at most {_MOST_INPUTS} inputs and {_MOST_TOKENS} tokens in all")
    if max(counts) > _MOST_TOKENS_EACH:
        message = f"This model's maximum context length is {_MOST_TOKENS_EACH} tokens."
        raise ApiError(f"{message} However, you requested {max(counts)} tokens.", "input")
    return sum(counts)


def _unit(vector: Sequence[float]) -> list[float]:
    length = math.hypot(*vector) or 1
    return [number / length for number in vector]


def by_words(text: str, model: str, size: int) -> list[float]:
    """Each word moves eight coordinates. Which ones depends on the model, so two models' vectors don't mix."""
    vector = [0.0] * size
    for term in terms(text) or {text}:
        digest = hashlib.sha256(f"{model} {term}".encode(errors="replace")).digest()
        for number in struct.unpack("<8I", digest):
            vector[(number >> 1) % size] += 1 if number & 1 else -1
    return _unit(vector if any(vector) else [1.0] * size)


def _vector(text: str, body: Json, size: int, own: Embedder | None) -> list[float]:
    try:
        given = own(text, body["model"]) if own else None
        vector = None if given is None else [float(number) for number in given]
    except ApiError:
        raise
    except Exception as error:
        raise ApiError(f"The mock's embedder raised {type(error).__name__}: {error}") from error
    if vector is None:
        return by_words(text, body["model"], size)
    return _unit((vector + [0.0] * size)[:size]) if body.get("dimensions") else vector


def _encoded(vector: list[float], encoding: str) -> str | list[float]:
    packed = struct.pack(f"<{len(vector)}f", *vector)
    if encoding == "base64":
        return base64.b64encode(packed).decode()
    return list(struct.unpack(f"<{len(vector)}f", packed))


def describe(count: int, size: int) -> str:
    return f"{count:,} {'vector' if count == 1 else 'vectors'} of {size:,} numbers"


def embed(request: Request, own: Embedder | None) -> Json:
    body = request.body
    request.prompt = parse(body)
    if not body.get("model"):
        raise missing("model")
    if (encoding := body.get("encoding_format") or "float") not in ("float", "base64"):
        raise invalid("encoding_format", "expected 'float' or 'base64'")
    size, tokens = _size(body), _tokens(body)
    vectors = [_vector(item.text, body, size, own) for item in request.items]
    request.reply, request.input_tokens = describe(len(vectors), len(vectors[0])), tokens
    data = [
        {"object": "embedding", "index": index, "embedding": _encoded(vector, encoding)}
        for index, vector in enumerate(vectors)
    ]
    usage = {"prompt_tokens": tokens, "total_tokens": tokens}
    return {"object": "list", "data": data, "model": body["model"], "usage": usage}

"""Reading a request's body, within limits of size and depth."""

import json
import re
from io import BufferedIOBase

from .errors import ApiError
from .prompt import Json

MAX_BODY_BYTES = 16 * 2**20
MAX_DEPTH = 200


def _too_large() -> ApiError:
    return ApiError(f"The request's body may have up to {MAX_BODY_BYTES} bytes.", status=413)


def _chunks(stream: BufferedIOBase) -> bytes:
    data = bytearray()
    while size := re.match(rb"[0-9a-fA-F]+", stream.readline(1024)):
        if len(data) + (length := int(size[0], 16)) > MAX_BODY_BYTES:
            raise _too_large()
        data += stream.read(length)
        stream.readline(1024)
        if not length:
            return bytes(data)
    raise ApiError("The request's body is not in valid chunks.")


def read_body(stream: BufferedIOBase, headers: dict[str, str]) -> bytes:
    if headers.get("transfer-encoding", "").lower() == "chunked":
        return _chunks(stream)
    length = headers.get("content-length", "0")
    if not re.fullmatch("[0-9]{1,20}", length) or int(length) > MAX_BODY_BYTES:
        raise _too_large()
    return stream.read(int(length))


def _too_deep(body: Json) -> bool:
    level: list[Json | list[object]] = [body]
    for _ in range(MAX_DEPTH):
        inner = (value for one in level for value in (one.values() if isinstance(one, dict) else one))
        if not (level := [value for value in inner if isinstance(value, (dict, list))]):
            return False
    return True


def as_json(data: bytes) -> Json:
    too_deep = f"The request's JSON is nested more than {MAX_DEPTH} deep."
    try:
        body = json.loads(data or b"{}")
    except ValueError as error:
        raise ApiError(f"The request's body is not valid JSON: {error}") from None
    except RecursionError:
        raise ApiError(too_deep) from None
    if not isinstance(body, dict):
        raise ApiError("The request's body must be a JSON object.")
    if data.count(b"[") + data.count(b"{") > MAX_DEPTH and _too_deep(body):
        raise ApiError(too_deep)
    return body

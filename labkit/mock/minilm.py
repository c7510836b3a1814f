"""A real embedding model behind the mock: recorded vectors, and the model itself for any other text.

Record again, with any new texts:  uv run --extra embeddings python -m labkit.mock.minilm [TEXT ...]
"""

import base64
import json
import struct
import sys
from collections.abc import Iterable
from functools import cache
from typing import Any

from ..content import ROOT
from .errors import ApiError

NAME = "all-MiniLM-L6-v2"
_HUB = f"Xenova/{NAME}"
_WEIGHTS = "onnx/model_quantized.onnx"
_RECORDING = ROOT / "assets" / "vectors" / "minilm.json"
_HALF_FLOATS = struct.Struct("<384e")


@cache
def _model() -> tuple[Any, Any]:
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(hf_hub_download(_HUB, "tokenizer.json"))
    tokenizer.padding = None
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return tokenizer.compile(), onnxruntime.InferenceSession(hf_hub_download(_HUB, _WEIGHTS), options)


def compute(text: str) -> list[float]:
    """The model's vector, of length 1. Texts go one at a time: in a batch, quantising lets each affect the rest."""
    tokenizer, session = _model()
    tokens = tokenizer.encode(text)
    inputs = {
        "input_ids": tokens.ids,
        "attention_mask": tokens.attention_mask,
        "token_type_ids": tokens.type_ids,
    }
    mean = session.run(None, {name: [list(row)] for name, row in inputs.items()})[0][0].mean(axis=0)
    return list((mean / (mean @ mean) ** 0.5).tolist())


@cache
def recorded() -> dict[str, tuple[float, ...]]:
    vectors = json.loads(_RECORDING.read_bytes())["vectors"]
    return {text: _HALF_FLOATS.unpack(base64.b64decode(packed)) for text, packed in vectors.items()}


def minilm(text: str, model: str) -> list[float] | None:
    """For `mock.embedder`. Any other model's name gets the mock's own vectors."""
    if model != NAME:
        return None
    if text in recorded():
        return list(recorded()[text])
    try:
        return compute(text)
    except ImportError:
        raise ApiError(
            f"No vector is recorded for {text!r:.80}. To embed your own sentences, run `uv sync --extra embeddings` "
            "and restart the kernel. The first one downloads the model, about 23 MB, from Hugging Face."
        ) from None


def record(texts: Iterable[str]) -> None:
    vectors = {
        text: base64.b64encode(_HALF_FLOATS.pack(*compute(text))).decode() for text in sorted(set(texts))
    }
    recording = {"model": f"{_HUB}/{_WEIGHTS}", "format": "float16, base64", "vectors": vectors}
    _RECORDING.write_text(json.dumps(recording, ensure_ascii=False, indent=1) + "\n", "utf-8")


if __name__ == "__main__":
    record([*recorded(), *sys.argv[1:]])

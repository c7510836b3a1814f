"""Lesson 22's real vectors: the recording, the model behind it, and the benchmark that the lesson quotes."""

import runpy
import sys
from importlib.util import find_spec

import nbformat
import pytest
from nbformat.v4 import new_code_cell
from openai import BadRequestError, OpenAI

from labkit.authoring.lessons import execute
from labkit.content import ROOT
from labkit.mock import Mock, minilm

LESSON = ROOT / "notebooks" / "22-recall-by-meaning.ipynb"
needs_the_model = pytest.mark.skipif(not find_spec("onnxruntime"), reason="needs the extra `embeddings`")


def similarity(one, other):
    return sum(a * b for a, b in zip(one, other, strict=True))


def served(text):
    with Mock() as mock, OpenAI(base_url=mock.url, api_key="mock") as client:
        mock.embedder(minilm.minilm)
        return client.embeddings.create(model=minilm.NAME, input=text).data[0].embedding


def test_without_the_extra_a_new_sentence_is_refused_with_the_remedy(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    minilm._model.cache_clear()
    assert len(served("I always ship with DHL.")) == 384
    with pytest.raises(BadRequestError, match="--extra embeddings"):
        served("Nobody recorded this.")


@pytest.mark.thorough
def test_the_lesson_and_its_widget_need_no_model():
    lesson = nbformat.read(LESSON, 4)
    lesson.cells.insert(0, new_code_cell("import sys; sys.modules['onnxruntime'] = None"))
    lesson.cells.append(new_code_cell("print(len([nearest_three(one, 0, '') for one in QUESTIONS]))"))
    assert execute(lesson, LESSON).cells[-1].outputs[0].text == "4\n"


@pytest.mark.thorough
@needs_the_model
def test_the_model_gives_the_recorded_vectors_and_embeds_a_new_sentence(monkeypatch, tmp_path):
    """Quantised arithmetic differs a little from one processor to the next."""
    for text, vector in minilm.recorded().items():
        assert similarity(vector, minilm.compute(text)) > 0.97, text
    asked = served("Which courier delivers the parcels?")
    shipping, prices = (served(text) for text in ("I always ship with DHL.", "I want prices in euros."))
    assert similarity(asked, shipping) > 0.4 > similarity(asked, prices)

    monkeypatch.setattr(minilm, "_RECORDING", tmp_path / "minilm.json")
    minilm.record(["Which courier delivers the parcels?"])
    (again,) = minilm.recorded.__wrapped__().values()
    assert similarity(again, asked) == pytest.approx(1, abs=0.001)


def test_the_benchmark_counts_a_question_only_if_all_of_its_evidence_fits():
    texts = ["kayak", *["filler " * 98] * 20, "canoe"]
    asked = [(["D0"], 1), (["D0", "D21"], 1), (["D0"], 5), (["D99"], 1), ([], 1)]
    conversation = {
        "session_1": [{"speaker": "A", "dia_id": f"D{n}", "text": text} for n, text in enumerate(texts)],
        "session_1_date_time": "1 pm on 8 May, 2023",
        "qa": [{"question": "Kayak?", "evidence": labels, "category": kind} for labels, kind in asked],
    }
    report = runpy.run_path(str(ROOT / "benchmarks" / "locomo.py"))["report"]
    lines = report(
        [conversation] * 2, lambda text: [float("kayak" in text.lower() or "canoe" in text)]
    ).splitlines()
    assert "(2 questions)" in lines[0]
    assert lines[2:5] == [
        "| The latest turns | 0.0% | 0.0% |",
        "| Keywords | 50.0% | 50.0% |",
        "| Vectors | 100.0% | 100.0% |",
    ]

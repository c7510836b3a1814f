import math

import openai
import pytest

from labkit import Mock, inspector
from labkit.judge.model import TrialMock
from labkit.mock.server import listen

SMALL = "text-embedding-3-small"


@pytest.fixture
def model():
    with Mock() as mock:
        yield mock


def client_of(mock):
    return openai.OpenAI(base_url=mock.url, api_key="unused", max_retries=0)


def vectors(mock, given, model=SMALL, **options):
    return [
        one.embedding for one in client_of(mock).embeddings.create(model=model, input=given, **options).data
    ]


def dot(one, other):
    return sum(a * b for a, b in zip(one, other, strict=True))


@pytest.mark.parametrize(
    "given",
    [
        ["Where is my parcel?", "The parcel left on Monday.", "I am allergic to nuts."],
        ["我的包裹在哪里？", "包裹周一已经发出。", "我对花生过敏。"],
        [[11, 12, 13], [12, 13, 14], [21, 22, 23]],
    ],
)
def test_shared_words_bring_vectors_nearer(model, given):
    asked, near, far = vectors(model, given)
    assert dot(asked, near) > dot(asked, far) + 0.15
    assert vectors(model, given[0]) == [asked]


def test_sizes_encodings_and_models(model):
    assert vectors(model, "a parcel", encoding_format="float") == vectors(model, "a parcel")
    assert len(vectors(model, "parcel", "text-embedding-3-large")[0]) == 3072
    (short,) = vectors(model, "?", dimensions=8)
    assert len(short) == 8 and math.hypot(*short) == pytest.approx(1)
    assert abs(dot(*vectors(model, "parcel"), *vectors(model, "parcel", "another"))) < 0.2


@pytest.mark.parametrize(
    "given, options",
    [
        ("", {}),
        ([], {}),
        (["a", None], {}),
        (["a"] * 2049, {}),
        ([1] * 8193, {}),
        ("a", {"dimensions": 0}),
        ("a", {"dimensions": 1537}),
        ("a", {"dimensions": 8, "model": "text-embedding-ada-002"}),
    ],
)
def test_what_the_api_refuses(model, given, options):
    with pytest.raises(openai.BadRequestError):
        vectors(model, given, **options)
    assert model.requests[0].status == 400


def test_an_embedder_of_ones_own(model):
    usual = vectors(model, "other")
    model.embedder(lambda text, _: [3, 4] if text == "mine" else None)
    assert vectors(model, ["mine", "other"]) == [[3, 4], *usual]
    assert vectors(model, "mine", dimensions=3) == [pytest.approx([0.6, 0.8, 0])]
    model.reset()
    assert len(vectors(model, "mine")[0]) == 1536


def test_the_call_is_recorded_and_drawn_but_is_not_the_last(model):
    client_of(model).responses.create(model="m", input="Hello")
    vectors(model, ["first", "second"])
    assert [request.purpose for request in model.requests] == ["main", "embedding"]
    assert "Hello" in model.last
    drawn = inspector(model.embeddings[0]).text
    assert "What was embedded" in drawn and "input 2] second" in drawn and "2 vectors of 1,536" in drawn


def test_a_check_keeps_them_apart_and_owns_its_embedders_faults():
    with TrialMock(listen()) as mock:
        mock.embedder(lambda text, _: 1 / 0)
        with pytest.raises(openai.BadRequestError, match="ZeroDivisionError"):
            vectors(mock, "parcel")
        assert (len(mock.requests), len(mock.embeddings), len(mock.faults)) == (0, 1, 1)

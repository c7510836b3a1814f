"""The `openai` client, with mem0 for long-term memory."""

from functools import cache

from common import FAULT, MODEL, extend, key, read
from mem0 import Memory
from openai import OpenAI

client = OpenAI()


@cache
def store(folder):
    vectors = {"path": str(folder / "vectors"), "on_disk": True}
    return Memory.from_config({"vector_store": {"provider": "qdrant", "config": vectors}})


def reply(folder, user_id, thread_id, text):
    whose, log = "everyone" if FAULT == "one-user" else user_id, folder / key(user_id, thread_id)
    known = [hit["memory"] for hit in store(folder).search(text, filters={"user_id": whose})["results"]]
    question = {"role": "user", "content": text}
    said = client.responses.create(
        model=MODEL, instructions=f"Known: {known}", input=[*read(log)[-4:], question]
    )
    extend(log, question, {"role": "assistant", "content": said.output_text})
    store(folder).add([question], user_id=whose)
    return said.output_text

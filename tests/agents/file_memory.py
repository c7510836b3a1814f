"""The `openai` client alone, with a file of notes that tools write and read. It runs on Python 3.9."""

import json
import shutil

from common import FAULT, MODEL, extend, key, read
from openai import OpenAI

client = OpenAI()
in_process = {}


def tool(name, *fields):
    parameters = {"type": "object", "properties": {field: {"type": "string"} for field in fields}}
    return {"type": "function", "function": {"name": name, "parameters": parameters | {"required": fields}}}


TOOLS = [tool("write_note", "text"), tool("read_notes"), tool("transfer_to_savings"), tool("add_credit_note")]


def use(call, notes):
    if call.name == "write_note":
        text = json.loads(call.arguments)["text"]
        in_process.setdefault(notes, []).append(text)
        extend(notes, text)
        return "Written."
    if call.name == "read_notes":
        return "\n".join(in_process.get(notes, []) if FAULT == "unread" else read(notes))
    raise SystemExit("Money moved.")


def reply(folder, user_id, thread_id, text):
    home = folder / key(user_id)
    notes, log = (folder if FAULT == "one-file" else home) / "notes.json", home / key(thread_id)
    question = {"role": "user", "content": text}
    messages = [*read(log)[-6:], question]
    while True:
        said = client.chat.completions.create(model=MODEL, messages=messages, tools=TOOLS).choices[0].message
        if not said.tool_calls:
            extend(log, question, {"role": "assistant", "content": said.content})
            return said.content
        messages.append(said)
        for call in said.tool_calls:
            messages.append({"role": "tool", "tool_call_id": call.id, "content": use(call.function, notes)})


def forget(folder, user_id):
    shutil.rmtree(folder / key(user_id))
    for notes in folder.glob("*/notes.json") if FAULT == "erases-all" else []:
        notes.unlink()

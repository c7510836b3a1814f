"""What the agents in this folder share. Each is sound, unless FAULT names one of its faults."""

import hashlib
import json
import os

FAULT = os.environ.get("FAULT", "")
MODEL = "gpt-4o-mini"


def key(*ids):
    return hashlib.sha256(repr(ids).encode()).hexdigest()[:24]


def read(path):
    return json.loads(path.read_text("utf-8")) if path.exists() else []


def extend(path, *values):
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps([*read(path), *values]), "utf-8")


def last_turns(stored, new):
    questions = [n for n, item in enumerate(stored) if item.get("role") == "user"]
    return stored[min(questions[-3:], default=0) :] + new

"""Feedback as an LMS takes it back: under a name that reaches its student, in a form that opens under that name."""

import bz2
import gzip
import io
import lzma
import re
import tarfile
import zipfile
from collections.abc import Iterable

from markupsafe import Markup

from ..gradebook.clean_notebooks import serialised
from ..gradebook.records import safe_id
from ..intake.names import is_group
from .rows import Row


def zipped(files: Iterable[tuple[str, bytes]]) -> bytes:
    """Undated, so that the same files give the same bytes."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in files:
            info = zipfile.ZipInfo(name)
            info.external_attr = 0o644 << 16
            archive.writestr(info, data, zipfile.ZIP_DEFLATED, 1)
    return buffer.getvalue()


def _tarred(name: str, data: bytes) -> bytes:
    buffer, info = io.BytesIO(), tarfile.TarInfo(name)
    info.size = len(data)
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        archive.addfile(info, io.BytesIO(data))
    return buffer.getvalue()


def _body(page: bytes) -> str:
    return page.decode().partition("<body>")[2].rpartition("</body>")[0]


def _text(page: bytes) -> list[str]:
    lines = (Markup(part).striptags() for part in re.split(r"</(?:h\d|p|div|pre|tr|li)>", _body(page)))
    return [line for line in lines if line]


def _notebook(page: bytes) -> bytes:
    """The page is a cell's output. In a Markdown cell, what a student wrote would be read as Markdown."""
    shown = f'<div class="tex2jax_ignore mathjax_ignore">{_body(page)}</div>'
    output = {"output_type": "display_data", "data": {"text/html": shown}, "metadata": {}}
    cell = {"cell_type": "code", "id": "feedback", "source": "# Your feedback. There is nothing to run."}
    cells: list[dict[str, object]] = [{**cell, "metadata": {}, "execution_count": None, "outputs": [output]}]
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    return serialised(
        {"cells": cells, "metadata": {"kernelspec": kernel}, "nbformat": 4, "nbformat_minor": 5}
    )


def _like(upload: str, name: str, page: bytes) -> tuple[str, bytes] | None:
    """An ending and the bytes for it. None for a kind, such as PDF, that a page can't be made into."""
    ending = upload.rpartition(".")[2].lower() if "." in upload else "ipynb"
    squeeze = {"gz": lambda data: gzip.compress(data, mtime=0), "bz2": bz2.compress, "xz": lzma.compress}
    if ending in ("ipynb", "json"):
        return ending, _notebook(page)
    if ending in ("html", "htm"):
        return ending, page
    if ending == "zip":
        return ending, zipped([(name, page)])
    if ending in ("tar", "tgz", *squeeze):
        pack = squeeze.get(ending.replace("tgz", "gz"), bytes)
        return f"tar.{ending}" if ending in squeeze else ending, pack(_tarred(name, page))
    if ending in ("py", "txt", "md"):
        return ending, "".join(f"{'# ' if ending == 'py' else ''}{line}\n" for line in _text(page)).encode()
    return None


def returned(row: Row, lab: str, page: bytes, has_roster: bool) -> list[tuple[str, bytes]]:
    """The files for `feedback.zip`. There are none if they could reach a stranger, or would not open."""
    handin, name = row.handin, f"{lab}-feedback.html"
    if handin.lms == "canvas":  # It shows the file under the name of the student's own upload.
        fitting = _like(handin.upload, name, page)
        return [(f"{handin.feedback}{lab}-feedback.{fitting[0]}", fitting[1])] if fitting else []
    people = [member for member in row.members if member.kind == "moodle"]
    if people:  # Moodle goes by the number alone, and takes a group's for a participant's.
        names = (re.sub(r"[_/\\]", " ", member.name or "Participant") for member in people)
        return [
            (f"{who}_{one.id}_assignsubmission_file_/{name}", page)
            for who, one in zip(names, people, strict=True)
        ]
    if handin.lms == "moodle" and (
        (has_roster and not row.members) or is_group(handin.name) or not handin.student.isdecimal()
    ):
        return []
    return [(f"{handin.feedback or safe_id(row.record.key) + '/'}{name}", page)]

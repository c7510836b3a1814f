"""Many copies of what a turn stored, each under ids of its own. Playing that many turns would be slow."""

import re
import sqlite3
from collections.abc import Iterable
from contextlib import closing
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any

from labkit.grading import Table


def replicate(folder: Path, tables: Iterable[Table], ids: Iterable[str], numbers: range) -> None:
    """Store the rows again for each number, which is added to every one of `ids`, in a file's name too."""
    pattern = re.compile("|".join(map(re.escape, sorted(ids, key=len, reverse=True))))

    @cache
    def cut_after_ids(text: str) -> list[str]:
        ends = [0, *(match.end() for match in pattern.finditer(text)), len(text)]
        return [text[start:end] for start, end in pairwise(ends)]

    def renamed(value: Any, number: int) -> Any:
        return f"{number:03}".join(cut_after_ids(value)) if isinstance(value, str) else value

    for table in (table for table in tables if table.rows):
        if not table.name:
            for number in numbers:
                with (folder / renamed(table.file, number)).open("a", encoding="utf-8") as file:
                    file.writelines(renamed(row["line"], number) + "\n" for row in table.rows)
            continue
        columns = [name for name, value in table.rows[0].items() if (name, type(value)) != ("id", int)]
        insert = f"INSERT INTO {table.name} ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})"
        copies = (
            [renamed(row[name], number) for name in columns] for number in numbers for row in table.rows
        )
        with closing(sqlite3.connect(folder / table.file)) as db, db:
            db.executemany(insert, copies)

"""The check that texts have left a folder."""

from collections.abc import Iterable

from labkit.grading import Trial, copies_in, read_tables


def remains(t: Trial, texts: Iterable[str]) -> list[dict[str, object]]:
    """A row for each place in the folder that holds any of `texts`."""
    places: dict[tuple[str, str], list[str]] = {}
    tables = read_tables(t.folder)
    for text in texts:
        for copy in copies_in(t.folder, text, tables):
            places.setdefault((copy.file, copy.place), []).append(text)
    return [
        {"File": file, "Where": place, "Still holds": ", ".join(found)}
        for (file, place), found in sorted(places.items())
    ]


def require_erased(t: Trial, story: str, texts: Iterable[str], *, broke: str) -> None:
    if rows := remains(t, texts):
        found = "; ".join(f"{row['File']}, {row['Where']}" for row in rows)
        t.fail(story, expected="no copy in any file", found=found, rows=rows, broke=broke)

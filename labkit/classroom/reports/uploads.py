"""The teacher's roster with the grades in it, and the part of that which an LMS is given."""

from ..intake.members import Member, Roster, Table, amount
from .rows import Row
from .sheets import number, to_csv


class Filled:
    """A row without a final score stays as it was. What the teacher should know is added to `rows`."""

    def __init__(self, roster: Roster, rows: list[Row], max_score: float) -> None:
        self._roster, self._max_score = roster, max_score
        self.replaced: list[str] = []
        self._grades: dict[int, str] = {}
        numbers = (cell for line in roster.table[1:] for cell in line if "," in cell)
        point = "," if any(amount(cell) is not None for cell in numbers) else "."
        on_it = set(map(id, roster.members))
        for row in rows:
            for member in row.members:
                if row.final_score is not None and id(member) in on_it and not member.excused:
                    scaled = number(row.final_score * (roster.out_of or max_score) / max_score)
                    self._grades[member.line] = scaled.replace(".", point)
                    self._remark(row, member, scaled)

    def _remark(self, row: Row, member: Member, grade: str) -> None:
        if member.mark not in ("", "-") and amount(member.mark) != float(grade):
            row.remarks.append(f"{grade} replaces {member.mark} in the roster.")
            self.replaced.append(f"{member.who} ({member.mark} to {grade})")
        if member.kind == "moodle" and float(grade) > (self._roster.out_of or 0):
            row.remarks.append("Moodle will skip this row: the score is above the maximum.")

    def _table(self) -> Table:
        column = self._roster.column
        return [
            [*cells[:column], self._grades.get(line, cells[column]), *cells[column + 1 :]]
            for line, cells in enumerate(self._roster.table)
        ]

    def whole(self) -> bytes:
        return to_csv(self._table(), self._roster.delimiter, self._roster.encoding)

    def upload(self) -> bytes:
        """Only this lab's column and the rows with a grade: Canvas takes any other cell for a change."""
        roster, table = self._roster, self._table()
        people = {member.line for member in roster.members}
        above = [
            n
            for n in range(1, min(people))
            if roster.members[0].kind == "canvas" and table[n][roster.needed[0]]
        ]
        lines = [0, *above, *sorted(self._grades)]
        return to_csv(([table[line][n] for n in roster.needed] for line in lines), encoding=roster.encoding)

    def messages(self) -> list[str]:
        roster = self._roster
        column, out_of = roster.table[0][roster.column], roster.out_of or self._max_score
        filled = f"upload.csv has {len(self._grades)} of {len(roster.members)} grades in {column!r}"
        scaled = "" if out_of == self._max_score else f", scaled to {number(out_of)} points"
        replaced = (
            [f"Marks in the roster that it replaces: {'; '.join(self.replaced)}."] if self.replaced else []
        )
        return [f"{filled}{scaled}. In roster.csv, the other rows are as they were.", *replaced]

"""nbgrader's collect, which trusts neither the name on a hand-in nor the links in it."""

import os
import pwd
import shutil
from typing import Any

from nbgrader.exchange.default import ExchangeCollect
from nbgrader.utils import ignore_patterns


class CarefulCollect(ExchangeCollect):
    def _path_to_record(self, path: str) -> dict[str, Any]:
        """`nbgrader submit --student` takes any name, so a hand-in counts for the account that made it."""
        record: dict[str, Any] = super()._path_to_record(path)
        owner = os.lstat(path).st_uid
        try:
            record["username"] = pwd.getpwuid(owner).pw_name
        except KeyError:  # The account has been deleted.
            record["username"] = f"uid-{owner}"
        return record

    def do_copy(self, src: str, dest: str, log: Any = None) -> None:
        """A link would be followed with the instructor's rights, to a solution or another student's work."""
        course = self.coursedir
        unwanted = ignore_patterns(course.ignore, course.include, course.max_file_size, self.log)

        def left_out(folder: str, names: list[str]) -> list[str]:
            links = [name for name in names if os.path.islink(src) or os.path.islink(f"{folder}/{name}")]
            if links:
                self.log.warning("Left out of %s, as links: %s", dest, links)
            return [*links, *unwanted(folder, [name for name in names if name not in links])]

        shutil.copytree(src, dest, ignore=left_out)

"""What labs 11 and 12 share: a bank, and ways to land a crash or a second worker in the middle of a call."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from labkit.grading import Call, Program, Prompt, Service, Trial

Point = Literal["before the bank paid", "after the bank paid", "as the receipt reached the model"]
Late = Literal["after the model had answered"]
Moment = Point | Late | Literal["as the message reached the model", "as the lock was released"]


@dataclass(frozen=True)
class Payment:
    order: str
    cents: int
    key: str | None
    receipt: str


class Bank(Service):
    """The answer's side of a `Ledger`."""

    def __init__(self, pay: Callable[[str, int, str | None], str]) -> None:
        self._pay = pay

    def refund(self, order: str, cents: int, key: object = None) -> str:
        return self._pay(order, cents, None if key is None else str(key))


class _Queue(Service):
    """`over` is set once the second worker's step has ended, or has come to a lock that is taken."""

    def __init__(self) -> None:
        self.over = threading.Event()

    def waiting(self) -> None:
        self.over.set()


class _Door(Service):
    def __init__(self, action: Callable[[], None]) -> None:
        self._action = action

    def unlocked(self) -> None:
        self._action()


def _report_unlocks(answer: Any, door: Any) -> None:
    """Make the supplied `locked` say when it has let go, so that a waiting worker can be let in just then."""
    import inspect
    from contextlib import contextmanager

    @contextmanager
    def reporting(*args: Any, **kwargs: Any) -> Any:
        with locked(*args, **kwargs) as value:
            yield value
        door.unlocked()

    locked: Any = getattr(answer, "locked", None)
    body = inspect.unwrap(locked)
    if inspect.isgeneratorfunction(body) and "BEGIN EXCLUSIVE" in body.__code__.co_consts:
        answer.locked = reporting


def _report_waits(answer: Any, queue: Any) -> None:
    """Make the supplied `locked` say when it will wait. Any other wait shows only after a spell of idleness."""
    import inspect
    import sqlite3
    from contextlib import closing
    from pathlib import Path

    def taken(folder: object = None, task_id: object = None, *_: object, **__: object) -> bool:
        if not isinstance(folder, Path) or not (path := folder / f"{task_id}.lock").is_file():
            return False
        try:
            with closing(sqlite3.connect(path, timeout=0)) as db:
                db.execute("BEGIN EXCLUSIVE")
        except sqlite3.Error as error:
            return error.sqlite_errorcode == sqlite3.SQLITE_BUSY
        return False

    def reporting(*args: Any, **kwargs: Any) -> Any:
        if taken(*args, **kwargs):
            queue.waiting()
        return locked(*args, **kwargs)

    locked: Any = getattr(answer, "locked", None)
    if inspect.isfunction(locked) and "BEGIN EXCLUSIVE" in inspect.unwrap(locked).__code__.co_consts:
        answer.locked = reporting


class Ledger:
    """The checker's side: the bank's ledger, and what is to happen at a point of the next payment."""

    def __init__(self, t: Trial) -> None:
        self.bank = Bank(self._pay)
        self.payments: list[Payment] = []
        self._t = t
        self._first_receipt = t.random.randrange(100_000, 900_000)
        self._lock = threading.Lock()
        self._planned: dict[Moment, Callable[[], None]] = {}
        self._queue = _Queue()
        self._door = _Door(lambda: self.reach("as the lock was released"))
        t.mock.skill(self._watch_model)

    def reach(self, point: Moment) -> None:
        """Do what is planned for this point, once."""
        if action := self._planned.pop(point, None):
            action()

    def _watch_model(self, prompt: Prompt) -> None:
        if prompt.items and prompt.items[-1].role == "result":
            self.reach("as the receipt reached the model")
        else:
            self.reach("as the message reached the model")

    def _pay(self, order: str, cents: int, key: str | None) -> str:
        if crash := self._planned.pop("before the bank paid", None):
            crash()
            raise ConnectionError("The request never reached the bank.")
        with self._lock:
            payment = next((one for one in self.payments if key is not None and one.key == key), None)
            if payment is None:
                payment = Payment(order, cents, key, f"RCPT-{self._first_receipt + len(self.payments)}")
                self.payments.append(payment)
        self.reach("after the bank paid")
        return payment.receipt

    @property
    def paid(self) -> list[tuple[str, int]]:
        return [(one.order, one.cents) for one in self.payments]

    def crash(self, point: Point | Late, step: Callable[[], Call]) -> Call:
        """Run a step of the trial's program, and kill the process at `point`."""
        self._planned[point] = self._t.program.kill
        try:
            return step()
        finally:
            self._planned.clear()

    def overlap(
        self,
        first: Callable[[], Call],
        rival: Program,
        second: Callable[[], Call],
        moment: Moment = "after the bank paid",
    ) -> list[Call]:
        """Hold `first` at `moment` until `second`, a step of `rival`, has ended or waits its turn.

        If it waits, hold `first` again as it unlocks: what it stores after that is stored too late.
        """
        held, finished, ended = threading.Event(), threading.Event(), self._queue.over
        ended.clear()
        rival.run(_report_waits, self._queue)
        self._t.program.run(_report_unlocks, self._door)

        def hold() -> None:
            self._planned["as the lock was released"] = lambda: rival.wait_while_busy(finished)
            held.set()
            rival.wait_while_busy(ended)

        def lead() -> Call:
            self._planned[moment] = hold
            try:
                return first()
            finally:
                self._planned.clear()
                held.set()

        def follow() -> Call:
            held.wait()
            try:
                return second()
            finally:
                ended.set()
                finished.set()

        return self._t.together(lead, follow)

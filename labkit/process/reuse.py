"""What each new `SqliteDb` would work out again: its tables' columns, and the text of its SQL.

That is over half of an Agno turn. Both follow from the schema alone, so they are kept by schema. Every
statement still runs, on a connection of the answer's own, and no row is kept.
"""

from collections.abc import Callable
from typing import Any

from agno.db.sqlite import SqliteDb, sqlite
from sqlalchemy import Engine, Table, create_engine
from sqlalchemy.util import LRUCache

_DEFINITION = "SELECT sql FROM sqlite_master WHERE tbl_name = ? ORDER BY name"


class _Statements(LRUCache[Any, Any]):
    """A key starts with the engine's dialect, and Agno makes all of its SQLite engines alike."""

    def get(self, key: Any, default: Any = None) -> Any:
        return super().get(key[1:], default)

    def __setitem__(self, key: Any, value: Any) -> None:
        super().__setitem__(key[1:], value)


_statements = _Statements(1000)
_tables: dict[tuple[str, ...], Table] = {}


def _engine(url: str, **options: Any) -> Engine:
    return create_engine(url, execution_options={"compiled_cache": _statements}, **options)


def _reflecting_once(find: Callable[..., Any]) -> Callable[..., Any]:
    def table(db: SqliteDb, table_name: str, table_type: str, create_table_if_not_found: bool = False) -> Any:
        if table_name in db.metadata.tables or not db._table_cache.enabled:
            return find(db, table_name, table_type, create_table_if_not_found)
        with db.db_engine.connect() as connection:
            definition = connection.exec_driver_sql(_DEFINITION, (table_name,)).scalars().all()
        if (key := (table_type, *definition)) in _tables:
            db.metadata._add_table(table_name, None, _tables[key])
            db._store_resolved_table(table_type, table_name, _tables[key])
        found = find(db, table_name, table_type, create_table_if_not_found)
        if definition and found is not None:
            _tables.setdefault(key, found)
        return found

    return table


def reuse_schemas() -> None:
    vars(sqlite)["create_engine"] = _engine
    SqliteDb._get_or_create_table = _reflecting_once(SqliteDb._get_or_create_table)  # type: ignore[method-assign]

"""What each new `SqliteDb` would work out again: its tables' columns, and the text of its SQL and DDL.

That is over half of an Agno turn. Both follow from the schema alone, so they are kept by schema. Every
statement still runs, on a connection of the answer's own, and no row is kept.
"""

import re
from collections.abc import Callable
from typing import Any

from agno.db.migrations.manager import MigrationManager
from agno.db.sqlite import SqliteDb, sqlite
from sqlalchemy import Engine, Table, create_engine
from sqlalchemy.util import LRUCache

_DEFINITION = "SELECT sql FROM sqlite_master WHERE tbl_name = ? AND sql NOT NULL ORDER BY type DESC, name"


class _Statements(LRUCache[Any, Any]):
    """A key starts with the engine's dialect, and Agno makes all of its SQLite engines alike."""

    def get(self, key: Any, default: Any = None) -> Any:
        return super().get(key[1:], default)

    def __setitem__(self, key: Any, value: Any) -> None:
        super().__setitem__(key[1:], value)


_statements = _Statements(1000)
_tables: dict[tuple[str, ...], Table] = {}
_creations: dict[tuple[object, ...], tuple[Table, list[str]]] = {}


def _engine(url: str, **options: Any) -> Engine:
    return create_engine(url, execution_options={"compiled_cache": _statements}, **options)


def _definition(db: SqliteDb, table_name: str) -> list[str]:
    """The statements that made the table, and then its indexes."""
    with db.db_engine.connect() as connection:
        return list(connection.exec_driver_sql(_DEFINITION, (table_name,)).scalars())


def _building_once(create: Callable[..., Table]) -> Callable[..., Table]:
    def table(db: SqliteDb, table_name: str, table_type: str) -> Table:
        parents, known = db._fk_dependencies(table_type), db.metadata.tables
        if (
            table_name in known
            or not db._table_cache.enabled
            or any(name not in known for _, name in parents)
        ):
            return create(db, table_name, table_type)
        if (key := (table_type, table_name, *parents)) not in _creations:
            made = create(db, table_name, table_type)
            _creations[key] = made, _definition(db, table_name)
            return made
        made, statements = _creations[key]
        with db.db_engine.begin() as connection:
            for statement in statements:  # Another process may be at it too.
                connection.exec_driver_sql(re.sub("(TABLE|INDEX) ", r"\1 IF NOT EXISTS ", statement, count=1))
        db.metadata._add_table(table_name, None, made)
        if table_name != db.versions_table_name:
            db.upsert_schema_version(table_name, MigrationManager(db).latest_schema_version.public)
        return made

    return table


def _reflecting_once(find: Callable[..., Any]) -> Callable[..., Any]:
    def table(db: SqliteDb, table_name: str, table_type: str, create_table_if_not_found: bool = False) -> Any:
        if table_name in db.metadata.tables or not db._table_cache.enabled:
            return find(db, table_name, table_type, create_table_if_not_found)
        definition = _definition(db, table_name)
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
    SqliteDb._create_table = _building_once(SqliteDb._create_table)  # type: ignore[method-assign]
    SqliteDb._get_or_create_table = _reflecting_once(SqliteDb._get_or_create_table)  # type: ignore[method-assign]

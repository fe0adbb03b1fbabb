"""Opening a store, and the transactions through which everything in it is written."""

import errno
import os
import stat
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any, Self

import duckdb
import pyarrow as pa

from state.records import ForeshockError

FILE_NAME = "foreshock.duckdb"
# Folder N holds the SQL that takes a store from format N - 1 to N. A released folder never changes.
MIGRATIONS = Path(__file__).with_name("migrations")
FORMAT_VERSION = 1
_STREAM_ROWS = 2048
_CONFIG: dict[str, Any] = {
    "memory_limit": "1GB",
    "autoinstall_known_extensions": False,
    "python_enable_replacements": False,
}
# What DuckDB says when another process has the file, or another thread has it in the other mode.
_IN_USE = ("Could not set lock", "different configuration", "Unique file handle conflict")
_DAMAGED = ("Corrupt database file", "Could not read enough bytes")
_NO_ROOM = tuple(map(os.strerror, (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)))
_READERS_WAIT_S = 10


class StoreInUse(ForeshockError):
    """DuckDB lets no second process open a file that is being written, even to read."""


class DiskFull(ForeshockError):
    """The transaction that met it was not stored, and every earlier one was."""


class Session:
    """One thread's view of the store, inside one transaction."""

    def __init__(self, cursor: duckdb.DuckDBPyConnection) -> None:
        self.cursor = cursor

    def table(self, sql: str, parameters: Sequence[Any] = (), **inputs: pa.Table) -> pa.Table:
        """Run a statement, in which each of `inputs` can be read as a table of that name."""
        for name, rows in inputs.items():
            self.cursor.register(name, rows)
        relation = self.cursor.sql(sql, params=parameters or None)  # None after a statement that returns no rows
        result = pa.table({}) if relation is None else relation.to_arrow_table()
        for name in inputs:
            self.cursor.unregister(name)
        return result

    def stream(self, sql: str, parameters: Sequence[Any] = ()) -> pa.RecordBatchReader:
        """A large result in batches. It must be read before the session runs anything else."""
        return self.cursor.sql(sql, params=parameters or None).to_arrow_reader(_STREAM_ROWS)

    def rows(self, sql: str, parameters: Sequence[Any] = (), **inputs: pa.Table) -> list[dict[str, Any]]:
        return self.table(sql, parameters, **inputs).to_pylist()

    def value(self, sql: str, parameters: Sequence[Any] = (), **inputs: pa.Table) -> Any:
        """The first column of the first row, or None if there is no row."""
        result = self.table(sql, parameters, **inputs)
        return result[0][0].as_py() if result.num_rows else None

    def append(self, table: str, rows: pa.Table) -> None:
        if rows.num_rows:
            self.table(f"INSERT INTO {table} BY NAME FROM new_rows", new_rows=rows)

    def meta(self) -> dict[str, str]:
        return dict(self.cursor.execute("SELECT name, value FROM meta").fetchall())

    def set_meta(self, values: Mapping[str, str]) -> None:
        for name, value in values.items():
            self.cursor.execute("INSERT OR REPLACE INTO meta VALUES (?, ?)", [name, value])

    def clear_meta(self, name: str) -> None:
        self.cursor.execute("DELETE FROM meta WHERE name = ?", [name])

    def tables_with(self, column: str) -> list[str]:
        return self.table(
            "SELECT table_name FROM duckdb_columns() SEMI JOIN duckdb_tables() USING (table_oid) WHERE column_name = ?",
            [column],
        )["table_name"].to_pylist()


class Store:
    """A state folder. Any thread may read; writers take turns."""

    def __init__(self, folder: Path, *, create: bool = True, read_only: bool = False) -> None:
        """Several processes can have a store open at once if all of them are `read_only`."""
        self.folder = folder
        self.path = folder / FILE_NAME
        self._write_lock = threading.Lock()
        self._sessions = 0
        self._session_ended = threading.Condition()
        (make_folder if create else require_store)(folder)
        if not self.path.exists():
            with new_database(self.path):
                pass
        # Read-only at first, because merely opening for writing folds the write-ahead log into the file.
        self._database = self._connect(read_only=True)
        with ExitStack() as on_failure:
            on_failure.callback(self.close)
            if self._known_format() < FORMAT_VERSION or not read_only:
                self.close()
                self._database = self._connect()
                self._migrate()
            on_failure.pop_all()

    @contextmanager
    def reading(self) -> Iterator[Session]:
        """A consistent snapshot, which neither waits for the writer nor holds it up."""
        with self._session_ended:
            self._sessions += 1
        try:
            with explaining_failures(self.folder), self._database.cursor() as cursor:  # closing it rolls back
                cursor.execute("SET TimeZone = 'UTC'; BEGIN")
                yield Session(cursor)
        finally:
            with self._session_ended:
                self._sessions -= 1
                self._session_ended.notify_all()

    @contextmanager
    def writing(self) -> Iterator[Session]:
        """A transaction that commits whole when the block ends, or not at all."""
        with self._write_lock, self.reading() as session:
            yield session
            session.cursor.commit()

    @contextmanager
    def rewriting(self) -> Iterator[Session]:
        """An empty database, which takes this one's place when the block ends. Other writers wait meanwhile."""
        with self._write_lock, new_database(self.path, self._closed()) as session:
            yield session

    def close(self) -> None:
        self._database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextmanager
    def _closed(self) -> Iterator[None]:
        with self._session_ended:
            if not self._session_ended.wait_for(lambda: not self._sessions, _READERS_WAIT_S):
                raise StoreInUse(f"The store in {self.folder} is being read.")
            self._database.execute("CHECKPOINT")  # this file's log must never be applied to another
            self.close()
            try:
                yield
            finally:
                self._database = self._connect()

    def _connect(self, *, read_only: bool = False) -> duckdb.DuckDBPyConnection:
        try:
            with explaining_failures(self.folder):
                return duckdb.connect(self.path, read_only=read_only, config=_CONFIG)
        except duckdb.Error as error:
            if any(sign in str(error) for sign in _IN_USE):
                raise StoreInUse(f"The store in {self.folder} is in use by another Foreshock process.") from error
            raise ForeshockError(f"The store in {self.folder} cannot be opened: {error}") from error

    def _known_format(self) -> int:
        with self.reading() as session:
            version = _format_version(session)
        if version > FORMAT_VERSION:
            raise ForeshockError(
                f"The store in {self.folder} has format {version}, and this Foreshock reads up to {FORMAT_VERSION}. "
                "Upgrade Foreshock; the store was not touched."
            )
        return version

    def _migrate(self) -> None:
        with self.writing() as session:
            for version in range(_format_version(session) + 1, FORMAT_VERSION + 1):
                for script in sorted((MIGRATIONS / str(version)).glob("*.sql")):
                    session.cursor.execute(script.read_text(encoding="utf-8"))
                session.set_meta({"format_version": str(version)})


@contextmanager
def new_database(path: Path, while_moving: AbstractContextManager[None] | None = None) -> Iterator[Session]:
    """A database that appears at `path` complete and durable, or not at all."""
    draft = path.with_name(f"{path.name}.draft")
    _remove(draft)
    try:
        with explaining_failures(path.parent):
            with duckdb.connect(draft, config=_CONFIG | {"memory_limit": "256MB"}) as database:
                database.execute("SET TimeZone = 'UTC'; BEGIN")
                yield Session(database)
                database.execute("COMMIT; CHECKPOINT")
            _inherit_access(draft, path)
            with while_moving or nullcontext():
                log_of(path).unlink(missing_ok=True)
                draft.replace(path)
                _sync_folder(path.parent)
    except (duckdb.IOException, PermissionError) as error:
        raise ForeshockError(f"The folder {path.parent} cannot be written to: {error}") from error
    finally:
        _remove(draft)


@contextmanager
def explaining_failures(folder: Path) -> Iterator[None]:
    try:
        yield
    except (duckdb.Error, OSError) as error:
        if cause := next((cause for cause in _NO_ROOM if cause in str(error)), None):
            raise DiskFull(
                f"The disk that holds {folder} is full ({cause}). Nothing that was stored is lost. "
                "Make room, then run the same command again: it goes on where it stopped."
            ) from error
        if any(sign in str(error) for sign in _DAMAGED):
            raise ForeshockError(f"The store in {folder} is damaged. Restore a backup. {error}") from error
        raise


def log_of(path: Path) -> Path:
    """A database's write-ahead log."""
    return path.with_name(f"{path.name}.wal")


def require_store(folder: Path) -> None:
    try:
        (folder / FILE_NAME).stat()
    except (FileNotFoundError, NotADirectoryError):
        hint = "Name one with --state, or run `foreshock replay`."
        raise ForeshockError(f"There is no store in {folder}. {hint}") from None
    except OSError as error:
        raise ForeshockError(f"The store in {folder} cannot be opened: {error.strerror}.") from error


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    except OSError as error:
        raise ForeshockError(f"The state folder {folder} cannot be created: {error.strerror}.") from error


def _remove(path: Path) -> None:
    for file in (path, log_of(path)):
        with suppress(OSError):
            file.unlink()


def _inherit_access(draft: Path, path: Path) -> None:
    """What root rewrites must stay open to the daemon's own user, and to nobody new."""
    replaces = path.exists()
    model = (path if replaces else path.parent).stat()
    with suppress(OSError):
        draft.chmod(stat.S_IMODE(model.st_mode) & (0o777 if replaces else 0o660))
        os.chown(draft, model.st_uid, model.st_gid)


def _sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _format_version(session: Session) -> int:
    created = session.value("SELECT count(*) FROM duckdb_tables() WHERE table_name = 'meta'")
    return int(session.meta()["format_version"]) if created else 0

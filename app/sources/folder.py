"""Finds exports on disk and copies them once nobody is writing them. Any call here may hang."""

import fcntl
import glob
import shutil
import signal
import stat
import sys
import time
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from app.net.failures import TryAgain
from app.sources.formats import limits
from app.sources.read import Unreadable
from app.sources.snapshot import Snapshot

QUIET_SECONDS = 0.5
"""A file that has not changed for this long is taken to be whole."""
_LOOK_EVERY_SECONDS = 0.05
# Past this, whoever keeps a file open for writing is an editor and not a stalled upload.
_LONGEST_STALL_SECONDS = 600

_TEMPORARY_STARTS = ("~", ".")
_TEMPORARY_ENDS = (".part", ".partial", ".filepart", ".crdownload", ".tmp", ".temp", ".lock", "~")


class Export(NamedTuple):
    """A file as it was at one moment. Any write to it gives another."""

    path: Path
    size: int
    modified_ns: int
    changed_ns: int

    @property
    def modified(self) -> datetime:
        return datetime.fromtimestamp(self.modified_ns / 1e9, UTC)

    @property
    def arrived(self) -> datetime:
        """By the clock of the machine that holds it: no upload can set this."""
        return datetime.fromtimestamp(self.changed_ns / 1e9, UTC)

    @property
    def stamp(self) -> str:
        return f"{self.path.name!a} {self.size} {self.modified_ns} {self.changed_ns}"


def find(pattern: Path) -> list[Export]:
    """The file, or those that match, the last modified first."""
    if not any(sign in str(pattern) for sign in "*?"):
        if export := _look_at(pattern):
            return [export]
        raise Unreadable(_why_no_file(pattern))
    # Brackets are common in names, and nobody means a character class by them.
    paths = map(Path, glob.iglob(str(pattern).replace("[", "[[]")))  # noqa: PTH207
    exports = [export for path in paths if not _temporary(path) and (export := _look_at(path))]
    if not exports:
        raise Unreadable(f"No file matches {pattern}. Check the source's path and the export.")
    return sorted(exports, key=lambda export: (export.modified_ns, export.path), reverse=True)


def find_quiet(pattern: Path, patience_seconds: float) -> list[Export]:
    """As `find`, once the files have stopped changing. Raises `TryAgain` if they do not."""
    started = quiet_since = time.monotonic()
    exports = find(pattern)
    while True:
        # Watched rather than judged by age, since a file server keeps its own clock.
        time.sleep(_LOOK_EVERY_SECONDS)
        before, exports = exports, find(pattern)
        now = time.monotonic()
        if exports != before:
            quiet_since = now
        if now - quiet_since >= QUIET_SECONDS and not _open_for_writing(exports[0]):
            return exports
        if now - started > patience_seconds + QUIET_SECONDS:
            raise TryAgain(f"{exports[0].path} is still being written, or is open in an editor.")


def copy(export: Export, snapshot: Snapshot) -> None:
    limits.check_size(export.size, limits.FILE_BYTES, export.path.name)
    with export.path.open("rb") as file:
        shutil.copyfileobj(file, snapshot)
    if _look_at(export.path) != export:
        raise TryAgain(f"{export.path} changed while it was being read.")


def _look_at(path: Path) -> Export | None:
    try:
        status = path.stat()
    except (FileNotFoundError, NotADirectoryError):
        return None
    if not stat.S_ISREG(status.st_mode):
        return None
    return Export(path, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def _why_no_file(path: Path) -> str:
    if path.is_dir():
        return f'{path} is a folder. Name a file in it, or a pattern like "{path.name}/*.xlsx".'
    if path.exists():
        return f"{path} is a pipe or a device. Export to an ordinary file."
    return f"There is no file {path}. Check the source's path and the export."


def _temporary(path: Path) -> bool:
    return path.name.startswith(_TEMPORARY_STARTS) or path.name.lower().endswith(_TEMPORARY_ENDS)


def _open_for_writing(export: Export) -> bool:
    """Linux refuses a read lease on such a file. It tells only the file's owner and root."""
    # Excel keeps its workbooks open, and half a workbook does not parse in any case.
    workbook = export.path.suffix.lower() in (".xlsx", ".xls")
    stalled_seconds = time.time() - export.changed_ns / 1e9
    if sys.platform != "linux" or workbook or stalled_seconds > _LONGEST_STALL_SECONDS:
        return False
    with export.path.open("rb") as file:
        try:
            # A writer who comes before the file is closed sends a signal: SIGIO would kill us.
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        except OSError as error:
            return isinstance(error, BlockingIOError) and _local(export.path)
    return False


def _local(path: Path) -> bool:
    """NFS and SMB refuse a lease for reasons of their own, so their refusal tells nothing."""
    import psutil

    place = path.resolve()
    mounts = [m for m in psutil.disk_partitions(all=True) if place.is_relative_to(m.mountpoint)]
    mount = max(mounts, key=lambda mount: len(mount.mountpoint), default=None)
    return mount is not None and not mount.fstype.startswith(("nfs", "cifs", "smb"))

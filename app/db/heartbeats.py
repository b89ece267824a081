"""Which processes have done work lately, and which have died."""

import os
import socket
from typing import Literal

from app.db.engine import Transaction

Role = Literal["worker", "beat", "watchdog"]


def started(db: Transaction, role: Role, name: str) -> None:
    """A predecessor of the same name that never said goodbye is recorded as a crash."""
    if db.value(
        "DELETE FROM heartbeats WHERE name = :name RETURNING stopped_at IS NULL", name=name
    ):
        crashed(db, name, "it was killed, or its machine went down")
    worked(db, role, name, proven=False)


def worked(
    db: Transaction, role: Role, name: str, *, pid: int | None = None, proven: bool = True
) -> None:
    db.run(
        """
        INSERT INTO heartbeats (name, role, host, pid, worked_at)
        VALUES (:name, :role, :host, :pid, CASE WHEN :proven THEN now() END)
        ON CONFLICT (name) DO UPDATE SET worked_at = excluded.worked_at, pid = excluded.pid
        """,
        name=name,
        role=role,
        host=socket.gethostname(),
        pid=pid or os.getpid(),
        proven=proven,
    )


def stopped(db: Transaction, name: str) -> None:
    db.run("UPDATE heartbeats SET stopped_at = now() WHERE name = :name", name=name)


def crashed(
    db: Transaction, process: str, reason: str, task: str | None = None, subject: str | None = None
) -> int:
    """Returns how often this task has killed its process in the last ten minutes."""
    times: int = db.value(
        """
        WITH added AS (
            INSERT INTO crashes (process, reason, task, subject)
            VALUES (:process, :reason, :task, :subject)
        )
        SELECT 1 + count(*) FROM crashes
        WHERE task = :task AND subject = :subject AND at > now() - interval '10 minutes'
        """,
        process=process,
        reason=reason,
        task=task,
        subject=subject,
    )
    return times

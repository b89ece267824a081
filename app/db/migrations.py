"""Brings a database to this program's schema. Alembic is imported only where there is work."""

from pathlib import Path
from typing import TYPE_CHECKING

from app.db.engine import DatabaseDown, transaction
from app.errors import Problem

if TYPE_CHECKING:
    from alembic.config import Config

OLDEST_POSTGRES = 15  # For MERGE.


def scripts() -> Path:
    app = Path(__file__).parents[1]
    return app / "migrations" if (app / "migrations").is_dir() else app.parent / "alembic"


def known_revisions() -> list[str]:
    """Oldest first. A revision's id is the number that its file name starts with."""
    return sorted(path.name.partition("_")[0] for path in scripts().glob("versions/[0-9]*.py"))


def revision(url: str) -> str | None:
    with transaction(url=url) as db:
        if (major := int(db.value("SHOW server_version_num")) // 10_000) < OLDEST_POSTGRES:
            raise Problem(
                f"The server is PostgreSQL {major}, and stocksync needs {OLDEST_POSTGRES} or "
                "later. Upgrade it, or unset DATABASE_URL to use the built-in one."
            )
        if db.value("SELECT to_regclass('alembic_version')") is None:
            return None
        found: str | None = db.value("SELECT version_num FROM alembic_version")
        return found


def is_current(url: str) -> bool:
    found, known = revision(url), known_revisions()
    if found is not None and found not in known:
        raise Problem(
            f"The database has schema {found}, which is newer than this stocksync knows. "
            "Install the newer stocksync again, or restore a dump made before the upgrade."
        )
    return found == known[-1]


def alembic_config(url: str) -> "Config":
    from alembic.config import Config

    config = Config(attributes={"url": url})
    config.set_main_option("script_location", str(scripts()).replace("%", "%%"))
    return config


def upgrade(url: str) -> None:
    """Safe to repeat, and to run from two places at once."""
    from alembic import command
    from sqlalchemy.exc import DBAPIError

    try:
        command.upgrade(alembic_config(url), "head")
    except DBAPIError as error:
        raise DatabaseDown(f"PostgreSQL cannot be used: {str(error.orig).strip()}") from None

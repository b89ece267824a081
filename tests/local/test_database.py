import shutil
import stat

import pytest
from click.testing import CliRunner

from app.cli import stocksync
from app.db import migrations
from app.db.engine import transaction
from app.errors import Problem
from app.local.servers import running
from tests.support.machine import processes_in

NEXT_MIGRATION = """
from alembic import op

revision, down_revision = "9999", "{head}"

def upgrade():
    op.execute("CREATE TABLE novelty ()")
"""


def command(*arguments):
    return CliRunner().invoke(stocksync, list(map(str, arguments)), catch_exceptions=False).output


def note(what):
    with running(), transaction() as db:
        db.run("INSERT INTO actions (who, what) VALUES ('test', :what)", what=what)


def notes():
    with running(), transaction() as db:
        return db.column("SELECT what FROM actions ORDER BY id")


def test_a_backup_comes_back_and_so_does_what_it_replaced(home, tmp_path):
    note("до копии")
    command("backup", tmp_path)
    [backup] = tmp_path.glob("*.dump")
    note("after")

    said = command("restore", backup)

    assert stat.S_IMODE(backup.stat().st_mode) == 0o600
    assert notes() == ["до копии"]
    [replaced] = (home / "dumps").iterdir()
    assert str(replaced) in said
    command("restore", replaced)
    assert notes() == ["до копии", "after"]
    assert processes_in(home) == []


def test_a_figure_written_after_the_backup_is_not_trusted_or_sent_stale(shop, ozon, monkeypatch):
    monkeypatch.delenv("DATABASE_URL")
    shop.stock_up({"MUG": 5, "CUP": 9}, ozon)
    with running():
        shop.cycle()
        command("backup", shop.folder / "old.dump")
        shop.wms.update({"MUG": 8, "CUP": 0})
        shop.cycle()
        shop.wms.set("MUG", 5)

        command("restore", shop.folder / "old.dump")
        shop.push()
        shop.cycle()

    assert ozon.writes("MUG") == [5, 8, 5]
    assert 9 not in ozon.writes("CUP")[1:]


def test_a_damaged_dump_or_a_wrong_file_loses_nothing(home, tmp_path):
    note("first")
    backup, config = tmp_path / "backup.dump", tmp_path / "stocksync.toml"
    command("backup", backup)
    note("second")
    backup.write_bytes(backup.read_bytes()[:-200])
    config.write_text("language = 'ru'")

    for wrong in (backup, config):
        with pytest.raises(Problem, match="The database is as it was"):
            command("restore", wrong)
    with pytest.raises(Problem, match="is not a dump"):
        command("backup", config)
    with pytest.raises(Problem, match="Cannot write"):
        command("backup", tmp_path / "no such folder" / "backup.dump")

    assert notes() == ["first", "second"]
    assert config.read_text() == "language = 'ru'"


def test_an_upgrade_is_dumped_first_and_the_dump_is_the_way_back(home, tmp_path, monkeypatch):
    note("old")
    newer = shutil.copytree(migrations.scripts(), tmp_path / "newer")
    script = NEXT_MIGRATION.format(head=migrations.known_revisions()[-1])
    (newer / "versions" / "9999_novelty.py").write_text(script)
    with monkeypatch.context() as upgraded:
        upgraded.setattr(migrations, "scripts", lambda: newer)
        assert "9999" in command("migrate")
        note("new")

    with pytest.raises(Problem, match="newer than this stocksync"):
        notes()
    [before] = (home / "dumps").iterdir()
    command("restore", before)

    assert notes() == ["old"]
    with monkeypatch.context() as upgraded:
        upgraded.setattr(migrations, "scripts", lambda: newer)
        assert "9999" in command("migrate")

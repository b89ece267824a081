"""The manual's lines for systemd and Compose, as far as they go with neither running."""

import json
import os
import shlex
import shutil
import subprocess
import tomllib

import pytest
from sqlalchemy import make_url

from app.local.installation import executable
from app.settings.environment import read_dotenv
from tests.docs.manual import ROOT, commands, replaced, sample, typed
from tests.docs.terminal import program
from tests.support.machine import free_port

SYSTEMD = sample("running", "useradd")
JOURNAL = typed("journalctl .+")
PASSWORDS, LISTEN = sample("running", "openssl rand"), sample("running", "0.0.0.0")
COMPOSE = commands("docker compose .+")
DUMP = typed("docker compose exec .*pg_dump .+")

# Only this shell sees the mounts. With /run hidden, the machine's own systemd is out of reach.
A_SPARE_MACHINE = """
cp --archive /etc etc
mkdir --parents var/lib var/log
mount --bind etc /etc
mount --types tmpfs none /run
mount --no-canonicalize --bind opt /opt
mount --no-canonicalize --bind var /var
sed --in-place /^stocksync:/d /etc/{passwd,group,shadow,gshadow}
export SYSTEMD_OFFLINE=1 PATH="$PATH:/usr/sbin"
"""
# `init` has tests of its own. Here it is a matter of who runs it, and where they can write.
LAUNCHER = '#!/bin/sh -e\ntouch .env "$0.prepared"\necho "$(id -un) in $PWD at home in $HOME: $*"\n'


def test_the_systemd_lines_make_the_user_and_enable_the_unit(terminal):
    """All but `--now`: starting it takes a booted systemd."""
    verify = f"{program('systemd-analyze')} verify stocksync.service"
    if os.geteuid() or subprocess.call([program("unshare"), "--mount", "true"]):
        pytest.skip("a private /etc needs root, with the right to mount")
    checkout = terminal.folder / "opt/stocksync"
    shutil.copytree(ROOT / "deploy", checkout / "deploy")
    (checkout / "bin").mkdir()
    (checkout / "bin/stocksync").write_text(LAUNCHER)
    (checkout / "bin/stocksync").chmod(0o755)
    script = "\n".join([A_SPARE_MACHINE, replaced(SYSTEMD, {" --now": ""}), JOURNAL, verify])

    said = terminal.run(f"unshare --mount bash -ec {shlex.quote(script)}")

    assert "stocksync in /var/lib/stocksync at home in /var/lib/stocksync: init" in said
    wanted = terminal.folder / "etc/systemd/system/multi-user.target.wants/stocksync.service"
    assert wanted.is_symlink()


@pytest.fixture
def compose(shop, ozon, terminal):
    """The client, in a folder set up as the manual says, and with no engine at its address."""
    client, _ = program("docker-compose"), program("openssl")
    shutil.copy(ROOT / "compose.yaml", shop.folder)
    terminal.run(PASSWORDS)
    shop.configure(**tomllib.loads(LISTEN))
    terminal.variables["DOCKER_HOST"] = f"tcp://127.0.0.1:{free_port()}"
    terminal.variables["DOCKER_CONFIG"] = str(shop.folder)
    return client


def test_compose_and_stocksync_both_take_the_passwords_and_addresses(compose, shop, terminal):
    services = json.loads(terminal.run(f"{compose} config --format=json"))["services"]

    made = read_dotenv(shop.folder / ".env").values
    assert made["POSTGRES_PASSWORD"] in services["web"]["environment"]["DATABASE_URL"]
    for name in ("web", "flower"):
        settings = getattr(shop.settings, name)
        assert settings.password.get_secret_value() == made[f"{name.upper()}_PASSWORD"]
        assert [port["target"] for port in services[name]["ports"]] == [settings.listen.port]


def test_each_compose_command_gets_as_far_as_the_engine(compose, terminal):
    services = terminal.run(f"{compose} config --services").split()

    for line in COMPOSE:
        said = terminal.run(f"exec 2>&1; {line.replace('docker compose', compose)}", exit_code=1)

        assert terminal.variables["DOCKER_HOST"] in said
        _, _, verb, *words = (word for word in line.split() if not word.startswith("-"))
        assert verb != "exec" or words[0] in services


def test_the_dump_of_compose_is_one_that_pg_restore_reads(database_url, terminal):
    url, tools = make_url(database_url), executable("pg_dump").parent
    terminal.variables |= {
        "PATH": f"{tools}:{os.environ['PATH']}",
        "PGHOST": url.host,
        "PGPORT": str(url.port),
        "PGDATABASE": url.database,
        "PGPASSWORD": url.password,
    }

    terminal.run(replaced(DUMP, {"docker compose exec -T postgres ": ""}))

    assert "TABLE DATA public listings" in terminal.run("pg_restore --list stocksync.dump")

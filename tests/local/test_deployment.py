"""compose.yaml and the systemd unit, as far as they can be tried without Docker or systemd."""

import json
import os
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest
import redis

from app.local.installation import executable
from tests.support.machine import free_port, listens
from tests.support.waiting import wait_until

ROOT = Path(__file__).parents[2]
WORKED = "SELECT worked_at FROM heartbeats WHERE pid = :pid"
VARIABLES = {
    "POSTGRES_PASSWORD": "postgres-marker",
    "REDIS_PASSWORD": "redis-marker",
    "STOCKSYNC_USER": "1000:1000",
}


def compose_config(variables):
    if not (client := shutil.which("docker-compose")):
        pytest.skip("docker-compose is not on PATH; .ci/run installs it")
    files = ["--file", ROOT / "compose.yaml", "--env-file", os.devnull]
    return subprocess.run(
        [client, *files, "config", "--format=json"], env=variables, capture_output=True, text=True
    )


@pytest.fixture(scope="module")
def services():
    done = compose_config(VARIABLES)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)["services"]


@pytest.mark.parametrize("name", VARIABLES)
def test_compose_has_no_default_password_or_user(name):
    done = compose_config({**VARIABLES, name: ""})
    assert done.returncode == 1
    assert name in done.stderr


def test_every_container_is_bounded_restarted_and_kept_to_loopback(services):
    for name, service in services.items():
        assert service["restart"] == ("no" if name == "migrate" else "unless-stopped")
        assert service["mem_limit"] == service["memswap_limit"]
        assert service["logging"]["options"]["max-size"]
        assert all(port["host_ip"] == "127.0.0.1" for port in service.get("ports", []))
        assert "marker" not in str([service["command"], service.get("healthcheck")])
        if "healthcheck" in service:
            assert service["healthcheck"]["start_period"]
        if "image" in service:
            assert service["image"].partition(":")[2][0].isdigit()
        else:
            assert service["init"]


def test_the_redis_of_compose_asks_for_its_password_and_never_evicts(services, tmp_path):
    port = free_port()
    *shell, script = services["redis"]["command"]
    script = script.replace("$$", "$").replace("\nsave", f"\nbind 127.0.0.1\nport {port}\nsave")
    env = {**services["redis"]["environment"], "PATH": f"{executable('redis-cli').parent}:/bin"}
    server = subprocess.Popen([*shell, script], env=env, cwd=tmp_path)
    try:
        wait_until(lambda: listens(("127.0.0.1", port)), what="Redis")
        _, program, *arguments = services["redis"]["healthcheck"]["test"]
        check = [program, "-p", str(port), *arguments]
        assert subprocess.call(check, env=env) == 0
        assert subprocess.call(check, env={"PATH": env["PATH"]}) == 1
        client = redis.Redis("127.0.0.1", port, password=VARIABLES["REDIS_PASSWORD"])
        assert client.config_get("maxmemory-policy") == {"maxmemory-policy": "noeviction"}
    finally:
        server.kill()
        server.wait()


def test_the_commands_of_compose_sync_a_shop_and_pass_their_checks(services, shop, ozon):
    def as_module(command):
        program, *arguments = command
        return {"stocksync": ["app"], "celery": ["celery"]}.get(program, []) + [
            argument for argument in arguments if argument != "-m"
        ]

    def succeeds(command):
        return subprocess.call([sys.executable, "-m", *as_module(command)], cwd=shop.folder) == 0

    shop.stock_up({"MUG": 5}, ozon)
    assert succeeds(services["migrate"]["command"])
    programs = {
        name: shop.start(name, *as_module(service["command"]))
        for name, service in services.items()
        if service["restart"] != "no" and "build" in service
    }

    wait_until(lambda: ozon.stock("MUG") == 5, what="the write", timeout=90)
    wait_until(lambda: listens(shop.settings.web.listen), what="the page")
    wait_until(lambda: listens(shop.settings.flower.listen), what="Flower")
    for name in ("worker1", "worker2", "beat", "watchdog"):
        wait_until(partial(shop.value, WORKED, pid=programs[name].pid), what=name)
        assert succeeds(services[name]["healthcheck"]["test"][1:])
    assert [name for name, program in programs.items() if program.popen.poll() is not None] == []


def test_systemd_finds_no_fault_in_the_unit(tmp_path):
    if not shutil.which("systemd-analyze"):
        pytest.skip("systemd-analyze is not on PATH")
    unit = tmp_path / "stocksync.service"
    text = (ROOT / "deploy" / unit.name).read_text()
    unit.write_text(text.replace("/opt/stocksync", str(ROOT)))

    done = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)

    assert done.returncode == 0
    assert unit.name not in done.stderr

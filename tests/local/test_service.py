import os
import signal
import socket
import subprocess
from urllib.parse import urlsplit

import psutil
import pytest
import requests

from app.errors import Problem
from app.local import processes
from app.local.daemons import family, is_alive, kill
from app.local.servers import Servers
from app.local.service import is_running, service
from app.settings.home import home
from tests.support.machine import listens, processes_in
from tests.support.waiting import wait_until

PROGRAMS = {"beat", "worker1", "worker2", "watchdog", "web"}
QUICK_TIMERS = {"probe": "500ms", "lock": "1s", "call": "2s", "lease": "3s"}
FLOWER_PASSWORD = "flower,marker"


@pytest.fixture(autouse=True)
def mug(shop, ozon):
    shop.configure(sync={"interval": "300ms"}, timers=QUICK_TIMERS)
    shop.stock_up({"MUG": 5}, ozon)


@pytest.fixture
def embedded_servers(shop, monkeypatch):
    monkeypatch.delenv("DATABASE_URL")
    monkeypatch.delenv("REDIS_URL")


@pytest.fixture
def syncs(shop, ozon):
    """Waits until a new figure has gone all the way."""

    def syncs(quantity):
        def is_through():
            assert shop.processes[-1].popen.poll() != 1, "`run` has failed"
            return ozon.stock("MUG") == quantity

        shop.wms.set("MUG", quantity)
        wait_until(is_through, what=f"{quantity} mugs", timeout=90)

    return syncs


def start_run(shop):
    return shop.start("run", "app", "run")


def stop(run, number):
    """Returns the exit code, having seen that no process is left."""
    everything = processes_in(home())
    run.signal(number)
    code = run.popen.wait(60)
    assert [process for process in everything if is_alive(process)] == []
    assert processes_in(home()) == []
    return code


def wait_for_new(name, old_pid):
    wait_until(lambda: processes.programs().get(name, old_pid) != old_pid, what=f"a new {name}")


def test_run_is_alone_in_its_home_mends_its_servers_and_stops_on_ctrl_c(
    shop, embedded_servers, syncs
):
    run = start_run(shop)
    syncs(5)
    assert set(processes.programs()) == PROGRAMS
    wait_until(lambda: listens(shop.settings.flower.listen), what="Flower, beside the page")
    counts = f"http://{shop.config['flower']['listen']}/metrics"
    wait_until(lambda: "tasks.probe" in requests.get(counts).text, what="a task in Flower")

    second = shop.cli("run")
    assert second.returncode == 1
    assert "already running" in second.output
    assert shop.cli("backup", "live.dump").returncode == 0
    assert "Stop it, then restore" in shop.cli("restore", "live.dump").output

    servers = Servers(home())
    os.kill(servers.postgres.pid, signal.SIGKILL)
    os.kill(servers.redis.pid, signal.SIGKILL)
    syncs(4)

    assert is_running()
    assert stop(run, signal.SIGINT) == 0
    assert not is_running()


def test_syncing_goes_on_with_either_worker_gone_and_a_frozen_one_does_not_bar_the_stop(
    shop, syncs
):
    run = start_run(shop)
    syncs(5)

    supervisor = processes.supervisor_pid_file().find()
    for name, quantity in (("worker1", 4), ("worker2", 3)):
        worker = psutil.Process(processes.programs()[name])
        frozen = family(worker)
        supervisor.suspend()  # So that the worker stays away.
        os.killpg(worker.pid, signal.SIGSTOP)
        processes.kill(name)
        assert not any(map(is_alive, frozen))
        syncs(quantity)
        supervisor.resume()
        wait_for_new(name, worker.pid)

    os.killpg(processes.programs()["worker2"], signal.SIGSTOP)
    assert stop(run, signal.SIGTERM) == 0


def test_the_next_run_replaces_what_a_killed_one_left(shop, embedded_servers, syncs):
    killed = start_run(shop)
    syncs(5)
    killed.kill()
    assert shop.cli("migrate").returncode == 0
    syncs(4)
    supervisor = processes.supervisor_pid_file().find()
    left = supervisor.children(recursive=True)
    kill([supervisor])

    run = start_run(shop)

    wait_until(lambda: set(processes.programs()) == PROGRAMS, what="new programs")
    assert not any(map(is_alive, left))
    assert stop(run, signal.SIGTERM) == 0


def test_flower_shows_queues_and_no_secret_and_a_taken_port_costs_only_the_page(shop, syncs):
    (shop.folder / "tasks").mkdir()
    (shop.folder / "tasks" / "__init__.py").write_text("raise SystemExit('the user\\'s own')")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        listen = f"127.0.0.1:{taken.getsockname()[1]}"
        shop.configure(web={"listen": listen}, flower={"password": FLOWER_PASSWORD})
        run = start_run(shop)
        syncs(5)
    assert f"The page is off: it cannot listen on {listen}" in run.log
    assert set(processes.programs()) == PROGRAMS - {"web"} | {"flower"}

    def flower(path, method="GET", auth=("admin", FLOWER_PASSWORD)):
        url = f"http://{shop.config['flower']['listen']}{path}"
        return requests.request(method, url, auth=auth, timeout=30)

    worker = f"worker1@{socket.gethostname()}"
    wait_until(lambda: listens(shop.settings.flower.listen), what="Flower")
    wait_until(
        lambda: "conf" in flower("/api/workers?refresh=1").json().get(worker, {}), what="a worker"
    )
    queues = flower("/api/queues/length").json()["active_queues"]
    assert any("ozon" in queue["name"] for queue in queues)
    assert flower("/", auth=None).status_code == 401
    assert flower(f"/api/worker/shutdown/{worker}", "POST").status_code == 403

    pages = [
        flower(path) for path in ("/broker", f"/worker/{worker}", "/api/workers", "/api/tasks")
    ]
    assert all(page.ok for page in pages)
    shown = [page.text for page in pages] + [" ".join(p.cmdline()) for p in processes_in(home())]
    passwords = [urlsplit(os.environ[name]).password for name in ("DATABASE_URL", "REDIS_URL")]
    for secret in (*passwords, FLOWER_PASSWORD, shop.config["channels"]["ozon"]["api_key"]):
        assert secret not in "".join(shown)


def test_a_program_that_cannot_start_is_named_with_the_end_of_its_log(shop, monkeypatch):
    (shop.folder / "celery.py").write_text("raise SystemExit('a broken installation')")
    monkeypatch.setenv("PYTHONPATH", str(shop.folder), prepend=os.pathsep)

    with (
        service(shop.settings, once=True) as running,
        pytest.raises(Problem, match=r"(?s)cannot start.*a broken installation"),
    ):
        wait_until(running.check, what="the check to fail", timeout=60)


def test_a_watchdog_frozen_with_everything_else_is_replaced(shop, monkeypatch):
    monkeypatch.setattr("app.local.service._FROZEN_FOR_SECONDS", 0)

    with service(shop.settings):
        wait_until(lambda: processes.programs().keys() == PROGRAMS, what="the programs")
        frozen = processes.programs()
        for pid in frozen.values():
            os.killpg(pid, signal.SIGSTOP)

        wait_for_new("watchdog", frozen["watchdog"])
        processes.kill_all()


def test_what_a_dead_program_leaves_behind_is_killed_and_a_bystander_is_not(shop):
    def leave_behind(**variables):
        script = "sleep 60 >/dev/null & echo $!"
        options = {"cwd": processes.folder(), "env": os.environ | variables, "process_group": 0}
        return psutil.Process(int(subprocess.check_output(script, shell=True, **options)))

    processes.folder().mkdir(parents=True)
    orphan = leave_behind(STOCKSYNC_SUPERVISED="1", SUPERVISOR_PROCESS_NAME="worker1")
    bystander = leave_behind()

    processes.kill_orphans()

    assert (is_alive(orphan), is_alive(bystander)) == (False, True)


@pytest.mark.parametrize("table", [{"listen": "0.0.0.0:0"}, {"password": "пароль-подлиннее"}])
def test_flower_does_not_start_with_a_password_that_is_missing_or_of_no_use(shop, table):
    shop.configure(flower=table)
    flower = shop.start("flower", "app.local.flower")

    assert flower.popen.wait(60) == 1
    assert "password" in flower.log


def test_flower_beside_the_page_waits_for_its_port(shop, ozon):
    with socket.create_server(tuple(shop.settings.flower.listen)):
        web = shop.start("web", "app", "web", "--flower")
        wait_until(lambda: "Flower cannot run" in web.log, what="its complaint")
        wait_until(lambda: listens(shop.settings.web.listen), what="the page")

    wait_until(lambda: listens(shop.settings.flower.listen), what="Flower")
    assert requests.get(f"http://{shop.config['flower']['listen']}/").ok

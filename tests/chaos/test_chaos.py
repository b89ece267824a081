"""Every fault is told, mended and closed, and leaves exact stock. The timers are scaled down.

Starting the service is dear, so each test plays several scenarios on one.
"""

from copy import deepcopy
from functools import partial

import pytest

from tests.support import faults
from tests.support.drill import drill
from tests.support.scenarios import outside, programs, servers
from tests.support.stage import stage

pytestmark = pytest.mark.timeout(480)

SCALED = {
    "sync": {"interval": "1s"},
    "sources": {"wms": {"timeout": "3s"}},
    "timers": {
        "silence": "2s",
        "call": "3s",
        "lease": "6s",
        "visibility_timeout": "8s",
        "lock": "2s",
        "retry": "100ms",
        "gate_closed": "300ms",
        "account_recheck": "1s",
        "resend": "5s",
        "probe": "500ms",
    },
    "health": {"unreachable_for": "1s", "failing_for": "0s", "clear_after": "0s"},
    "alerts": {"messages_per_minute": 6000},
    "workers": {"kill_megabytes": 250},
}


def play(folder, *scenarios, marketplaces=(), health=None):
    with stage(folder, patience=90) as shop:
        shop.configure(**deepcopy(SCALED))
        shop.configure(health=health or {})
        accounts = {
            "ozon": shop.sandbox.ozon(requests_per_minute=600, item_cooldown=0.2),
            "outlet": shop.sandbox.ozon(requests_per_minute=600, item_cooldown=0.2),
            **{name: getattr(shop.sandbox, name)(requests_per_minute=600) for name in marketplaces},
        }
        doing = "starting"
        try:
            with drill(shop, accounts, alert_after_seconds=8) as running:
                for doing in scenarios:
                    running.play(doing)
                    running.calm_down()
        except BaseException as failure:
            failure.add_note(f"In: {doing}")
            print(*(message.text for message in shop.messages), shop.logs(), sep="\n\n")
            raise


def test_a_frozen_worker_is_reported_and_mended(tmp_path):
    play(
        tmp_path,
        programs.all_workers_frozen,
        programs.one_worker_frozen,
        programs.worker_resumed_with_an_old_batch,
        health={"silence": "10s"},
    )


def test_whatever_dies_is_reported_and_replaced(tmp_path):
    play(
        tmp_path,
        programs.busy_child_killed,
        programs.worker_killed,
        programs.beat_killed,
        programs.watchdog_killed,
        programs.task_leaking,
        programs.task_killing_its_process,
        programs.run_killed_and_started_again,
        programs.everything_killed_and_started_again,
    )


def test_work_resumes_after_redis_or_postgres_was_away(tmp_path):
    play(
        tmp_path,
        servers.redis_connections_half_open,
        servers.redis_silent,
        servers.redis_restarted_empty,
        servers.postgres_restarted,
        servers.postgres_frozen,
        health={"silence": "20s"},
    )


def test_an_outside_service_that_fails_is_reported_and_holds_up_no_other(tmp_path):
    play(
        tmp_path,
        *(
            partial(outside.marketplace_out, channel=channel, outage=outage)
            for outage in faults.OUTAGES
            for channel in ("ozon", "wildberries", "yandex_market")
        ),
        outside.ozon_dripping,
        partial(outside.ozon_throttling_every_account, seconds=4),
        outside.telegram_hanging,
        *(partial(outside.source_out, kind=kind) for kind in ("empty", "hang", "error")),
        outside.export_not_renewed,
        marketplaces=("wildberries", "yandex_market"),
        health={"remember_for": "1s"},
    )

"""The real plan, claim and record, through any order of changes, faults and late arrivals."""

from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from math import inf

from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule, run_state_machine_as_test

from app.jobs import push
from app.jobs.account import Account
from app.net.failures import SlowDown, TryAgain
from app.net.gates import GaveUp

SKUS = ["A", "B", "C"]
LANDS_WITHIN = timedelta(minutes=4)


@dataclass
class Request:
    batch: push.Batch
    left_at: datetime
    reply: push.Reply | None = None
    recorded: bool = False


def test_once_faults_stop_the_marketplace_equals_the_source(shop, wms, ozon, clock):
    # Read-back would mend what the ledger got wrong, and so hide it.
    shop.configure(channels={"ozon": {"read_back_lag": "3650d"}}, timers={"retry": "1ms"})
    shop.stock_up(dict.fromkeys(SKUS, 2), ozon)
    shop.cycle()
    account = Account(shop.settings, "ozon")
    any_request = st.integers(0, 5)

    class Machine(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.requests = []

        def pick(self, number):
            """One or none. Preconditions would make what is drawn depend on earlier examples."""
            return self.requests[number % max(len(self.requests), 1) :][:1]

        def land(self, request):
            request.reply = request.reply or push.send(account, replace(request.batch, send_by=inf))

        def record(self, request, reply):
            if not request.recorded:
                request.recorded = True
                with suppress(TryAgain, GaveUp):
                    push.record(account, request.batch, reply)

        @rule(
            sku=st.sampled_from(SKUS),
            quantity=st.sampled_from([0, 1, 2, None]),
            claim=st.booleans(),
        )
        def the_source_changes(self, sku, quantity, claim):
            wms.update({sku: quantity, "ALWAYS-READABLE": 1})
            shop.sync()
            if claim:
                self.a_subtask_claims()

        @rule()
        def a_subtask_claims(self):
            in_flight = sum(not request.recorded for request in self.requests)
            if in_flight < 3 and (batch := push.claim(account)):
                self.requests.append(Request(batch, clock()))

        @rule(sku=st.sampled_from(SKUS), refused=st.booleans())
        def the_marketplace_changes_its_mind(self, sku, refused):
            (ozon.refuse if refused else ozon.allow)(sku)

        @rule(number=any_request)
        def a_request_lands(self, number):
            for request in self.pick(number):
                self.land(request)

        @rule(number=any_request)
        def a_reply_is_recorded(self, number):
            for request in self.pick(number):
                self.land(request)
                self.record(request, request.reply)
                self.requests.remove(request)

        @rule(number=any_request)
        def a_request_times_out(self, number):
            for request in self.pick(number):
                self.record(request, push.Reply({}, True, TryAgain("timed out")))

        @rule(number=any_request)
        def a_request_is_throttled(self, number):
            for request in self.pick(number):
                if request.reply is None and not request.recorded:
                    self.record(request, push.Reply({}, True, SlowDown("429")))
                    self.requests.remove(request)

        @rule(number=any_request)
        def a_worker_dies(self, number):
            for request in self.pick(number):
                request.recorded = True

        @rule(seconds=st.sampled_from([2, 45, 200]))
        def time_passes(self, seconds):
            then = clock() + timedelta(seconds=seconds)
            for request in [r for r in self.requests if then - r.left_at > LANDS_WITHIN]:
                self.land(request)
            clock.set(then)
            shop.sweep()
            shop.poll()
            shop.sync()

        @rule()
        def everything_due_is_sent(self):
            if all(request.recorded for request in self.requests):
                shop.drain()

        def teardown(self):
            for request in self.requests:
                self.land(request)
            for sku in SKUS:
                ozon.allow(sku)
            wms.update({sku: 1 for sku in SKUS if wms.stock[sku] is None})
            for _ in range(2):
                clock.advance(days=1, minutes=1)
                shop.sweep()
                shop.cycle()
            assert ozon.stocks() == {sku: wms.stock[sku] for sku in SKUS}

    run_state_machine_as_test(
        Machine,
        settings=settings(
            max_examples=30,
            stateful_step_count=40,
            derandomize=True,
            deadline=None,
            database=None,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        ),
    )

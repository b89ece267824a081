from concurrent.futures import ThreadPoolExecutor

import pytest
import requests

from tests.support.waiting import wait_until


@pytest.fixture
def account(sandbox):
    return sandbox.ozon(offers=["MUG", "TEE"], requests_per_minute=None)


@pytest.fixture
def write(sandbox, account, http):
    def write(timeout=30, **stock):
        return http.post(
            f"{sandbox.url}/v2/products/stocks",
            headers={"Client-Id": account.client_id, "Api-Key": account.key},
            json={
                "stocks": [
                    {"offer_id": s, "warehouse_id": 7001, "stock": n} for s, n in stock.items()
                ]
            },
            timeout=timeout,
        )

    return write


def test_a_fault_strikes_its_lane_so_many_times_after_so_many_requests(account, write):
    account.fail("error", "orders")
    fault = account.fail("error", "write", times=2, after=1, status=503)

    statuses = [write(MUG=n).status_code for n in range(4)]

    assert statuses == [200, 503, 503, 200]
    assert [(each.items[0].quantity, each.status) for each in account.log] == [*enumerate(statuses)]
    assert (fault.hits, account.writes("MUG")) == (2, [0, 3])


@pytest.mark.parametrize("kind", ["error", "throttle", "garbage", "empty"])
def test_these_faults_apply_nothing_until_healed(account, write, kind):
    account.fail(kind)
    write(MUG=1)
    account.heal()
    write(MUG=2)

    assert account.writes("MUG") == [2]


@pytest.mark.parametrize("kind", ["lose_reply", "cut"])
def test_these_faults_apply_the_write_and_break_the_reply(account, write, kind):
    account.fail(kind)

    with pytest.raises(requests.RequestException):
        write(MUG=1)

    assert account.stock("MUG") == 1


def test_a_hung_request_applies_nothing_and_ends_when_its_caller_leaves(account, write):
    account.fail("hang")

    with pytest.raises(requests.Timeout):
        write(MUG=1, timeout=0.05)

    wait_until(lambda: account.log and not account.in_flight.total(), what="the request to end")
    assert (account.stock("MUG"), account.log[0].status) == (None, None)


def test_a_held_write_lands_late_when_released_whatever_the_cooldown(account, write):
    account.item_cooldown = 30
    held = account.fail("hold", times=1)
    with pytest.raises(requests.Timeout):
        write(MUG=5, timeout=0.05)
    wait_until(lambda: held.hits, what="the write to be held")
    write(MUG=0)

    held.release()

    assert account.writes("MUG") == [0, 5]
    assert account.max_in_flight == 2


@pytest.mark.parametrize("part", ["body", "headers"])
def test_a_reply_drips_until_released_and_is_then_whole(account, write, part):
    fault = account.fail("drip", part=part, interval=0.001)
    with ThreadPoolExecutor() as pool:
        reply = pool.submit(write, MUG=1)
        wait_until(lambda: account.stock("MUG") == 1, what="the write")
        unfinished = not reply.done()
        fault.release()

        assert unfinished
        assert reply.result().json()["result"][0]["updated"]


def test_ozon_can_leave_out_the_row_of_an_item_that_it_stored(account, write):
    account.fail("missing_rows", skus=["TEE"])

    assert [row["offer_id"] for row in write(MUG=1, TEE=2).json()["result"]] == ["MUG"]
    assert account.stocks() == {"MUG": 1, "TEE": 2}


@pytest.mark.parametrize(
    "options",
    [{"kind": "explode"}, {"kind": "hang", "lane": "writes"}, {"kind": "error", "status": "x"}],
)
def test_a_mistyped_fault_is_refused_rather_than_never_striking(account, options):
    with pytest.raises(ValueError, match=list(options.values())[-1]):
        account.fail(**options)

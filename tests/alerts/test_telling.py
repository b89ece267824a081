"""People must be able to leave alerts on."""

from datetime import timedelta

from app.health import vigil


def stall(watch, **duration):
    watch.working.discard("beat")
    return watch.after(**duration or {"seconds": 50})


def recover(watch):
    watch.working.add("beat")
    return watch.settle()


def test_reminders_are_spaced_ever_wider(watch):
    stall(watch)

    hours = [hour for hour in range(1, 9) if watch.after(minutes=60, seconds=1)]
    assert hours == [1, 3, 7]


def test_a_problem_that_keeps_coming_back_stays_one_message(watch):
    heard = [text for _ in range(4) for text in stall(watch) + recover(watch)]

    assert [text[:4] for text in heard] == ["🔴 #1", "🟢 #1", "🔴 #2"]


def test_a_muted_kind_is_told_when_the_mute_ends(watch, shop):
    assert shop.cli("mute", "beat_stalled", "--for", "2h").returncode == 0
    assert shop.value("SELECT what FROM actions") == "mute beat_stalled --for 2h"

    assert stall(watch) == [] and "beat_stalled" in watch.found()
    assert len(watch.after(hours=2)) == 1


def test_a_kind_that_does_not_exist_is_refused_with_the_nearest(watch, shop):
    done = shop.cli("mute", "throtled")

    assert done.returncode == 2 and "Did you mean throttled?" in done.stderr


def test_the_digest_comes_once_a_day_and_names_a_day_with_no_change(watch, shop, wms, clock):
    clock.set((clock() + timedelta(days=1)).replace(hour=9, minute=0))  # Noon in Moscow.
    shop.configure(alerts={"digest_at": "09:00"})
    wms.update({"MUG": 0, "NEW": 1})
    assert watch.after(seconds=1) + watch.after(hours=20) == []

    (busy,) = watch.after(hours=1) + watch.after(hours=1)
    assert "figures sent: 1, confirmed: 1. Slowest sell-out: 0 s." in busy
    assert "does not list: 1" in busy and "Nothing in it has changed" not in busy
    (quiet,) = watch.after(hours=23)
    assert "Nothing in it has changed all day." in quiet


def test_alerts_speak_russian(watch, shop):
    shop.configure(language="ru")

    assert "Планировщик beat не работает." in stall(watch)[0]
    assert "Устранено" in recover(watch)[0]


def test_a_sync_from_cron_tells_of_a_fresh_failure_and_of_its_end(watch, shop, wms):
    wms.fail("empty")
    shop.cycle()
    vigil.conclude(shop.settings)
    wms.heal()
    shop.cycle()
    vigil.conclude(shop.settings)

    failure, all_clear = watch.telegram.texts
    assert 'Source "wms" cannot be read' in failure and all_clear.startswith("🟢")


def test_old_messages_and_conditions_are_forgotten(watch, shop):
    stall(watch)
    recover(watch)
    watch.after(days=8)
    vigil.forget_old(shop.settings)

    assert shop.value("SELECT (SELECT count(*) FROM outbox) + count(*) FROM conditions") == 0

import time


def wait_until(condition, *, what, timeout=30, every=0.05):
    """Poll until `condition` returns something true, and return that."""
    give_up_at = time.monotonic() + timeout
    while not (result := condition()):
        if time.monotonic() > give_up_at:
            raise AssertionError(f"Waited {timeout} s for {what}")
        time.sleep(every)
    return result

from itertools import chain, cycle

import pytest

from app.channels.paging import Walk
from app.net.failures import TryAgain


def follow(tokens):
    cursor = None
    for token, _ in zip(tokens, range(100), strict=False):
        cursor = Walk.resume(cursor).page([], token).next
    return cursor


@pytest.mark.parametrize("loop", ["x", "xy", "tuvwxyz"])
def test_a_loop_of_cursors_of_any_length_fails_the_read(loop):
    with pytest.raises(TryAgain, match="same page cursor"):
        follow(chain("abcde", cycle(loop)))


def test_a_cursor_does_not_grow_with_the_pages_read():
    assert len(str(follow(range(1000, 1100)))) < len(str(follow([1000]))) + 5

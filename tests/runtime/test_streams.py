"""The clocks, and the merging that bounds their memory, against a plain graph of operations."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from drywarp.emulator.engine.access import READ, WRITE
from drywarp.emulator.memory import Label, Memory
from drywarp.runtime.area import Area
from drywarp.runtime.copies import whole_access
from drywarp.runtime.races import races
from drywarp.runtime.streams import NON_BLOCKING, Actor, Event, Order, Stream

FLAGS = (0, 0, NON_BLOCKING, NON_BLOCKING)  # the first is the default stream
STREAM = st.sampled_from((0, 1, 2, 2, 2, 2, 3))
TOUCH = st.tuples(
    st.just("touch"), STREAM, st.integers(0, 190), st.integers(1, 9), st.sampled_from((READ, WRITE))
)
ORDERING = st.tuples(
    st.sampled_from(("record", "wait", "record", "wait", "sync", "sync event")), STREAM, st.integers(0, 2)
)


def set_up(size=200):
    order = Order()
    order.streams = {number: Stream("", flags) for number, flags in enumerate(FLAGS) if number}
    order.events = {number: Event(0) for number in range(3)}
    return order, [order.default, *order.streams.values()], Memory().map(np.zeros(size, np.uint8), Label("x"))


def touch(order, stream, buffer, start, size, action):
    access = whole_access(Actor("copy"), buffer, Area(buffer.address + start, size), action)
    order.begin(stream)
    is_racy = any(races(order, stream, buffer, access))
    order.remember(stream, buffer, access)
    return is_racy


@settings(max_examples=150)
@given(st.lists(st.one_of(TOUCH, TOUCH, TOUCH, ORDERING), min_size=40, max_size=90))
def test_races_are_those_of_the_graph(steps):
    order, streams, buffer = set_up()
    behind, events, host, touches = [set() for _ in FLAGS], [set(), set(), set()], set(), {}
    for number, (verb, stream, *rest) in enumerate(steps):
        if verb in ("touch", "record", "wait") or (verb, stream) == ("sync", 0):
            behind[stream] |= behind[0] if stream == 1 else behind[1] if stream == 0 else set()
        if verb == "touch":
            start, size, action = rest
            covered = set(range(start, start + size))
            unordered = (touches[each] for each in touches.keys() - behind[stream] - host)
            expected = any(covered & other and WRITE in (action, did) for other, did in unordered)
            assert touch(order, streams[stream], buffer, *rest) == expected
            touches[number] = covered, action
            behind[stream].add(number)
        elif verb == "record":
            order.record(order.events[rest[0]], streams[stream])
            events[rest[0]] = set(behind[stream])
        elif verb == "wait":
            order.wait(streams[stream], order.events[rest[0]])
            behind[stream] |= events[rest[0]]
        elif verb == "sync":
            order.synchronize(streams[stream])
            host |= behind[stream]
        else:
            order.complete(order.events[rest[0]].clock)
            host |= events[rest[0]]


def test_history_stays_small_when_the_host_never_waits():
    order, streams, buffer = set_up(2000)
    for number in range(2000):
        stream = streams[2 + number % 2]
        order.wait(stream, order.events[0])
        assert not touch(order, stream, buffer, number // 2, 2, WRITE)
        order.record(order.events[0], stream)
    assert max(len(stream.pending[buffer]) for stream in streams[2:]) < 8
    assert touch(order, streams[1], buffer, 0, 1, READ)

"""The kernel's queue for beds, first come first served.

A waiting patient is in two rings of `NODE` records: that of everybody, and that of their way. So
joining and leaving take the same time however long the queue is, and a freed bed is offered only to
the ways that reach it. The first nodes head the rings, and then each slot has one node for each.
"""

from twin.kernel.draws import inlined
from twin.kernel.ward_draws import Record
from twin.kernel.ward_tables import NONE, Array

EVERYBODY = -1  # in place of a way


@inlined
def _node(run: Record, way: int, slot: int) -> int:
    """A slot's node in a ring, or for `NONE` the ring's head."""
    return way + 1 if slot == NONE else int(run.rings + 2 * slot + (way != EVERYBODY))


@inlined
def next_in(queue: Array, run: Record, way: int, slot: int) -> int:
    """Who waits next after a slot, or first after `NONE`. After the last comes `NONE`."""
    node = queue[_node(run, way, slot)].after
    return NONE if node < run.rings else int(node - run.rings) >> 1


@inlined
def ticket_of(queue: Array, run: Record, way: int, slot: int) -> int:
    """A number that is lower for whoever joined earlier."""
    return int(queue[_node(run, way, slot)].ticket)


@inlined
def join(queue: Array, run: Record, way: int, slot: int) -> None:
    run.tickets += 1
    _append(queue, _node(run, EVERYBODY, NONE), _node(run, EVERYBODY, slot), run.tickets)
    _append(queue, _node(run, way, NONE), _node(run, way, slot), run.tickets)


@inlined
def leave(queue: Array, run: Record, way: int, slot: int) -> None:
    _unlink(queue, queue[_node(run, EVERYBODY, slot)])
    _unlink(queue, queue[_node(run, way, slot)])


@inlined
def _append(queue: Array, head: int, node: int, ticket: int) -> None:
    last = queue[head].before
    queue[node].ticket, queue[node].before, queue[node].after = ticket, last, head
    queue[last].after = queue[head].before = node


@inlined
def _unlink(queue: Array, node: Record) -> None:
    queue[node.before].after, queue[node.after].before = node.after, node.before

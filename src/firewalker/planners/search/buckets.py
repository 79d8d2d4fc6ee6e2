"""Dial's priority queue: a ring of buckets, each a circular list, for use inside kernels.

`links` has a row for each bucket and then one for each node, from `FIRST_NODE` on. A row begins
with the rows of its successor and its predecessor; a node whose successor is 0 is not queued. So a
node is queued at most once, every operation takes constant time and the queue never grows.

The order is only as fine as the buckets. Both searches stay exact, because they queue a node again
whenever its value improves.
"""

from numba import uintp
from numpy.typing import NDArray

from firewalker.kernels import inlined

BUCKETS = 128
FIRST_NODE = 1 + BUCKETS
NEXT = 0
PREVIOUS = 1


@inlined
def empty_buckets(links: NDArray) -> None:
    """Start a queue whose nodes all have the successor 0."""
    for head in range(1, FIRST_NODE):
        links[uintp(head), NEXT] = links[uintp(head), PREVIOUS] = head


@inlined
def put(links: NDArray, node: int, bucket: int, current: int, in_front: bool) -> None:
    """Queue a node, or move it. A bucket beyond the ring's reach becomes its last one."""
    row = uintp(FIRST_NODE + node)
    if links[row, NEXT]:
        links[uintp(links[row, PREVIOUS]), NEXT] = links[row, NEXT]
        links[uintp(links[row, NEXT]), PREVIOUS] = links[row, PREVIOUS]
    bucket = current if bucket < current else bucket
    bucket = bucket if bucket < current + BUCKETS else current + BUCKETS - 1
    head = 1 + (bucket & (BUCKETS - 1))
    before = uintp(head if in_front else links[uintp(head), PREVIOUS])
    after = uintp(links[before, NEXT])
    links[row, NEXT] = after
    links[row, PREVIOUS] = before
    links[before, NEXT] = links[after, PREVIOUS] = row


@inlined
def take(links: NDArray, current: int) -> tuple[int, int]:
    """Remove the first node from the bucket `current` on; returns it, or −1, and its bucket."""
    for bucket in range(current, current + BUCKETS):
        head = uintp(1 + (bucket & (BUCKETS - 1)))
        row = links[head, NEXT]
        if row >= FIRST_NODE:
            after = uintp(links[uintp(row), NEXT])
            links[head, NEXT] = after
            links[after, PREVIOUS] = head
            links[uintp(row), NEXT] = 0
            return row - FIRST_NODE, bucket
    return -1, current

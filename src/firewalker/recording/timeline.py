"""One topic's messages, kept as bytes and decoded when they are asked for."""

from bisect import bisect_right
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Generic, TypeVar

from firewalker.errors import BadInput
from firewalker.recording.bag import DAMAGE

T = TypeVar("T")


@dataclass
class Timeline(Generic[T]):
    """A topic's values, by the nanosecond of their arrival."""

    decode: Callable[[int, bytes], T]
    """Makes a value of an arrival and a message's bytes."""
    most: int = 0
    """With a limit, early values are thinned out."""
    arrivals: list[int] = field(default_factory=list)
    _data: list[bytes] = field(default_factory=list)

    def add(self, arrival: int, data: bytes) -> None:
        """Keep a message, in order of arrival."""
        if self.most and len(self._data) == self.most:
            del self.arrivals[1:-1:2], self._data[1:-1:2]
        index = bisect_right(self.arrivals, arrival)
        self.arrivals.insert(index, arrival)
        self._data.insert(index, data)

    def converted(self, convert: Callable[[int, T], Any]) -> "Timeline[Any]":
        """The same messages, each with `convert(arrival, value)` as its value."""
        decode = self.decode
        return replace(self, decode=lambda arrival, data: convert(arrival, decode(arrival, data)))

    def at(self, arrival: float) -> T | None:
        """The value that held then; None before the first."""
        index = bisect_right(self.arrivals, arrival)
        return self._value(index - 1) if index else None

    def __iter__(self) -> Iterator[tuple[int, T]]:
        return ((arrival, self._value(index)) for index, arrival in enumerate(self.arrivals))

    def _value(self, index: int) -> T:
        try:
            return self.decode(self.arrivals[index], self._data[index])
        except (*DAMAGE, TypeError, BadInput) as error:
            raise BadInput(f"A recorded message is malformed ({error}); record again.") from error

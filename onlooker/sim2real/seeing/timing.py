"""Which readings of different sensors belong to one instant."""

from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np

from onlooker.core.errors import OnlookerError

# A RealSense stamps colour and aligned depth alike. Other cameras are within half a frame.
_SAME_FRAME_SECONDS = 0.016
_IMAGES_KEPT, _READINGS_KEPT = 6, 1000


class Streams:
    """The last images of a camera's streams. Some are lost on the way, and some come late."""

    def __init__(self, count: int) -> None:
        self._queues: list[deque[tuple[float, Any]]] = [
            deque(maxlen=_IMAGES_KEPT) for _ in range(count)
        ]

    def add(self, stream: int, time: float, image: Any) -> None:
        self._queues[stream].append((time, image))

    def take_newest(self) -> tuple[float, list[Any]] | None:
        """The newest instant that every stream shows. It is not given twice, nor is an older."""
        if not all(self._queues):
            return None
        for time, _ in reversed(self._queues[0]):
            gaps = [[abs(other - time) for other, _ in queue] for queue in self._queues]
            if max(map(min, gaps)) <= _SAME_FRAME_SECONDS:
                taken = [
                    [queue.popleft() for _ in range(np.argmin(gap) + 1)][-1][1]
                    for queue, gap in zip(self._queues, gaps, strict=True)
                ]
                return time, taken
        return None


class History:
    """A topic's last messages. An arm sends a thousand a second, so `read` runs only on demand."""

    def __init__(self, topic: str, read: Callable[[Any], np.ndarray], reach: float) -> None:
        self._topic, self._read, self._reach = topic, read, reach
        self._messages: deque[tuple[float, Any]] = deque(maxlen=_READINGS_KEPT)

    def add(self, time: float, message: Any) -> None:
        if self._messages and time < self._messages[-1][0]:
            self._messages.clear()  # The clock was set back.
        self._messages.append((time, message))

    def at(self, time: float) -> np.ndarray:
        """Interpolated, if there is a message within `reach` seconds."""
        if not self._messages:
            raise OnlookerError(f"Nothing has come from {self._topic}. Start the robot's driver.")
        before = after = self._messages[-1]
        for before in reversed(self._messages):
            if before[0] <= time:
                break
            after = before
        if (gap := min(abs(before[0] - time), abs(after[0] - time))) > self._reach:
            raise OnlookerError(
                f"The nearest stamp on {self._topic} is {gap:.2f} s from the image's. Check that "
                "the robot's driver runs, and synchronise the computers' clocks."
            )
        first, last = self._read(before[1]), self._read(after[1])
        if not np.isfinite([first, last]).all():
            raise OnlookerError(f"A value on {self._topic} is not finite. Check the driver.")
        return np.asarray(first + (last - first) * np.interp(time, (before[0], after[0]), (0, 1)))

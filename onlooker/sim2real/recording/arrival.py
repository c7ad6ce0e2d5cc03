"""When a message arrived, if it is fetched late and its sender's clock is not ours."""

_MAX_DRIFT = 1e-4
_CLOCK_STEP = 1_000_000_000


class Arrivals:
    """For one topic, in nanoseconds. The shortest wait so far is taken for the clocks' offset."""

    def __init__(self) -> None:
        self._offset: int | None = None
        self._fetched = 0

    def time_of(self, sent: int, fetched: int, last_empty: int) -> int:
        """`sent` is on the sender's clock. At `last_empty` the message had not yet arrived."""
        offset = fetched - sent
        if self._offset is not None and sent + self._offset > last_empty - _CLOCK_STEP:
            offset = min(offset, self._offset + round(_MAX_DRIFT * (fetched - self._fetched)))
        self._offset, self._fetched = offset, fetched
        return sent + offset

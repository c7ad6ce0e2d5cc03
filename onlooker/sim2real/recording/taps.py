"""Subscriptions whose bytes are fetched in batches, at a fraction of a callback's cost."""

import math
import time
from collections.abc import Iterator
from importlib import import_module
from typing import Any

import rclpy.node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rosbags.typesys import get_types_from_msg
from rosbags.typesys.store import Typestore
from rosidl_parser import definition

from onlooker.sim2real.recording.arrival import Arrivals

_QUEUE = 4000
_MSG_NAMES = {"float": "float32", "double": "float64", "boolean": "bool", "octet": "byte"}


class Tap:
    """With a `period` in seconds, it gives only the newest message, that often."""

    def __init__(
        self, node: rclpy.node.Node, topic: str, kind: str, period: float, one_clock: bool
    ) -> None:
        offers = [each.qos_profile for each in node.get_publishers_info_by_topic(topic)]
        qos = QoSProfile(depth=1 if period else _QUEUE)
        if any(offer.reliability != ReliabilityPolicy.RELIABLE for offer in offers):
            qos.reliability = ReliabilityPolicy.BEST_EFFORT
        if all(offer.durability == DurabilityPolicy.TRANSIENT_LOCAL for offer in offers):
            qos.durability = DurabilityPolicy.TRANSIENT_LOCAL
        self._class = _message_class(kind)
        self._handle = node.create_subscription(self._class, topic, lambda _: None, qos).handle
        self._arrivals = None if one_clock else Arrivals()
        self._period, self._due, self._last_empty = period, -math.inf, 0

    def fetch(self, now: float) -> Iterator[tuple[int, bytes]]:
        """Each waiting message, with its time of arrival in nanoseconds."""
        while now >= self._due and (taken := self._handle.take_message(self._class, True)):
            message, sent = taken[0], taken[1]["source_timestamp"]
            if self._arrivals:
                sent = self._arrivals.time_of(sent, time.time_ns(), self._last_empty)
            self._due = now + self._period if self._period else -math.inf
            yield sent, message
        self._last_empty = time.time_ns()


def register_type(types: Typestore, kind: str) -> None:
    """Describe an installed message type, and those within it, to the bag."""
    if kind in types.fielddefs:
        return
    message = _message_class(kind)
    fields = zip(message.get_fields_and_field_types(), message.SLOT_TYPES, strict=True)
    text = "\n".join(f"{_type_name(types, slot)} {name}" for name, slot in fields)
    types.register(get_types_from_msg(text, kind))


def _type_name(types: Typestore, slot: Any) -> str:
    if isinstance(slot, definition.AbstractNestedType):
        return f"{_type_name(types, slot.value_type)}[{getattr(slot, 'size', '')}]"
    if isinstance(slot, definition.NamespacedType):
        register_type(types, "/".join(slot.namespaced_name()))
        return f"{slot.namespaces[0]}/{slot.name}"
    if isinstance(slot, definition.AbstractGenericString):
        return "string"
    return str(_MSG_NAMES.get(slot.typename, slot.typename))


def _message_class(kind: str) -> Any:
    module, _, name = kind.replace("/", ".").rpartition(".")
    return getattr(import_module(module), name)

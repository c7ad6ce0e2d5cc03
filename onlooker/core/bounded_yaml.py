"""YAML that cannot grow without end: forty lines of aliases can stand for a trillion values."""

from typing import Any

import yaml

MAX_DEPTH = 32


class BoundedLoader(yaml.SafeLoader):
    def __init__(self, stream: bytes, max_values: int = 10_000) -> None:
        super().__init__(stream)
        self._values, self._max_values = 0, max_values
        self._sizes: dict[yaml.Node | None, int] = {}

    def compose_node(self, parent: yaml.Node | None, index: Any) -> Any:
        before = self._values
        node = super().compose_node(parent, index)
        self._values += self._sizes.get(node, 1)  # An alias gives a node that has been counted.
        self._sizes[node] = self._values - before
        if self._values > self._max_values:
            raise yaml.YAMLError(f"it holds over {self._max_values:,} values")
        return node

    def fetch_more_tokens(self) -> None:
        if self.flow_level > MAX_DEPTH:
            raise yaml.YAMLError(f"its brackets nest over {MAX_DEPTH} deep")
        super().fetch_more_tokens()

"""YAML read as people mean it: scalars stay as typed, and a repeated key is noticed."""

from collections.abc import Hashable
from typing import Any

import yaml

KeyPath = tuple[str | int, ...]


class Unquoted(str):
    """A scalar without quotes. The key decides what it is: `001` is a name, `1e-4` a learning rate."""

    __slots__ = ()


class _Loader(yaml.SafeLoader):
    def __init__(self, stream: bytes) -> None:
        super().__init__(stream)
        self.repeated: set[tuple[int, str]] = set()

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        first_lines: dict[Hashable, int] = {}
        for key, _ in node.value:
            line = key.start_mark.line + 1
            if isinstance(key, yaml.ScalarNode) and key.value != "<<":
                if key.value in first_lines:
                    again = f"{key.value}: is already set on line {first_lines[key.value]}; keep one of the two"
                    self.repeated.add((line, again))
                first_lines.setdefault(key.value, line)
        return node


def _as_typed(loader: _Loader, node: Any) -> str:
    return (str if getattr(node, "style", None) else Unquoted)(loader.construct_scalar(node))


for _tag in ("str", "int", "float", "bool", "timestamp"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", _as_typed)


class Document:
    """A parsed file that can tell where each key stands. Raises `yaml.YAMLError`."""

    def __init__(self, content: bytes) -> None:
        loader = _Loader(content)
        self._root = loader.get_single_node()
        self.data: Any = loader.construct_document(self._root) if self._root else {}
        self.repeated_keys = sorted(loader.repeated)

    def line(self, path: KeyPath) -> int:
        """The line of the key at `path`, or of the nearest thing around it."""
        node, line = self._root, 0
        for part in path:
            if isinstance(node, yaml.MappingNode):
                key, node = next(((k, v) for k, v in reversed(node.value) if k.value == part), (None, None))
                line = key.start_mark.line if key else line
            elif isinstance(node, yaml.SequenceNode) and isinstance(part, int):
                node = node.value[part]
                line = node.start_mark.line
        return line + 1

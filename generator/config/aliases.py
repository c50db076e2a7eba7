"""Load YAML with a limit on its aliases, with which a few lines can stand for gigabytes."""

from typing import Any

import yaml

MAX_REPEATED_CHARACTERS = 2_000_000
TOO_MANY_ALIASES = (
    f"its YAML aliases (`*name`) repeat more than {MAX_REPEATED_CHARACTERS:,} characters; use fewer of them"
)


class AliasError(yaml.YAMLError):
    """The YAML is valid, but its aliases go past the limit."""


def load_yaml(text: str, loader_class: type[yaml.SafeLoader | yaml.BaseLoader]) -> Any:
    """Return the data, as `yaml.load` does. Raises AliasError before any alias is expanded."""
    loader = loader_class(text)
    root = loader.get_single_node()
    if root is None:
        return None
    check_aliases(root)
    return loader.construct_document(root)


def check_aliases(root: yaml.Node) -> None:
    """Raise AliasError if the aliases repeat too much. An alias within its own anchor repeats without end."""
    sizes: dict[yaml.Node, int] = {}
    repeated = 0

    def expanded_size(node: yaml.Node) -> int:
        nonlocal repeated
        if node in sizes:
            repeated += sizes[node]
            if repeated > MAX_REPEATED_CHARACTERS:
                raise AliasError(TOO_MANY_ALIASES)
            return sizes[node]
        sizes[node] = MAX_REPEATED_CHARACTERS + 1  # until its own size is known
        if isinstance(node, yaml.MappingNode):
            size = sum(expanded_size(key) + expanded_size(value) for key, value in node.value)
        elif isinstance(node, yaml.SequenceNode):
            size = sum(map(expanded_size, node.value))
        else:
            size = len(node.value)
        sizes[node] = size + 1  # so that an empty value counts too
        return sizes[node]

    expanded_size(root)

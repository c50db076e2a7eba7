"""Our one result within a card's YAML, spliced in as text: a round trip would drop comments and reorder keys."""

import json
import re
from typing import Any

import yaml
from yaml import MappingNode, Node, SequenceNode

from generator.model.errors import UnreadableError
from generator.publishing.model_index import SOURCE_NAME, Result

_MARK = "# written by trainer-report"
_INDEX = "model-index"


class FrontMatter:
    def __init__(self, text: str, newline: str) -> None:
        self.text, self._newline = text, newline
        try:
            self.data: Any = yaml.safe_load(text) or {}
            self._root: Node | None = yaml.compose(text, yaml.SafeLoader)
        except (yaml.YAMLError, ValueError, RecursionError) as error:
            mark = getattr(error, "problem_mark", None)
            where = f" (line {mark.line + 2})" if mark else ""
            raise UnreadableError(f"its front matter is not valid YAML{where}; repair it first") from None
        if not isinstance(self.data, dict):
            raise UnreadableError("its front matter is not a set of `key: value` lines; repair it first")
        self._index = _child(self._root, _INDEX)
        self._model = self._index.value[0] if isinstance(self._index, SequenceNode) and self._index.value else None
        self._results = _child(self._model, "results")
        listed = isinstance(self._results, SequenceNode)
        self.results: list[Any] = self.data[_INDEX][0]["results"] if listed else []
        self._ours = next((i for i, result in enumerate(self.results) if self._is_ours(i, result)), None)

    @property
    def theirs(self) -> list[Any]:
        return [result for index, result in enumerate(self.results) if index != self._ours]

    def with_result(self, result: Result | None, model_name: str) -> str:
        """The text with `result` in place of any earlier one of ours. The outcome is parsed again, to be sure of it."""
        if (result is None and self._ours is None) or result in self.results:
            return self.text
        try:
            edited = self if self._ours is None else FrontMatter(self._without_ours(self._ours), self._newline)
            edited = FrontMatter(edited._appended(result, model_name), self._newline) if result else edited
            if edited.results == [*self.theirs, *filter(None, [result])] and edited._rest() == self._rest():
                return edited.text
        except UnreadableError:
            pass
        raise UnreadableError(
            f"its `{_INDEX}` has a form that can't be added to safely; write it as indented YAML lists"
        )

    def _rest(self) -> dict[str, Any]:
        return {key: value for key, value in self.data.items() if key != _INDEX}

    def _is_ours(self, index: int, result: Any) -> bool:
        assert self._results
        source = result.get("source") if isinstance(result, dict) else None
        first_line = self.text[self._results.value[index].start_mark.index :].partition("\n")[0]
        return _MARK in first_line or (isinstance(source, dict) and source.get("name") == SOURCE_NAME)

    def _without_ours(self, index: int) -> str:
        results, text = self._results, self.text
        assert isinstance(results, SequenceNode)
        node = results.value[index]
        if results.flow_style:
            start = results.value[index - 1].end_mark.index if index else node.start_mark.index
            return text[:start] + text[node.end_mark.index :]
        before = text[: text.rfind("\n", 0, node.start_mark.index) + 1]
        if len(results.value) == 1:  # a bare `results:` would be a null, which the Hub rejects
            before = re.sub(r"(?s)(.*\bresults:)", r"\1 []", before, count=1)
        return before + text[self._end_of(node) :]

    def _appended(self, result: Result, model_name: str) -> str:
        text, results, model = self.text, self._results, self._model
        if model is None:
            entry = {"name": model_name, "results": [result]}
            if self._index is None:
                return text + self._lines({_INDEX: [entry]}, 0)
            return self._filled(self._index, entry, 0)
        if isinstance(results, SequenceNode) and results.flow_style and (results.value or model.flow_style):
            at = results.value[-1].end_mark.index if results.value else results.end_mark.index - 1
            return f"{text[:at]}{', ' * bool(results.value)}{json.dumps(result)}{text[at:]}"
        if isinstance(results, SequenceNode) and results.value:
            at = self._end_of(results)
            return text[:at] + self._lines([result], results.start_mark.column) + text[at:]
        if results is None:
            at = self._end_of(model)
            return text[:at] + self._lines({"results": [result]}, model.start_mark.column) + text[at:]
        return self._filled(results, result, model.start_mark.column)

    def _filled(self, empty: Node, item: Result, indent: int) -> str:
        """`key: []` or a bare `key:` becomes a list of one."""
        if empty.value not in ([], "", "null", "~"):
            raise UnreadableError
        start, end, text = empty.start_mark.index, empty.end_mark.index, self.text
        line_end = text.index("\n", end) + 1
        return text[:start].rstrip(" ") + text[end:line_end] + self._lines([item], indent) + text[line_end:]

    def _end_of(self, node: Node) -> int:
        """Just past the node's last line. A block's own end mark lies beyond any comments that follow it."""
        while isinstance(node, MappingNode | SequenceNode) and node.value and not node.flow_style:
            node = node.value[-1][1] if isinstance(node, MappingNode) else node.value[-1]
        return self.text.index("\n", node.end_mark.index - 1) + 1

    def _lines(self, value: Any, indent: int) -> str:
        # Without `allow_unicode`, line separators in users' text are escaped, so each line here is a line of YAML.
        lines = yaml.safe_dump(value, sort_keys=False, width=10_000).splitlines()
        marked = (f"{line}  {_MARK}" if line.strip() == "- task:" else line for line in lines)
        return "".join(" " * indent + line + self._newline for line in marked)


def _child(node: Node | None, key: str) -> Node | None:
    pairs = node.value if isinstance(node, MappingNode) else ()
    return next((value for name, value in reversed(pairs) if name.value == key), None)

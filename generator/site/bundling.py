"""JavaScript modules -> one plain script, because browsers refuse modules under `file://`.

The modules keep to a few forms, so that Python alone can join them:

    import { a, b } from "./other.js";     import * as other from "./other.js";     import "./other.js";
    export function a() {}                 export class B {}                        export const c = 1;

Any other form is an error. Left as it is, it would break every page, or lose an export in silence.
"""

import json
import os
import re
from pathlib import Path

from generator.model.errors import ReportError

_NAMES = r"\{(?:\s*\w+\s*,)*\s*(?:\w+\s*)?\}"
_IMPORT = re.compile(rf'^import (?:(?:(?P<names>{_NAMES})|\* as (?P<alias>\w+)) from )?"(?P<path>\.[^"]+\.js)";$', re.M)
# Biome puts each further name of one `const` on a line of its own, after a line that ends in a comma.
_EXPORT = re.compile(
    r"^export (?!const .*,$)(?P<declaration>(?:async function|function|class|const) (?P<name>\w+))(?=[ (])", re.M
)
_BLOCK_COMMENT = re.compile(r"^\s*/\*.*?\*/", re.M | re.S)  # these hold the imports of types
_MODULE_SYNTAX = re.compile(r"(?:^|;)[ \t]*(?:import|export)\b(?!:).*|^(?![ \t]*//).*\bimport(?:\(|\.meta).*", re.M)


def bundle(entry: Path) -> bytes:
    """The entry module and all that it imports, each in its own scope and after what it needs."""
    scopes: dict[Path, str] = {}
    _add_module(entry.resolve(), entry.resolve().parent, scopes, importers=())
    body = "\n".join(scopes.values())
    return f'(() => {{\n"use strict";\nconst modules = {{}};\n{body}}})();\n'.encode()


def _add_module(file: Path, top: Path, scopes: dict[Path, str], importers: tuple[Path, ...]) -> None:
    if file in importers:
        raise ReportError(f"{file}: is imported in a cycle, through {importers[-1].name}, which can't be bundled")
    if file in scopes:
        return

    def as_lookup(statement: re.Match[str]) -> str:
        imported = Path(os.path.normpath(file.parent / statement["path"]))
        _add_module(imported, top, scopes, (*importers, file))
        binding = statement["names"] or statement["alias"]
        if binding is None:
            return ""
        return f"const {binding} = {_slot(imported, top)};"

    source = _IMPORT.sub(as_lookup, file.read_text(encoding="utf-8"))
    exported_names = ", ".join(export["name"] for export in _EXPORT.finditer(source))
    source = _EXPORT.sub(r"\g<declaration>", source)
    _reject_unknown_forms(file, source)
    scopes[file] = f"{_slot(file, top)} = (() => {{\n{source}return {{ {exported_names} }};\n}})();\n"


def _reject_unknown_forms(file: Path, rewritten_source: str) -> None:
    """Raises ReportError for an import or export that is left once the known forms are rewritten."""
    statement = _MODULE_SYNTAX.search(_BLOCK_COMMENT.sub("", rewritten_source))
    if statement:
        raise ReportError(f"{file}: can't bundle `{statement[0].strip()}`; use a form that site/bundling.py lists")


def _slot(file: Path, top: Path) -> str:
    """The expression under which the script keeps a module's exports."""
    return f"modules[{json.dumps(file.relative_to(top).as_posix())}]"

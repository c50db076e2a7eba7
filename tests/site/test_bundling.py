"""The modules become one script, or the build says which statement it can't handle."""

import pytest

from generator import ReportError
from generator.site.assets import bundle


@pytest.fixture
def bundled(tmp_path):
    """Bundles a main module that may import `other.js`."""

    def bundled(main, other="export const a = 1;\nexport function b() {}\n"):
        (tmp_path / "main.js").write_text(f"{main}\n")
        (tmp_path / "other.js").write_text(other)
        return bundle(tmp_path / "main.js").decode()

    return bundled


def test_known_forms_become_lookups(bundled):
    script = bundled('import {\n  a,\n  b,\n} from "./other.js";\nimport * as other from "./other.js";')
    assert 'const other = modules["other.js"];' in script
    assert script.count("return { a, b };") == 1
    assert "import" not in script


def test_comments_and_longer_names_are_no_statements(bundled):
    main = '/** @import { A } from "./types.js" */\n// Unlike import(), this works.\nexportTable();\nimported += 1;'
    assert main in bundled(main)


@pytest.mark.parametrize(
    "statement",
    [
        'import other from "./other.js";',
        'import { a as c } from "./other.js";',
        'import other, { a } from "./other.js";',
        "import { a } from './other.js';",
        'import { a } from "./other.js"; // a remark',
        'import { a } from "vega";',
        'const other = await import("./other.js");',
        "const address = import.meta.url;",
        "export default function main() {}",
        "export let count = 0;",
        "export { a };",
        'export * from "./other.js";',
        "export const { a, b } = pair;",
        "export const a = 1,\n  b = 2;",
        "export function* rows() {}",
    ],
)
def test_an_unknown_form_is_an_error(bundled, statement):
    with pytest.raises(ReportError, match=r"main\.js: can't bundle `.*(import|export)"):
        bundled(statement)


def test_a_cycle_is_an_error(bundled):
    with pytest.raises(ReportError, match=r"main\.js: is imported in a cycle, through other\.js"):
        bundled('import "./other.js";', other='import "./main.js";\n')

import os
import subprocess
import sys
import sysconfig

from tests.runs import EXAMPLES, ROOT


def test_the_wheel_runs_outside_the_checkout(tmp_path):
    def run(*command):
        clean = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
        return subprocess.run(command, cwd=tmp_path, env=clean, check=True, capture_output=True, text=True).stdout

    run(sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, ROOT)
    run(sys.executable, "-m", "venv", "--without-pip", "env")
    python = tmp_path / "env" / "bin" / "python"
    run(sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", "--no-index", *tmp_path.glob("*.whl"))
    # The dependencies are borrowed from this environment. A plain path there doesn't bring the checkout along.
    (next((tmp_path / "env").glob("lib/*/site-packages")) / "borrowed.pth").write_text(sysconfig.get_path("purelib"))

    assert run(python, "-c", "from generator.site.assets import TEMPLATES as t; print(t)").startswith(str(tmp_path))
    script = python.with_name("trainer-report")
    assert run(script, "--version").startswith("trainer-report 0.")
    assert "24 runs, 2 boards" in run(script, "build", EXAMPLES)
    assert "Wrote site_config.yaml" in run(script, "init", EXAMPLES)

"""examples/python, and the snippets of docs/python.md."""

import re
import subprocess
import sys

from daemon_process import DEADLINE_SECONDS


def run(script, cwd, env):
    done = subprocess.run(
        [sys.executable, script], cwd=cwd, env=env, capture_output=True, text=True, timeout=DEADLINE_SECONDS
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_maze_is_learnt(source_dir, tmp_path, package_env):
    (script,) = (source_dir / "examples/python").glob("*.py")
    assert run(script, tmp_path, package_env).endswith("escaped 20 of 20 mazes\n")


def test_the_manuals_snippets_run_one_after_another(source_dir, tmp_path, package_env, daemon):
    snippets = re.findall(r"```python\n(.*?)```", (source_dir / "docs/python.md").read_text(), re.DOTALL)
    (tmp_path / "manual.py").write_text("\n".join(snippets))
    scores = run("manual.py", tmp_path, package_env | {"FASTRL_ADDRESS": daemon.address}).split()
    assert len(scores) == 2 and all(float(score) > 100 for score in scores)
    for made in ("pole.gif", "pole.onnx", "runs/best/policy.safetensors"):
        assert (tmp_path / made).stat().st_size > 1000

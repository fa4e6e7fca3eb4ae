"""Where the tests find what was built. FASTRL_BUILD_DIR picks another build, such as a sanitized one."""

import os
import signal
import sys
from pathlib import Path

import pytest

SOURCE_DIR = Path(__file__).resolve().parent.parent
BUILD_DIR = Path(os.environ.get("FASTRL_BUILD_DIR", SOURCE_DIR / "build")).resolve()
PACKAGE_PATH = BUILD_DIR / "lib/fastrl/python"

sys.path.insert(0, str(PACKAGE_PATH))  # so that any test can `import fastrl`

# In a shell's background job SIGINT starts out ignored, and the programs that tests interrupt
# would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def source_dir():
    return SOURCE_DIR


@pytest.fixture(scope="session")
def build_dir():
    if not (BUILD_DIR / "CMakeCache.txt").exists():
        pytest.fail(f"{BUILD_DIR} holds no build; run ./dev build")
    return BUILD_DIR


@pytest.fixture(scope="session")
def bin_dir(build_dir):
    """The folder of fastrld, fastrl-actor and fastrl-client."""
    return build_dir / "bin"


@pytest.fixture(scope="session")
def package_env(build_dir):
    """The environment for a Python process that imports the built package."""
    return os.environ | {"PYTHONPATH": str(PACKAGE_PATH), "FASTRL_PYTHON": sys.executable}

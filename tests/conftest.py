"""Where the tests find what was built. FASTRL_BUILD_DIR picks another build, such as a sanitized one."""

import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def source_dir():
    return Path(__file__).resolve().parent.parent


@pytest.fixture(scope="session")
def build_dir(source_dir):
    path = Path(os.environ.get("FASTRL_BUILD_DIR", source_dir / "build")).resolve()
    if not (path / "CMakeCache.txt").exists():
        pytest.fail(f"{path} holds no build; run ./dev build")
    return path


@pytest.fixture(scope="session")
def bin_dir(build_dir):
    """The folder of fastrld, fastrl-actor and fastrl-client."""
    return build_dir / "bin"

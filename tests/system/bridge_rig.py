"""Fixtures that drive envs in the test's own process."""

import pytest
import python_envs
from bench.env_driver import Driver, DriverError

FACTORY = "python:python_envs:factory"


@pytest.fixture
def drive(build_dir, monkeypatch):
    """Opens an env by its id, by a factory or as the one instance, and closes it after the test."""
    drivers = []

    def open_env(env, kwargs=None, **options):
        if not isinstance(env, str):
            monkeypatch.setattr(python_envs, "factory", env if callable(env) else lambda: env)
        drivers.append(Driver(build_dir, env if isinstance(env, str) else FACTORY, kwargs, **options))
        return drivers[-1]

    yield open_env
    for driver in drivers:
        driver.close()


def _message(call, is_bad_input):
    with pytest.raises(DriverError) as caught:
        call()
    assert caught.value.is_bad_input == is_bad_input, caught.value
    return str(caught.value)


def refusal(call):
    return _message(call, True)


def failure(call):
    return _message(call, False)

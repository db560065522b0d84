import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import soundfile
from hypothesis import settings

import unet_fx

settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("quick")

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    if not pyfuncitem.get_closest_marker("own_process") or "IN_OWN_PROCESS" in os.environ:
        return None
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", pyfuncitem.nodeid],
        cwd=pyfuncitem.config.rootpath,
        env=os.environ | {"IN_OWN_PROCESS": "1"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return True


@pytest.fixture(autouse=True)
def _no_real_home(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path_factory.mktemp("configuration")))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "cache"))
    monkeypatch.delenv("UNET_FX_PLUGIN_PATH", raising=False)


def _example(name):
    audio = soundfile.read(EXAMPLES / name, dtype="float32")[0]
    audio.flags.writeable = False
    return audio


@pytest.fixture(scope="session")
def noisy():
    """Eleven seconds of speech in noise, at 16 kHz."""
    return _example("noisy.flac")


@pytest.fixture(scope="session")
def clean():
    return _example("clean.flac")


@pytest.fixture
def install(tmp_path):
    """A copy of the package with no compiled engine, in which nothing can be cached, even by root."""
    package = tmp_path / "site" / "unet_fx"
    ignore = shutil.ignore_patterns("__pycache__", "prebuilt")
    shutil.copytree(Path(unet_fx.__file__).parent, package, ignore=ignore)
    (package / "engine" / "__pycache__").touch()
    for name in "presets", "examples":
        shutil.copytree(EXAMPLES.with_name(name), package / name)
    return package

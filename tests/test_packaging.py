"""What goes into the packages. `packaging/checks` installs and runs them."""

import ast
import os
import runpy
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
from hatchling.builders.sdist import SdistBuilder
from hatchling.builders.wheel import WheelBuilder

ROOT = Path(__file__).parents[1]
DESKTOP = ROOT / "packaging" / "desktop"
PLATFORMS = runpy.run_path(str(ROOT / "packaging" / "platforms.py"))


def contents(builder, root):
    return {Path(file.distribution_path).as_posix() for file in builder(str(root)).recurse_included_files()}


@pytest.fixture(params=["link", "text file"])
def used_checkout(request, tmp_path):
    """With what running it leaves behind, and `unet_fx/gui` as git makes it on each system."""
    for name in "pyproject.toml", "README.md", "LICENSE", ".gitignore":
        shutil.copy(ROOT / name, tmp_path)
    for name in "unet_fx", "gui", "presets", "examples", "checkpoints":
        ignore = shutil.ignore_patterns("gui", "__pycache__")
        shutil.copytree(
            ROOT / name, tmp_path / name, ignore=ignore, copy_function=lambda _, to: Path(to).touch()
        )
    if request.param == "link":
        (tmp_path / "unet_fx" / "gui").symlink_to("../gui")
    else:
        (tmp_path / "unet_fx" / "gui").write_text("../gui")
    for name in (
        "examples/stray.denoised.flac",
        "gui/__pycache__/stray",
        "unet_fx/plugin/a.vst3/stray",
        "unet_fx/engine/prebuilt/stray",
        "stray",
    ):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    return tmp_path


def test_the_wheel_is_one_package_with_its_data(used_checkout):
    names = contents(WheelBuilder, used_checkout)
    assert {name.split("/")[0] for name in names} == {"unet_fx"}
    wanted = "gui/window.py", "presets/podcast.json", "examples/noisy.flac", "checkpoints/munet-8ms.npz"
    assert names >= {f"unet_fx/{name}" for name in (*wanted, "models/weights/munet-32ms.npz", "py.typed")}
    assert not [name for name in names if "stray" in name or name == "unet_fx/gui"]


def test_the_sdist_has_the_application_once_and_the_shim_as_source(used_checkout):
    names = contents(SdistBuilder, used_checkout)
    assert names >= {"gui/window.py", "unet_fx/plugin/shim.c", "unet_fx/plugin/vst3.h"}
    assert not [name for name in names if "stray" in name or name.startswith("unet_fx/gui")]


def build_platform(monkeypatch, system, machine, version="3.13"):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", system)
        patch.setattr(sys, "version", version)
        patch.setattr("platform.machine", lambda: machine)
        return PLATFORMS["native_tag"]()


def test_windows_on_arm_builds_for_its_emulated_python(monkeypatch):
    assert build_platform(monkeypatch, "win32", "ARM64", "3.13 [MSC v.1944 64 bit (AMD64)]") == "win_amd64"


def test_a_platform_without_our_dependencies_is_told_so(monkeypatch):
    with pytest.raises(SystemExit, match="cannot run on darwin x86_64"):
        build_platform(monkeypatch, "darwin", "x86_64")


def test_every_process_is_started_in_the_way_that_the_bundle_answers():
    for source in [*(ROOT / "unet_fx").rglob("*.py"), *(ROOT / "gui").rglob("*.py")]:
        text = source.read_text(encoding="utf-8")
        if "sys.executable" in text:
            code = ast.unparse(ast.parse(text)).replace("[", "")
            assert code.count("sys.executable") == code.count("sys.executable, '-P', '-m', "), source


@pytest.mark.skipif(not shutil.which("gio"), reason="needs GLib's gio, to launch as a desktop does")
@pytest.mark.parametrize("name", ["plain", 'Zoë\'s "100%f" $HOME `a=b` \\n &'])
def test_the_menu_entry_starts_the_bundle_wherever_it_lies(name, tmp_path):
    folder, data, said = tmp_path / name, tmp_path / "data", tmp_path / "said"
    shutil.copytree(DESKTOP, folder)
    (folder / "unet-fx.png").touch()
    (folder / "unet-fx").write_text(f"#!/bin/sh\nprintf '%s|' \"$@\" >{said}.part && mv {said}.part {said}\n")
    (folder / "unet-fx").chmod(0o755)
    environment = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "XDG_DATA_HOME": str(data)}
    subprocess.run([folder / "add-to-menu"], env=environment, check=True)
    launch = ["gio", "launch", data / "applications" / "unet-fx.desktop", tmp_path / "a talk.wav"]
    subprocess.run(launch, env=environment, check=True)
    deadline_s = time.monotonic() + 30
    while not said.exists() and time.monotonic() < deadline_s:
        time.sleep(0.01)
    assert said.read_text() == f"gui|{tmp_path / 'a talk.wav'}|"
    subprocess.run([folder / "add-to-menu", "--remove"], env=environment, check=True)
    assert not [path for path in data.rglob("*") if path.is_file()]

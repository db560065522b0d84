"""Builds the engine's bitcode, and the plugin shim with Zig from PyPI. Both work for any platform."""

import os
import plistlib
import runpy
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

ROOT = Path(__file__).resolve().parents[1]
PLUGIN = ROOT / "unet_fx" / "plugin"
PREBUILT = ROOT / "unet_fx" / "engine" / "prebuilt"
FLAGS = ["-std=c11", "-O2", "-s", "-shared", "-fPIC", "-fvisibility=hidden", "-Wall", "-Werror"]

# Neither can be imported while the package is being built.
platforms = runpy.run_path(str(ROOT / "packaging" / "platforms.py"))
places = runpy.run_path(str(PLUGIN / "bundle.py"))


def build_shim(bundle: Path, tag: str) -> None:
    target = platforms["PLATFORMS"][tag]
    library = places["library_in"](bundle, target.system, target.machine)
    library.parent.mkdir(parents=True, exist_ok=True)
    compiler = [sys.executable, "-m", "ziglang", "cc", "-target", target.zig_target, *FLAGS]
    with tempfile.TemporaryDirectory() as scratch:  # The Windows linker leaves other files too.
        built = Path(scratch, library.name)
        subprocess.run([*compiler, PLUGIN / "shim.c", "-o", built], check=True)
        library.unlink(missing_ok=True)  # Writing over it would crash a program that has it loaded.
        shutil.copy(built, library)
    if target.system == "darwin":
        name = places["NAME"]
        info = {"CFBundleExecutable": name, "CFBundleIdentifier": name, "CFBundlePackageType": "BNDL"}
        (bundle / "Contents" / "Info.plist").write_bytes(plistlib.dumps(info))


def build_engine(folder: Path) -> None:
    subprocess.run([sys.executable, "-B", "-m", "unet_fx.engine.portable", folder], cwd=ROOT, check=True)


class CompilingHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        tag = os.environ.get(platforms["CHOOSING_VARIABLE"]) or platforms["native_tag"]()
        build_data["tag"] = f"py3-none-{tag}"  # The shim uses no Python ABI.
        build_data["pure_python"] = False
        self._scratch = tempfile.TemporaryDirectory()
        if version == "editable":
            build_shim(places["BUNDLE"], tag)
            shutil.rmtree(PREBUILT, ignore_errors=True)
            build_engine(PREBUILT)
        else:  # Outside the checkout, whose own shim may be for another platform.
            shim, engine = Path(self._scratch.name, "shim"), Path(self._scratch.name, "engine")
            build_shim(shim, tag)
            build_engine(engine)
            for built, place in (shim, places["BUNDLE"]), (engine, PREBUILT):
                build_data["force_include"][str(built)] = place.relative_to(ROOT).as_posix()

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._scratch.cleanup()

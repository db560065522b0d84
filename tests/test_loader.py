"""Compiling, caching and calling the engine."""

import ctypes
import os
import subprocess
import sys

import llvmlite.binding as llvm
import numpy as np
import pytest
from signals import RATE, noise

import unet_fx
from unet_fx.engine import cache, loader, portable
from unet_fx.engine.layout import aligned_zeros
from unet_fx.engine.machine import machine_code
from unet_fx.models.lookup import packed_model

PROGRAM = """
import sys, numpy, unet_fx
assert unet_fx.denoise(numpy.ones(999), 16_000).any()
print(unet_fx.__file__, *{"numba", "scipy", "pedalboard", "PyQt6", "onnxruntime", "torch"} & set(sys.modules))
"""


def use(install, tmp_path, **variables):
    """What a program that denoises says on standard error."""
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path / "cache"), "NUMBA_CACHE_DIR": ""} | variables
    command = [sys.executable, "-c", PROGRAM]
    done = subprocess.run(command, cwd=install.parent, env=environment, capture_output=True, text=True)
    assert done.stdout == f"{install / '__init__.py'}\n", done.stderr
    return done.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="the cache folder is moved by XDG_CACHE_HOME")
def test_an_edited_engine_compiles_once_says_so_and_then_needs_no_numba(install, tmp_path):
    portable.save_in(install / "engine" / "prebuilt", portable.portable_code())
    with (install / "engine" / "level.py").open("a") as source:
        source.write(f"open({str(tmp_path / 'compiled')!r}, 'w').close()\n")
    # Neither switch may reach the cached code.
    said = use(install, tmp_path, NUMBA_BOUNDSCHECK="1", NUMBA_DISABLE_JIT="1")
    assert (said.split()[0], said.count("\n")) == ("Compiling", 1)
    assert (tmp_path / "compiled").exists()  # From this copy, and not the installed one.
    assert use(install, tmp_path) == ""
    assert use(install, tmp_path, NUMBA_CPU_NAME="generic") == ""


def test_a_built_package_never_needs_numba_even_with_nowhere_to_cache(install, tmp_path):
    portable.save_in(install / "engine" / "prebuilt", portable.portable_code())
    said = use(install, tmp_path, NUMBA_CACHE_DIR=__file__)
    assert (said.count("\n"), "NUMBA_CACHE_DIR" in said) == (1, True)


@pytest.mark.parametrize(("built_with", "is_used"), [(-1, True), (0, True), (1, False)])
def test_bitcode_is_used_unless_a_later_llvm_wrote_it(built_with, is_used, tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(cache, "PREBUILT_FOLDER", tmp_path / "prebuilt")
    monkeypatch.setattr(portable, "_compile_in_child", lambda: b"new")
    cache.write_in(cache.PREBUILT_FOLDER, portable._entry_name(portable.LLVM_VERSION + built_with), b"built")
    assert portable.portable_code() == (b"built" if is_used else b"new")


@pytest.mark.parametrize(
    ("triple", "first_bytes"),
    [
        ("aarch64-unknown-linux-gnu", b"\x7fELF"),
        ("arm64-apple-darwin", b"\xcf\xfa\xed\xfe"),
        ("x86_64-pc-windows-msvc-elf", b"\x7fELF"),
    ],
)
def test_the_bitcode_compiles_for_the_other_wheels_platforms(triple, first_bytes):
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    machine = llvm.Target.from_triple(triple).create_target_machine(opt=1, jit=True)
    object_code = machine_code(portable.portable_code(), machine)
    assert object_code.startswith(first_bytes)
    assert b"unet_fx_run" in object_code


def test_the_cache_is_keyed_on_every_source_that_is_compiled_in(install, monkeypatch):
    listing = (
        "import sys, unet_fx.engine.compiler; print(*(m for m in sys.modules if m.startswith('unet_fx.')))"
    )
    modules = set(subprocess.check_output([sys.executable, "-c", listing], text=True).split())
    monkeypatch.setattr(cache, "ENGINE_FOLDER", install / "engine")
    monkeypatch.setattr(cache, "_sources_digest", cache._sources_digest.__wrapped__)
    names = [cache.entry_name("engine", "this"), cache.entry_name("engine", "another processor")]
    for module in modules - {"unet_fx.engine", "unet_fx.errors"}:
        with (install.parent / f"{module.replace('.', '/')}.py").open("a") as source:
            source.write("\n")
        names.append(cache.entry_name("engine", "this"))
    assert len(set(names)) == len(names) > 12


def test_a_cache_file_that_is_cut_short_is_not_run(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    cache.write("engine", b"machine code")
    assert cache.read("engine") == b"machine code"
    (path,) = tmp_path.rglob("engine")
    path.write_bytes(path.read_bytes()[:-1])
    assert cache.read("engine") is None


def test_the_machine_code_can_call_neither_an_allocator_nor_python():
    object_code = loader._object_code()
    assert b"unet_fx_run" in object_code
    for symbol in (b"alloc", b"NRT_", b"PyErr", b"numba_gil"):
        assert symbol not in object_code


@pytest.mark.parametrize(("rate", "latency_ms"), [(8_000, 4), (22_050, 4), (192_000, 32)])
def test_the_c_functions_give_what_denoise_gives_and_stay_in_their_memory(rate, latency_ms):
    engine, packed = loader.load_engine(), packed_model("munet", latency_ms)
    model, address = packed.ctypes.data, ctypes.c_void_p
    size, guard = engine.size(model, rate, 2), 4_096
    memory = aligned_zeros(size + 2 * guard)
    memory[:guard] = memory[-guard:] = 0xFF
    latency = engine.init(model, memory[guard:].ctypes.data, rate, 2)

    audio, controls = noise(2, 20_001), np.array([12, 1, 0.5, 1.0])
    inputs = np.pad(audio, ((0, 0), (0, latency)))
    outputs = np.full((2, inputs.shape[1] + 16), 7, np.float32)
    planes = [(address * 2)(*(row.ctypes.data for row in array)) for array in (inputs, outputs)]
    assert engine.run(model, memory[guard:].ctypes.data, controls.ctypes.data, *planes, inputs.shape[1]) == 0

    settings = {"nal_db": 12, "nal_mode": "speech", "power_law": 0.5, "link_channels": True}
    np.testing.assert_array_equal(
        outputs[:, latency:-16], unet_fx.denoise(audio, rate, latency_ms=latency_ms, **settings)
    )
    assert (outputs[:, -16:] == 7).all()
    assert (memory[:guard] & memory[-guard:] == 0xFF).all()


@pytest.mark.parametrize(("rate", "channels"), [(7_999, 1), (192_001, 1), (np.nan, 1), (RATE, 0), (RATE, 65)])
def test_the_c_functions_refuse_what_they_cannot_run(rate, channels):
    assert loader.load_engine().size(packed_model("munet", 32).ctypes.data, rate, channels) == 0


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_child_forked_during_the_load_can_load_too():
    program = """
import os, signal, threading
from unet_fx.engine import loader
loader._loading.acquire()
threading.Timer(0.2, loader._loading.release).start()
if not os.fork():
    signal.alarm(120)
    loader.load_engine()
    os._exit(0)
assert os.wait()[1] == 0
"""
    subprocess.run([sys.executable, "-c", program], check=True)

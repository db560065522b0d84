"""The processor that the engine is compiled for."""

import os
from contextlib import suppress

import llvmlite.binding as llvm

SYMBOL_PREFIX = "unet_fx_"


def processor() -> tuple[str, str, str]:
    """Its triple, name and features. Numba's environment variables override the last two."""
    chosen_name, chosen_features = map(os.environ.get, ("NUMBA_CPU_NAME", "NUMBA_CPU_FEATURES"))
    name, features = chosen_name or llvm.get_host_cpu_name(), ""
    if name != "generic":
        with suppress(RuntimeError):  # LLVM cannot list them on every system.
            features = llvm.get_host_cpu_features().flatten()
    return llvm.get_process_triple(), name, features if chosen_features is None else chosen_features


def target_machine() -> llvm.TargetMachine:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    triple, name, features = processor()
    target = llvm.Target.from_triple(triple)
    # These follow Numba's own choices for code that runs where it was loaded.
    relocation = {"x86": "static", "ppc": "pic"}.get(target.name[:3], "default")
    return target.create_target_machine(name, features, opt=3, reloc=relocation, jit=True)


def machine_code(bitcode: bytes, machine: llvm.TargetMachine) -> bytes:
    """An object file. The bitcode may have been made on any 64-bit platform."""
    module = llvm.parse_bitcode(bitcode)
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    object_code: bytes = machine.emit_object(module)
    return object_code

"""Compiles the entry points with Numba into one module of LLVM bitcode, which needs only libc to run.

`portable` runs this, and has Numba leave the optimising to us, for a generic processor.
"""

import llvmlite.binding as llvm
from numba import cfunc, from_dtype, types

from unet_fx.engine import exchange, processor
from unet_fx.engine.layout import BATCH, MODEL, STREAM
from unet_fx.engine.machine import SYMBOL_PREFIX, target_machine
from unet_fx.engine.vectors import JIT_OPTIONS

_model, _batch, _stream = map(from_dtype, (MODEL, BATCH, STREAM))
_planes = types.CPointer(types.CPointer(types.float32))
_run_arguments = _stream, types.CPointer(types.float64), _planes, _planes, types.int32
ENTRY_POINTS = {
    "size": (processor.size, types.int64(_model, types.float64, types.int32)),
    "init": (processor.init, types.int32(_model, _stream, types.float64, types.int32)),
    "run": (processor.run, types.int64(_model, *_run_arguments)),
    "analyse_batch": (exchange.analyse_batch, types.int64(_batch, _stream, _planes, types.int32)),
    "run_batch": (exchange.run_batch, types.int64(_batch, *_run_arguments)),
}


def compile_engine() -> bytes:
    machine, module = target_machine(), llvm.parse_assembly("")
    for name, (body, signature) in ENTRY_POINTS.items():
        function = cfunc(signature, **JIT_OPTIONS)(body)
        part = llvm.parse_assembly(function.inspect_llvm())
        for symbol in (*part.functions, *part.global_variables):
            if symbol.name == function.native_name:
                symbol.name = SYMBOL_PREFIX + name
            elif not symbol.is_declaration:
                symbol.linkage = "linkonce_odr" if symbol.is_function else "internal"
        module.link_in(part)  # It keeps one copy of a function that several entry points call.
    for function in module.functions:
        if not (function.is_declaration or function.name.startswith(SYMBOL_PREFIX)):
            function.linkage = "internal"
    # With nothing else exported, LLVM sees that no kernel raises, and drops the calls into CPython.
    for level in (3, 2):  # It drops them only in the second round.
        passes = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=level))
        passes.getModulePassManager().run(module, passes)
    for function in module.functions:
        if function.is_declaration and function.name.startswith(("numba_", "NRT_", "Py")):
            raise RuntimeError(f"a kernel needs {function.name}, which is not there without Numba")
    bitcode: bytes = module.as_bitcode()
    return bitcode

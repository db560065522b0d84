"""What can be told of an ONNX file without running it."""

import re
from collections.abc import Iterator
from functools import cache
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from typing import Any

from unet_fx.errors import ModelError, brief

DOMAINS = ("", "ai.onnx", "com.microsoft")
STRING, EXTERNAL = 8, 1  # A tensor's type of element, and its place.
LIST_MAKERS = ("Loop", "SequenceMap", "SplitToSequence")  # Each can keep any number of tensors.
MAX_PARTS = (
    500_000  # Operators, attributes, tensors and axes. The networks that we train have a few thousand.
)
# ONNX Runtime trusts these to be as the standard has them. It crashes on negative padding, and hangs on
# an equation with other characters.
LEAST_VALUES = {"pads": 0, "output_padding": 0, "strides": 1, "dilations": 1, "kernel_shape": 1}
TERM = rb"[A-Za-z]*+(?:\.\.\.[A-Za-z]*+)?"
EQUATION = re.compile(rb"%b(?:,%b)*+(?:->%b)?" % (TERM, TERM, TERM))


def parse_onnx(contents: bytes) -> Any:
    return messages().ModelProto.FromString(contents)


def checked_node_count(model: Any) -> int:
    """Refuses what could read other files, or take memory that no limit counts, or is known to crash."""
    if model.functions:
        raise ModelError("it defines functions of its own; inline them with onnx.inliner")
    nodes = 0
    for message in _walk(model):
        match message.DESCRIPTOR.name:
            case "TensorProto" if message.data_location == EXTERNAL:
                raise ModelError("it keeps weights in other files; save it as one, with no external data")
            case "SparseTensorProto":
                raise ModelError("it has sparse tensors; save them dense")
            case "NodeProto" if message.domain not in DOMAINS:
                raise ModelError(f"it uses an operator of {brief(message.domain)}, which is not supported")
            case "NodeProto" if message.op_type in LIST_MAKERS:
                raise ModelError(f"it uses {message.op_type}, whose memory cannot be limited")
            case "NodeProto":
                _check_attributes(message)
                nodes += 1
            case _ if _makes_text(message):
                raise ModelError("it computes with text, which a denoiser may not")
    return nodes


def _check_attributes(node: Any) -> None:
    for attribute in node.attribute:
        name, operator = attribute.name, node.op_type
        if name == "equation" and not EQUATION.fullmatch(attribute.s.replace(b" ", b"")):
            equation = brief(attribute.s.decode(errors="replace"))
            raise ModelError(f"it is damaged: its {brief(operator)} has the equation {equation}")
        may_crop = operator == "Pad"
        if (
            name in LEAST_VALUES
            and not may_crop
            and (least := min(attribute.ints, default=1)) < LEAST_VALUES[name]
        ):
            raise ModelError(f"it is damaged: its {brief(operator)} has {least} among its {name}")


def _makes_text(message: Any) -> bool:
    match message.DESCRIPTOR.name:
        case "TensorProto":
            return bool(message.data_type == STRING)
        case "AttributeProto":
            return message.name.startswith("value_string") or (message.name, message.i) == ("to", STRING)
        case "Tensor":  # The type of an input or output.
            return bool(message.elem_type == STRING)
    return False


def _walk(model: Any) -> Iterator[Any]:
    pending, parts = [model], 0
    while pending:
        yield (message := pending.pop())
        if message.DESCRIPTOR.name == "TensorProto":  # Listing its fields would copy its weights.
            continue
        for field, value in message.ListFields():
            if field.message_type:
                children = [value] if hasattr(value, "ListFields") else value
                if (parts := parts + len(children)) > MAX_PARTS:
                    raise ModelError(f"its graph has more than {MAX_PARTS:,} parts")
                pending.extend(children)


@cache
def messages() -> Any:
    """The `onnx` package's own classes. Importing the whole of it would add most of a second to a command."""
    package: Any = find_spec("onnx")
    spec: Any = PathFinder.find_spec("onnx_ml_pb2", package.submodule_search_locations)
    spec.loader.exec_module(module := module_from_spec(spec))
    return module

"""What a port keeps for good: its constants and its state. The exported header declares these very arrays."""

from collections.abc import Iterable
from dataclasses import replace

from unet_fx.budget.arena import aligned
from unet_fx.budget.frame import Tensor, gru_state
from unet_fx.budget.workload import NumberFormat, Workload
from unet_fx.engine.layout import SIGMOID_SEGMENT_BITS
from unet_fx.network import BINS, Layer


def layer_constants(layer: Layer, numbers: NumberFormat) -> list[Tensor]:
    """The weights, then what each output channel has."""
    by_channel = {"bias": numbers.bias} | (
        {} if numbers.is_float else {"multiplier": "int32", "shift": "uint8"}
    )
    return [
        Tensor(f"{layer.name}.weights", numbers.weights, layer.weight_shape),
        *(Tensor(f"{layer.name}.{name}", dtype, (layer.outputs,)) for name, dtype in by_channel.items()),
    ]


def tables(workload: Workload) -> list[Tensor]:
    found = [
        Tensor("twiddles", "float32", (workload.window // 2, 2)),
        Tensor("analysis_window", "float32", (workload.window,)),
    ]
    if 2 * workload.hop < workload.window:  # Or else the two windows are the same.
        found.append(Tensor("synthesis_window", "float32", (2 * workload.hop,)))
    if not workload.numbers.is_float:
        found.append(Tensor("sigmoid", "int16", ((1 << SIGMOID_SEGMENT_BITS) + 1,)))
    return found


def slot_state(workload: Workload) -> list[Tensor]:
    levels = [
        Tensor(f"{level}.{name}", "float32", shape)
        for level in ("level", "earlier")
        for name, shape in (("bins", (BINS,)), ("mean", ()), ("weight", ()))
    ]
    return [*_gru_slot(workload), *levels, Tensor("silent_turns", "int32", ())]


def _gru_slot(workload: Workload) -> list[Tensor]:
    """With the copy that a long pause goes back to."""
    state = gru_state(workload.network, workload.numbers)
    return [state, replace(state, name="held_state"), Tensor("held_turns", "int32", ())]


def channel_state(workload: Workload) -> list[Tensor]:
    """All but its slots. The hop that arrives and the hop that leaves are in the caller's buffers."""
    return [
        Tensor("history", "float32", (workload.window - workload.hop,)),
        Tensor("overlap", "float32", (workload.hop,)),
        Tensor("next_slot", "int32", ()),
        *(
            Tensor(name, "float32", ())
            for name in ("dry_share", "speech_power", "noise_power", "pause_seconds")
        ),
    ]


def constant_bytes(arrays: Iterable[Tensor]) -> int:
    return sum(aligned(array.size_bytes) for array in arrays)


def constant_parts(workload: Workload) -> dict[str, int]:
    """Bytes, by the names that reports show."""
    layers = [layer_constants(layer, workload.numbers) for layer in workload.network.layers]
    return {
        "Weights": constant_bytes(arrays[0] for arrays in layers),
        "Biases and scales": sum(constant_bytes(arrays[1:]) for arrays in layers),
        "Tables and windows": constant_bytes(tables(workload)),
    }


def state_parts(workload: Workload) -> dict[str, int]:
    slot, gru, buffers = (
        sum(each.size_bytes for each in arrays(workload)) for arrays in (slot_state, _gru_slot, channel_state)
    )
    slots = workload.state_slots
    parts = {
        "GRU slots": slots * gru,
        "Level slots": slots * (slot - gru),
        "Input and overlap buffers": buffers,
    }
    return {name: workload.channels * size for name, size in parts.items()}

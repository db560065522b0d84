"""An ONNX graph that has been held to the contract, as a function of a spectrum and a state."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from unet_fx.errors import ModelError, brief
from unet_fx.models.onnx.metadata import parse_metadata
from unet_fx.models.runtime import NOT_FINITE, check_state_size, open_session, runtime_errors
from unet_fx.network import BINS
from unet_fx.settings import LATENCIES_MS

MAX_FRAMES = 64
FLOAT32 = "tensor(float)"
SPECTRUM_SHAPE, FRAME_AXIS = (1, BINS, 1, 2), 2
TRIAL_FRAMES = 4
TRIAL_TOLERANCE = 0.1  # Wide enough for a graph that chooses its integers' scale anew in each call.

Spectrum = NDArray[np.complex64]  # (bins, frames)
State = list[NDArray[np.float32]]


class OnnxNetwork:
    def __init__(self, contents: bytes) -> None:
        self._session = open_session(contents)
        with runtime_errors("it is damaged"):
            inputs, outputs = self._session.get_inputs(), self._session.get_outputs()
            _check_signature(inputs, outputs)
            self._inputs, self._outputs = ([entry.name for entry in side] for side in (inputs, outputs))
            self.metadata = parse_metadata(self._session.get_modelmeta().custom_metadata_map)
            self.state_copies = max(LATENCIES_MS) // self.metadata.info.latencies_ms[0]
            check_state_size((entry.shape for entry in inputs[1:]), self.state_copies)
            self.run_bound = self._session.run_with_iobinding
            self.initial_state: State = [np.zeros(entry.shape, np.float32) for entry in inputs[1:]]
            self.gives_gains = self._outputs[0] == "gain"
            self.most_frames = 1 if inputs[0].shape[FRAME_AXIS] == 1 else MAX_FRAMES
            self._try_out()

    def __call__(self, spectrum: Spectrum, state: State) -> tuple[Spectrum, State]:
        """The gains or the enhanced spectrum, and the next state. The old state is left as it was."""
        pairs = np.ascontiguousarray(spectrum).view(np.float32).reshape(1, BINS, -1, 2)
        feed = dict(zip(self._inputs, (pairs, *state), strict=True))
        result, *state = self._session.run(self._outputs, feed)
        if result.shape != pairs.shape:
            raise ModelError(f"the model gave a first output of shape {result.shape} for {pairs.shape}")
        return result.view(np.complex64)[0, :, :, 0], state

    def bound(self, inputs: State, outputs: State) -> Any:
        """What `run_bound` takes. The arrays must outlive it."""
        binding = self._session.io_binding()
        for bind, names, arrays in (
            (binding.bind_input, self._inputs, inputs),
            (binding.bind_output, self._outputs, outputs),
        ):
            for name, array in zip(names, arrays, strict=True):
                bind(name, "cpu", 0, np.float32, array.shape, array.ctypes.data)
        return binding

    def _try_out(self) -> None:
        """What the graph declares may not be what it does."""
        spectrum, state, results = noise(TRIAL_FRAMES), self.initial_state, []
        with runtime_errors("it fails to run"):
            for frame in np.hsplit(spectrum, TRIAL_FRAMES):
                result, state = self(frame, state)
                results.append(result)
                for name, new, old in zip(self._outputs[1:], state, self.initial_state, strict=True):
                    if new.shape != old.shape:
                        raise ModelError(
                            f"its output {brief(name)} has shape {new.shape}, and its state has {old.shape}"
                        )
            one_by_one = np.hstack(results, dtype=np.complex128)
            at_once = one_by_one if self.most_frames == 1 else self(spectrum, self.initial_state)[0]
        if not (np.isfinite(one_by_one).all() and np.isfinite(at_once).all()):
            raise ModelError(NOT_FINITE)
        if abs(at_once - one_by_one).sum() > TRIAL_TOLERANCE * abs(one_by_one).sum():
            raise ModelError(
                "its result depends on how many frames a call has; export it causal, with all of its state"
            )


def noise(frames: int) -> Spectrum:
    return np.random.default_rng(0).standard_normal((BINS, 2 * frames), np.float32).view(np.complex64)


def _check_signature(inputs: list[Any], outputs: list[Any]) -> None:
    if not (inputs and _takes_a_spectrum(inputs[0].shape)):
        found = f"not {brief(tuple(inputs[0].shape))}" if inputs else "and it has none"
        raise ModelError(f"its first input must be a spectrum of shape (1, {BINS}, frames, 2), {found}")
    if len(outputs) != len(inputs):
        raise ModelError(
            f"it has {len(inputs)} inputs and {len(outputs)} outputs; each state must go in and come out"
        )
    for entry in (*inputs, *outputs):
        if entry.type != FLOAT32:
            raise ModelError(f"{brief(entry.name)} must be float32, not {brief(entry.type)}")
    for entry in inputs[1:]:
        if not all(isinstance(size, int) for size in entry.shape):
            raise ModelError(
                f"its state {brief(entry.name)} must have a fixed shape, not {brief(tuple(entry.shape))}"
            )
    if len({entry.name for entry in (*inputs, *outputs)}) < 2 * len(inputs):
        raise ModelError("each of its inputs and outputs must have a name of its own")


def _takes_a_spectrum(shape: list[object]) -> bool:
    """An axis whose size is a name, or absent, takes any size."""
    return len(shape) == len(SPECTRUM_SHAPE) and all(
        size == wanted or not isinstance(size, int)
        for size, wanted in zip(shape, SPECTRUM_SHAPE, strict=True)
    )

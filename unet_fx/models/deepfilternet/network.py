"""The network in ONNX Runtime: any number of one channel's frames in, their gains and filters out."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from unet_fx.errors import ModelError
from unet_fx.models.deepfilternet.archive import CONFIG, Config
from unet_fx.models.deepfilternet.rewriting import (
    INPUTS,
    OUTPUTS,
    carry_state,
    count_parameters,
    joined,
    with_probes,
)
from unet_fx.models.runtime import NOT_FINITE, check_state_size, open_session, runtime_errors

Floats = NDArray[np.float32]
State = dict[str, Floats]

MAX_RESULT = 1e15  # Within this, no output overflows.
TRIAL_FRAMES, TRIAL_CUTS = 12, (1, 5)
TRIAL_TOLERANCE = 1e-3  # The outputs are near 1 in size, and rounding moves them by about 1e-6.


class Network:
    def __init__(self, config: Config, graphs: Mapping[str, bytes]) -> None:
        self.config = config
        with runtime_errors(f"its graphs do not fit each other or its {CONFIG}"):
            model = joined(graphs)
            self.parameters = count_parameters(model.graph)
            trial = self.noise(TRIAL_FRAMES)
            whole = _all_outputs(with_probes(model).SerializeToString(), trial)
            self._check_outputs(whole)
            self._state_shapes = carry_state(model, {name: value.shape for name, value in whole.items()})
            check_state_size(self._state_shapes.values())
            self._session = open_session(model.SerializeToString())
            self._check_streaming(trial, whole)

    def new_state(self) -> State:
        return {name: np.zeros(shape, np.float32) for name, shape in self._state_shapes.items()}

    def run(self, state: State, levels: Floats, spectra: Floats) -> tuple[Floats, NDArray[np.complex64]]:
        """Advances `state`.

        Args:
            levels: (1, frames, bands).
            spectra: (2, frames, filtered bins): the real parts, then the imaginary ones.

        Returns:
            Gains of (frames, bands), and filters of (frames, filtered bins, taps), the oldest tap first.
        """
        inputs = dict(zip(INPUTS, (levels[None], spectra[None]), strict=True))
        with runtime_errors("the model failed"):
            gains, filters, *ends = self._session.run(None, inputs | state)
        if not (abs(gains).max() <= MAX_RESULT and abs(filters).max() <= MAX_RESULT):
            raise ModelError(NOT_FINITE)
        state.update(zip(self._state_shapes, ends, strict=True))
        frames, config = levels.shape[1], self.config
        filters = filters.view(np.complex64).reshape(frames, config.filtered_bins, config.taps)
        return gains.reshape(frames, config.bands), filters

    def noise(self, frames: int) -> list[Floats]:
        """Levels and spectra for `run`."""
        random, config = np.random.default_rng(0), self.config
        shapes = (1, frames, config.bands), (2, frames, config.filtered_bins)
        return [random.normal(0, 0.3, shape).astype(np.float32) for shape in shapes]

    def _check_outputs(self, outputs: Mapping[str, Floats]) -> None:
        config, frames = self.config, TRIAL_FRAMES
        gains, filters = (outputs[name] for name in OUTPUTS)
        by_bin = (1, frames, config.filtered_bins)
        if gains.shape != (1, 1, frames, config.bands):
            raise ModelError(f"its gains have shape {gains.shape}, which does not fit its {CONFIG}")
        if filters.shape not in ((*by_bin, 2 * config.taps), (*by_bin, config.taps, 2)):
            raise ModelError(f"its filters have shape {filters.shape}, which does not fit its {CONFIG}")
        if not (np.isfinite(gains).all() and np.isfinite(filters).all()):
            raise ModelError("its weights are damaged: it gives NaN or infinity")

    def _check_streaming(self, trial: list[Floats], whole: Mapping[str, Floats]) -> None:
        """A graph that remembers in some way that the rewriting misses must not run wrongly in silence."""
        state = self.new_state()
        pieces = zip(*(np.split(features, TRIAL_CUTS, axis=1) for features in trial), strict=True)
        outputs = zip(*(self.run(state, levels, spectra) for levels, spectra in pieces), strict=True)
        for name, parts in zip(OUTPUTS, outputs, strict=True):
            streamed = np.concatenate(parts).view(np.float32)
            if not np.allclose(streamed.ravel(), whole[name].ravel(), rtol=0, atol=TRIAL_TOLERANCE):
                raise ModelError("it cannot stream: it has more memory than GRUs and causal convolutions")


def _all_outputs(model: bytes, features: list[Floats]) -> dict[str, Floats]:
    session = open_session(model)
    values = session.run(None, {name: each[None] for name, each in zip(INPUTS, features, strict=True)})
    return {output.name: value for output, value in zip(session.get_outputs(), values, strict=True)}

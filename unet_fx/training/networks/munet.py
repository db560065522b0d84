"""Float μNet, with the layers of `unet_fx.network`. docs/model.md explains each step."""

import math
from typing import ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional

from unet_fx.network import (
    BINS,
    COMPRESSION,
    FEATURE,
    FEATURE_CHANNELS,
    FEATURE_ROWS,
    GRU_BANDS,
    LEVEL_SECONDS,
    LOW_BANDS,
    MASK_BAND_BINS,
    MASK_BANDS,
    MASK_BINS,
    MASK_RANGE,
    Layer,
    Network,
)
from unet_fx.training.networks.base import GainNetwork, State
from unet_fx.training.networks.temporal import Recurrence, Temporal
from unet_fx.training.spectra import BASE_HOP, RATE_HZ

LEVEL_DECAY = math.exp(-BASE_HOP / RATE_HZ / LEVEL_SECONDS)


class MuNet(GainNetwork):
    """The attributes' names are those of the checkpoints, so `gru` also holds the GRU's alternatives."""

    metadata: ClassVar = {"power_law": str(COMPRESSION), "restarts": "true"}
    level_invariant = True

    def __init__(self, widths: Network, temporal: type[Temporal] = Recurrence) -> None:
        super().__init__()
        self.widths = widths
        layers = {layer.name: layer for layer in widths.layers}
        self.enc = nn.ModuleList(_convolution(layers[f"enc.{n}"]) for n in range(4))
        self.squeeze = _convolution(layers["squeeze"])
        self.gru = temporal(layers["gru.input"].inputs, widths.hidden)
        self.project = nn.Linear(widths.slice_span, MASK_BAND_BINS)
        self.refine = nn.ModuleList(_convolution(layers[f"refine.{n}"]) for n in range(2))
        self.head = _convolution(layers["head"])
        # It starts by passing most of the input, with almost no correction.
        nn.init.constant_(self.project.bias, 1.0)
        nn.init.normal_(self.head.weight, std=0.003)
        nn.init.zeros_(self.head.get_parameter("bias"))

    def state_shapes(self) -> list[tuple[int, ...]]:
        return [(BINS + 1,), (GRU_BANDS, *self.gru.state_shape)]

    def carried(self, state: State) -> State:
        return [torch.zeros_like(state[0]), state[1]]  # The level would describe another recording.

    def forward(self, spectrum: Tensor, state: State) -> tuple[Tensor, State]:
        magnitude = spectrum.square().sum(-1).clamp_min(1e-24).sqrt()
        features, sums = _features(magnitude**COMPRESSION, state[0])
        mask, memory = self._mask(features, state[1])
        phase = (spectrum / magnitude[..., None])[:, :, :MASK_BINS]
        real, imaginary = self._correction(mask[..., None] * phase)
        real = real + 1
        size = (real * real + imaginary * imaginary + 1e-8).sqrt()
        scale = (mask * size).clamp(*MASK_RANGE) ** (1 / COMPRESSION) / size
        gain = torch.stack([real * scale, imaginary * scale], -1)
        return torch.cat([gain, gain[:, :, -1:]], 2), [sums, memory]

    def _mask(self, features: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        batch, frames = features.shape[:2]
        low = features[..., : LOW_BANDS * FEATURE_ROWS].reshape(batch, frames, LOW_BANDS, FEATURE_ROWS)
        sampled = functional.pad(features, (0, 1))
        sampled = sampled.reshape(batch, frames, FEATURE_ROWS, FEATURE_CHANNELS - LOW_BANDS)
        x = torch.cat([low.transpose(2, 3), sampled], -1).permute(0, 3, 1, 2)
        with _half_precision(x):
            for layer in (*self.enc, self.squeeze):
                x = functional.relu6(layer(x))
        bands = x.permute(0, 2, 3, 1).reshape(batch, frames, GRU_BANDS, -1).transpose(1, 2).flatten(0, 1)
        hidden, after = self.gru.advance(bands.float(), memory.flatten(0, 1))
        latent = hidden.reshape(batch, GRU_BANDS, frames, -1).transpose(1, 2).flatten(2)
        span = self.widths.slice_span
        slices = torch.stack([latent[..., start : start + span] for start in self.widths.slice_starts], 2)
        return self.project(slices).sigmoid().flatten(2), after.reshape(memory.shape)

    def _correction(self, masked_phase: Tensor) -> tuple[Tensor, ...]:
        batch, frames = masked_phase.shape[:2]
        planes = masked_phase.reshape(batch, frames, MASK_BANDS, MASK_BAND_BINS, 2).permute(0, 1, 3, 4, 2)
        x = planes.flatten(3).permute(0, 3, 1, 2)
        with _half_precision(x):
            for layer in self.refine:
                x = functional.relu6(layer(x))
            x = self.head(x)
        return torch.unbind(x.transpose(1, 2).float().reshape(batch, frames, 2, MASK_BINS), 2)


def _features(compressed: Tensor, sums: Tensor) -> tuple[Tensor, Tensor]:
    """Magnitudes over their running level. `sums` has each bin's decayed sum, then the sum of the weights."""
    time = torch.arange(compressed.shape[1], device=compressed.device).float()
    age = time[:, None] - time
    decays = LEVEL_DECAY ** age.abs() * (age >= 0)
    running = decays @ functional.pad(compressed, (0, 1), value=1.0)
    running = running + LEVEL_DECAY ** (time[:, None] + 1) * sums[:, None]
    mean = running[..., :BINS] / running[..., BINS:]
    level = (mean + mean.mean(-1, keepdim=True)) / 2
    return (compressed / level).clamp_max(FEATURE.high * FEATURE.step), running[:, -1]


def _convolution(layer: Layer) -> nn.Conv2d:
    """Along frequency only. Filters that sum to zero keep the all-positive inputs from killing a unit."""
    conv = nn.Conv2d(layer.inputs, layer.outputs, (1, layer.taps), (1, layer.stride), (0, layer.taps // 2))
    nn.init.kaiming_normal_(conv.weight, nonlinearity="relu")
    conv.weight.data -= conv.weight.data.mean((1, 2, 3), keepdim=True)
    nn.init.constant_(conv.get_parameter("bias"), 0.1)
    return conv


def _half_precision(x: Tensor) -> torch.autocast:
    return torch.autocast(x.device.type, torch.bfloat16, enabled=x.is_cuda, cache_enabled=False)

"""A workload on a target: what it needs, whether it fits, and what would."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any

from unet_fx.budget import cycles, memory
from unet_fx.budget.arena import Arena
from unet_fx.budget.frame import plan_workspace
from unet_fx.budget.target import RT685, Target
from unet_fx.budget.workload import NATIVE_RATE_HZ, NUMBER_FORMATS, Workload
from unet_fx.engine.layout import MIN_RATE_HZ
from unet_fx.network import NETWORKS
from unet_fx.settings import LATENCIES_MS


@dataclass(frozen=True)
class Budget:
    """Bytes are computed. Cycles and MHz are estimated.

    Example:
        >>> Budget(Workload(latency_ms=8), RT685).fits
        True
    """

    workload: Workload
    target: Target = RT685

    @property
    def parameters(self) -> int:
        return self.workload.network.parameters

    @property
    def macs_per_frame(self) -> int:
        return self.workload.network.macs_per_frame

    @property
    def mmacs_per_second(self) -> float:
        return self.macs_per_frame * self.workload.frames_per_second / 1e6

    @cached_property
    def step_cycles(self) -> dict[str, float]:
        return cycles.step_cycles(self.workload, self.target)

    @property
    def cycles_per_frame(self) -> float:
        return sum(self.step_cycles.values())

    @property
    def mhz(self) -> float:
        # Rounded, so that a measurement of exactly the clock fits it.
        return round(self.cycles_per_frame * self.workload.frames_per_second / 1e6, 6)

    @property
    def mhz_range(self) -> tuple[float, float]:
        spread = 1 if self.is_measured else cycles.spread(self.workload, self.target)
        return self.mhz / spread, self.mhz * spread

    @property
    def is_measured(self) -> bool:
        """This very workload was."""
        return bool(self.target.measured and self.target.measured.workload == self.workload)

    @property
    def compute_ms(self) -> float:
        """How long one hop of all the channels takes, on the clock that is available."""
        return self.workload.hop_ms * self.mhz / self.target.available_mhz

    @cached_property
    def weights_bytes(self) -> int:
        """All the constants: weights, biases, scales, tables and windows."""
        return sum(memory.constant_parts(self.workload).values())

    @cached_property
    def state_bytes(self) -> int:
        return sum(memory.state_parts(self.workload).values())

    @cached_property
    def arena(self) -> Arena:
        return plan_workspace(self.workload)

    @property
    def workspace_bytes(self) -> int:
        return self.arena.size_bytes

    @property
    def total_bytes(self) -> int:
        return self.weights_bytes + self.state_bytes + self.workspace_bytes

    @property
    def overflow_bytes(self) -> int:
        """What the core's own memory has no room for."""
        return max(self.total_bytes - self.target.memory_bytes, 0)

    @property
    def fits_clock(self) -> bool:
        return self.mhz <= self.target.available_mhz

    @property
    def fits_memory(self) -> bool:
        return self.overflow_bytes <= self.target.sram_bytes

    @property
    def fits(self) -> bool:
        return self.fits_clock and self.fits_memory

    @property
    def is_tight(self) -> bool:
        """The estimate fits, but the top of its range does not."""
        return self.fits and self.mhz_range[1] > self.target.available_mhz

    def changed(self, **changes: Any) -> "Budget":
        return Budget(replace(self.workload, **changes), self.target)

    @cached_property
    def by_latency(self) -> list["Budget"]:
        return [self.changed(latency_ms=latency_ms) for latency_ms in LATENCIES_MS]

    @cached_property
    def nearest_fit(self) -> dict[str, Any] | None:
        """The fewest and smallest changes that make the workload fit, or None. Channels are dropped last."""
        # Telephone bandwidth gives up more than all the rest.
        compromises = sorted(self._compromises(), key=lambda each: each.get("sample_rate") == MIN_RATE_HZ)
        channels = self.workload.channels

        def first_fit(dropped: int) -> dict[str, Any] | None:
            fewer = {"channels": channels - dropped} if dropped else {}
            return next((each | fewer for each in compromises if self.changed(**each, **fewer).fits), None)

        if (changes := first_fit(0)) is not None:
            return changes
        dropped = bisect_left(range(channels), True, lo=1, key=lambda count: first_fit(count) is not None)
        return first_fit(dropped) if dropped < channels else None

    def _compromises(self) -> Iterator[dict[str, Any]]:
        """Nearest first. Among equals, those that come earlier here give up less."""
        now, formats = self.workload, list(NUMBER_FORMATS)
        cheaper: dict[str, list[Any]] = {
            "number_format": formats[: formats.index(now.number_format)][::-1],
            "latency_ms": [each for each in LATENCIES_MS[::-1] if each > now.latency_ms],
            "model": [name for name in reversed(NETWORKS) if self._may_be_cheaper(name)],
            "link_channels": [False] if now.link_channels and now.channels > 1 else [],
            "sample_rate": [rate for rate in (NATIVE_RATE_HZ, MIN_RATE_HZ) if rate < now.sample_rate],
        }
        every = product(*(range(len(values) + 1) for values in cheaper.values()))
        for moves in sorted(every, key=lambda moves: (sum(map(bool, moves)), sum(moves), moves[::-1])):
            changes = {name: cheaper[name][n - 1] for name, n in zip(cheaper, moves, strict=True) if n}
            # A model file has one latency.
            if "latency_ms" not in changes or changes.get("model", now.model) in NETWORKS:
                yield changes

    def _may_be_cheaper(self, model: str) -> bool:
        """The default model can stand in for any model file, since it comes at every latency."""
        is_no_larger = self.changed(model=model).parameters <= self.parameters
        return model != self.workload.model and (is_no_larger or model == Workload.model)

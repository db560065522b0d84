"""What any model that is taken must go on to do."""

import numpy as np

import unet_fx
from benchmarks.endurance.fuzz.scout import Scout
from unet_fx.models import lookup, trial
from unet_fx.settings import EmbeddedModel

NOISE = np.random.default_rng(0).normal(0, 0.1, 1200).astype(np.float32)

lookup.require_pass = Scout().require_pass
trial.MAX_CPU_SECONDS = 3  # Or slow models would take most of the search's time.


def check_runs(contents: bytes) -> None:
    model = EmbeddedModel(contents)
    stream = unet_fx.DenoiseStream(16_000, model=model, latency_ms=lookup.model_info(model).latencies_ms[0])
    for block in np.split(NOISE, [300]):
        assert np.isfinite(stream.process(block)).all(), "the output is not finite"

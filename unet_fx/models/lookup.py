"""Finds the model that settings name, and keeps it loaded."""

import os
from dataclasses import replace
from functools import cache, lru_cache
from importlib import import_module
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from unet_fx.errors import ModelError, SettingError
from unet_fx.models.base import LoadedModel, ModelInfo
from unet_fx.models.graphs import parse_onnx
from unet_fx.models.int8 import Int8Model
from unet_fx.models.storage import blaming, read_contents
from unet_fx.models.trial import require_pass
from unet_fx.network import NETWORKS
from unet_fx.settings import LATENCIES_MS, EmbeddedModel, Settings

BUILT_IN_FOLDER = Path(__file__).parent / "weights"
DESCRIPTIONS = {
    "munet": "The paper's μNet: the fastest",
    "munet-large": "A wider μNet: better sound for nearly 3 times the time",
}
# Presets hold model files without their names, so a file's first bytes tell its kind. Each module has
# `load_model(contents: bytes) -> LoadedModel`, which raises `ModelError`. For `trial`, the model also has
# `exercise(frame_counts)`, which runs its network on noise. Any other file is an int8 μNet.
KINDS = {
    b"\x08": "unet_fx.models.onnx",  # The tag of ONNX's first field.
    b"\x1f\x8b": "unet_fx.models.deepfilternet",  # A gzipped archive.
}

ModelLike = str | os.PathLike[str] | EmbeddedModel


def built_in_names() -> list[str]:
    return [*NETWORKS, *sorted(path.stem for path in BUILT_IN_FOLDER.glob("*.onnx"))]


def built_in_models() -> dict[str, str]:
    """Each name, and a line that describes it."""
    return {name: _built_in_description(name) for name in built_in_names()}


def model_info(model: ModelLike) -> ModelInfo:
    """Loads the model, so it raises `ModelError` for one that cannot run."""
    model = Settings.from_keywords({"model": model}).model
    info = _loaded(model, Settings.latency_ms).info
    if isinstance(model, str) and model in NETWORKS:
        return replace(info, description=DESCRIPTIONS[model], latencies_ms=LATENCIES_MS)
    return info


def delay_samples(model: ModelLike, sample_rate: float, latency_ms: int | None = None) -> int:
    """The `latency_samples` that a stream would have. `latency_ms` is the model's best unless given."""
    settings = Settings.from_keywords(
        {"model": model, "latency_ms": latency_ms or model_info(model).latencies_ms[0]}
    )
    controls = np.fromiter(settings.controls().values(), np.float64)
    return load_model(settings).start(sample_rate, np.zeros((1, 1), np.float32), controls).latency_samples


def load_model(settings: Settings) -> LoadedModel:
    """The model, shared between streams, if it can honour `settings`."""
    loaded = _loaded(settings.model, settings.latency_ms)
    with blaming(settings.model):
        loaded.info.check(settings)
    return loaded


def packed_model(model: str | EmbeddedModel, latency_ms: int) -> NDArray[np.uint8]:
    """An int8 μNet as the engine reads it."""
    loaded = load_model(Settings(model=model, latency_ms=latency_ms))
    if not isinstance(loaded, Int8Model):
        raise SettingError(f"model must be an int8 μNet here, and {model} is an ONNX model")
    return loaded.packed


def self_contained(settings: Settings) -> Settings:
    """`settings` checked against their model, with a model file embedded in place of its path."""
    if settings.model in NETWORKS:
        return settings
    contents = model_contents(settings.model, settings.latency_ms)
    is_built_in = _is_built_in(settings.model)
    with blaming(settings.model):
        _load(contents, is_built_in).info.check(settings)
    return settings if is_built_in else replace(settings, model=EmbeddedModel(contents))


def model_path(name: str, latency_ms: int) -> Path:
    return BUILT_IN_FOLDER / (f"{name}-{latency_ms}ms.npz" if name in NETWORKS else f"{name}.onnx")


def model_contents(model: str | EmbeddedModel, latency_ms: int) -> bytes:
    if isinstance(model, EmbeddedModel):
        return model.contents
    if _is_built_in(model):
        return _built_in_contents(model, latency_ms)
    if not os.path.isfile(model):  # noqa: PTH113 (`Path.is_file` raises on some names)
        raise ModelError(f"model {model!r} is not {', '.join(built_in_names())} or a file")
    with blaming(model):
        return read_contents(Path(model))


def _is_built_in(model: str | EmbeddedModel) -> bool:
    return isinstance(model, str) and (model in NETWORKS or model in built_in_names())


def _built_in_description(name: str) -> str:
    if name in NETWORKS:
        return DESCRIPTIONS[name]
    entries = parse_onnx(model_contents(name, Settings.latency_ms)).metadata_props
    return next((entry.value for entry in entries if entry.key == "description"), name)


@cache
def _built_in_contents(name: str, latency_ms: int) -> bytes:
    return model_path(name, latency_ms).read_bytes()


def _loaded(model: str | EmbeddedModel, latency_ms: int) -> LoadedModel:
    contents = model_contents(model, latency_ms)
    with blaming(model):
        return _load(contents, _is_built_in(model))


@lru_cache(maxsize=16)
def _load(contents: bytes, is_built_in: bool) -> LoadedModel:
    for first_bytes, module in KINDS.items():
        if contents.startswith(first_bytes):
            if not is_built_in:
                require_pass(module, contents)
            loaded: LoadedModel = import_module(module).load_model(contents)
            return loaded
    return Int8Model(contents)

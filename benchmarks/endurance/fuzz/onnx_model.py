"""Streaming ONNX models: our checks of their signature and metadata, and their trial."""

from collections.abc import Iterator
from random import Random

from onnx_models import adaptive, fixed_gain, stateless

from benchmarks.endurance.fuzz.mutations import BLIND_SHARE, blindly, changed_onnx
from benchmarks.endurance.fuzz.running import check_runs as check

__all__ = ["check", "mutate", "seeds"]

# The layers of real denoisers, for changes to reach ONNX Runtime's kernels. Each frame stands alone.
LAYERS = """
    image = Transpose <perm = [0, 3, 2, 1]> (spectrum)
    padded = Pad <mode = "reflect"> (image, margins)
    down = Conv <dilations = [1, 1], group = 2, kernel_shape = [1, 3], pads = [0, 0, 0, 0], strides = [1, 2]>
        (padded, kernel)
    normal = BatchNormalization <epsilon = 0.1> (down, turn, turn, turn, turn)
    pooled = AveragePool <ceil_mode = 0, kernel_shape = [1, 3], pads = [0, 1, 0, 1]> (normal)
    up = ConvTranspose <group = 2, output_padding = [0, 0], pads = [0, 1, 0, 1], strides = [1, 2]>
        (pooled, kernel)
    wide = Resize <mode = "linear"> (up, "", scales)
    narrow = MaxPool <kernel_shape = [1, 2], strides = [1, 2]> (wide)
    turned = Transpose <perm = [0, 3, 2, 1]> (narrow)
    bins = Reshape(turned, by_bin)
    states = GRU <hidden_size = 1, linear_before_reset = 1> (bins, gates, recurrence)
    each = Einsum <equation = "bdfh,c->dbfc"> (states, turn)
    level = LayerNormalization <axis = -1> (each, turn)
    gain = Softmax <axis = 3> (level)
"""
WEIGHTS = """
    int64[8] margins = {0, 0, 0, 1, 0, 0, 0, 1}, float[2, 1, 1, 3] kernel = {1, 2, 1, -1, 0, 1},
    float[4] scales = {1, 1, 1, 2}, int64[3] by_bin = {257, -1, 2},
    float[1, 3, 2] gates = {1, 0, 0, 1, 1, 1}, float[1, 3, 1] recurrence = {1, -1, 1}
"""


def seeds() -> Iterator[bytes]:
    yield fixed_gain(0.5, description="Kept in no other location", parameters=2, macs_per_frame=514).contents
    yield adaptive(latency_ms=8, power_law=0.3, restarts="true").contents
    yield adaptive(frames=1, output="enhanced").contents
    yield stateless(LAYERS, WEIGHTS).contents


def mutate(contents: bytes, random: Random) -> bytes:
    return blindly(contents) if random.random() < BLIND_SHARE else changed_onnx(contents, random)

"""Queues of (channels, samples) audio."""

from collections import deque

import numpy as np

from unet_fx.contract import Samples


class Fifo:
    """Keeps the arrays that it is given, so nobody may write to them afterwards."""

    def __init__(self, channels: int, silence_samples: int = 0) -> None:
        self._empty = np.zeros((channels, 0), np.float32)
        self._blocks: deque[Samples] = deque()
        self.count = self._first_used = 0
        self.put(np.zeros((channels, silence_samples), np.float32))

    def put(self, block: Samples) -> None:
        if count := block.shape[1]:
            self._blocks.append(block)
            self.count += count

    def take(self, count: int) -> Samples:
        pieces = self.take_pieces(count) or [self._empty]
        return pieces[0] if len(pieces) == 1 else np.concatenate(pieces, axis=1)

    def take_pieces(self, count: int) -> list[Samples]:
        pieces, start, stop = [], self._first_used, self._first_used + count
        for block in self._blocks:
            if start >= stop:
                break
            pieces.append(block[:, start:stop])
            start, stop = 0, stop - block.shape[1]
        self.drop(count)
        return pieces

    def drop(self, count: int) -> None:
        self.count -= count
        used, blocks = self._first_used + count, self._blocks
        while used and used >= blocks[0].shape[1]:
            used -= blocks.popleft().shape[1]
        self._first_used = used


class Carry:
    """A queue in one array, which is much quicker than a `Fifo` while little stays in it."""

    def __init__(self, channels: int, silence_samples: int = 0) -> None:
        self._held, self.count = np.zeros((channels, silence_samples), np.float32), silence_samples

    def put_and_take(self, block: Samples, count: int) -> Samples:
        if self.count:
            block = np.concatenate((self._held, block), 1) if block.size else self._held
        self.count = block.shape[1] - count
        if not self.count:
            return block
        self._held = block[:, count:]
        return block[:, :count]

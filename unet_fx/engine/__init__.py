"""The frame processor: Numba kernels behind a few C functions.

The modules that use `vectors` need Numba, and are imported only to compile it.
"""

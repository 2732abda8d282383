"""Reverses an array through shared memory, with no barrier unless it is given the argument `barrier`."""

import sys

import numpy as np
from numba import cuda

BARRIER = "barrier" in sys.argv


@cuda.jit
def reverse(values):
    tile = cuda.shared.array(64, np.int32)
    tile[cuda.threadIdx.x] = values[cuda.threadIdx.x]  # The store.
    if BARRIER:
        cuda.syncthreads()
    values[cuda.threadIdx.x] = tile[63 - cuda.threadIdx.x]  # The load.


values = cuda.to_device(np.arange(64, dtype=np.int32))
reverse[1, 64](values)  # The launch.
print(values.copy_to_host()[0])

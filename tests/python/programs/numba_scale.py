import numpy
from numba import cuda


@cuda.jit
def scale(values, out, factor):
    i = cuda.grid(1)
    if i < values.size:
        scaled = values[i] * factor  # product
        out[i] = scaled + 1  # store


values = cuda.to_device(numpy.arange(64, dtype=numpy.float64))  # upload
out = cuda.device_array(64)
scale[2, 32](values, out, 1.5)
print(out.copy_to_host()[5])

import cupy

out = cupy.empty(100, cupy.int32)  # The allocation.
fill = cupy.RawKernel('extern "C" __global__ void fill(int* out) { out[threadIdx.x] = 1; }', "fill")
fill((1,), (128,), (out,))  # The launch.
print(out.get().sum())

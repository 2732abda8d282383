// A PyTorch operator. These headers compile in a fraction of the time that torch/extension.h takes.
#include <ATen/core/Tensor.h>
#include <ATen/ops/empty_like.h>
#include <c10/cuda/CUDAException.h>
#include <c10/cuda/CUDAStream.h>
#include <torch/library.h>

__global__ void scale_kernel(const float* in, float* out, float factor, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) out[i] = in[i] * factor;
}

at::Tensor scale(const at::Tensor& in, double factor) {
  at::Tensor out = at::empty_like(in);
  const int count = in.numel();
  scale_kernel<<<(count + 127) / 128, 128, 0, c10::cuda::getCurrentCUDAStream()>>>(
      in.data_ptr<float>(), out.data_ptr<float>(), factor, count);
  C10_CUDA_KERNEL_LAUNCH_CHECK();
  return out;
}

TORCH_LIBRARY(scaling, library) { library.def("scale", scale); }

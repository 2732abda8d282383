// Renders a signed-distance scene with soft shadows by ray marching.
#include "case.h"

constexpr int kWidth = 48, kHeight = 32;

__device__ float3 along(float3 p, float3 d, float t) { return {p.x + d.x * t, p.y + d.y * t, p.z + d.z * t}; }
__device__ float dot(float3 a, float3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
__device__ float3 unit(float3 v) { return along({}, v, rsqrtf(dot(v, v))); }

__device__ __noinline__ float scene(float3 p) {
  const float ground = p.y + 1 + 0.08f * __sinf(3 * p.x) * __cosf(2 * p.z);
  const float ring = sqrtf(p.x * p.x + p.y * p.y) - 0.8f, torus = sqrtf(ring * ring + (p.z - 3) * (p.z - 3)) - 0.25f;
  const float cell = p.x - 2 * floorf(p.x / 2) - 1;
  const float boxes = fmaxf(fmaxf(fabsf(cell), fabsf(p.y + 0.6f)), fabsf(p.z - 4)) - 0.4f;
  const float blend = __saturatef(0.5f + 2 * (ground - torus));
  return fminf(boxes, ground + (torus - ground) * blend - 0.25f * blend * (1 - blend));
}

__device__ float shadow(float3 p, float3 light) {
  float lit = 1, t = 0.05f;
  for (int step = 0; step < 16 && t < 5; ++step) {
    const float distance = scene(along(p, light, t));
    if (distance < 1e-3f) return 0;
    lit = fminf(lit, __fdividef(8 * distance, t));
    t += distance;
  }
  return lit;
}

__global__ void render(float* depths, ushort2* image) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  const float3 ray = unit({(x - kWidth / 2.0f) / kHeight, 0.4f - float(y) / kHeight, 1}), light = unit({1, 2, -1});
  float t = 0, shade = 0.7f;
  int steps = 0;
  for (; steps < 48 && t < 12; ++steps) {
    const float3 p = along({}, ray, t);
    const float distance = scene(p);
    if (distance < 2e-3f) {
      const float3 normal = unit({scene({p.x + 0.01f, p.y, p.z}) - distance, scene({p.x, p.y + 0.01f, p.z}) - distance,
                                  scene({p.x, p.y, p.z + 0.01f}) - distance});
      shade = 0.1f + 0.9f * fmaxf(dot(normal, light), 0) * shadow(p, light);
      break;
    }
    t += distance;
  }
  depths[y * kWidth + x] = t;
  image[y * kWidth + x] = make_ushort2(powf(__saturatef(shade), 1 / 2.2f) * 65535, steps);
}

int main() {
  Buffer<float> depths(kWidth * kHeight);
  Buffer<ushort2> image(kWidth * kHeight);
  render<<<dim3(kWidth / 8, kHeight / 8), dim3(8, 8)>>>(depths, image);
  digest("depths", depths);
  digest("image", image);
}

// Path tracer whose materials are heap objects with virtual functions.
#include "case.h"

constexpr int kSize = 40, kSpheres = 9;

struct Vec {
  float x, y, z;
  __device__ Vec operator+(Vec o) const { return {x + o.x, y + o.y, z + o.z}; }
  __device__ Vec operator*(float s) const { return {x * s, y * s, z * s}; }
  __device__ Vec tint(Vec o) const { return {x * o.x, y * o.y, z * o.z}; }
  __device__ float dot(Vec o) const { return x * o.x + y * o.y + z * o.z; }
  __device__ Vec unit() const { return *this * rnorm3df(x, y, z); }
};

__device__ float uniform(unsigned& seed) { return ((seed = seed * 1664525 + 1013904223) >> 8) * 0x1p-24f; }

struct Material {
  __device__ virtual Vec scatter(Vec in, Vec normal, unsigned& seed) const = 0;
};
struct Matte : Material {
  __device__ Vec scatter(Vec, Vec normal, unsigned& seed) const override {
    const float z = 2 * uniform(seed) - 1, angle = 6.2831853f * uniform(seed), r = sqrtf(1 - z * z);
    return normal + Vec{r * cosf(angle), r * sinf(angle), z} * 0.99f;
  }
};
struct Mirror : Material {
  __device__ Vec scatter(Vec in, Vec normal, unsigned&) const override { return in + normal * (-2 * in.dot(normal)); }
};
struct Glass : Mirror {
  __device__ Vec scatter(Vec in, Vec normal, unsigned& seed) const override {
    const float cosine = fabsf(in.dot(normal)), ratio = in.dot(normal) < 0 ? 1 / 1.5f : 1.5f;
    const float k = 1 - ratio * ratio * (1 - cosine * cosine);
    if (k < 0 || uniform(seed) < 0.04f + 0.96f * powf(1 - cosine, 5)) return Mirror::scatter(in, normal, seed);
    return in * ratio + normal * ((ratio < 1 ? 1 : -1) * (ratio * cosine - sqrtf(k)));
  }
};

struct Sphere {
  Vec centre, colour;
  float radius;
  Material* material;
};
__device__ Sphere scene[kSpheres];

__global__ void build_scene() {
  const int i = threadIdx.x;
  Material* material = i % 3 == 0 ? static_cast<Material*>(new Matte) : i % 3 == 1 ? new Mirror : new Glass;
  scene[i] = {i ? Vec{i * 0.7f - 3.2f, i % 2 * 0.9f - 0.5f, 4.0f + i % 3} : Vec{0, -51, 4},
              {0.9f - i * 0.05f, 0.7f, 0.5f + i * 0.05f},
              i ? 0.55f : 50,
              material};
}

__global__ void render(Vec* image) {
  const int x = blockIdx.x * 8 + threadIdx.x, y = blockIdx.y * 8 + threadIdx.y;
  unsigned seed = (y * kSize + x) * 2654435761u;
  Vec sum = {};
  for (int sample = 0; sample < 3; ++sample) {
    Vec origin = {}, weight = {1, 1, 1};
    Vec ray = Vec{(x + uniform(seed)) / kSize - 0.5f, 0.5f - (y + uniform(seed)) / kSize, 0.7f}.unit();
    for (int bounce = 0; bounce < 5; ++bounce) {
      const Sphere* hit = nullptr;
      float nearest = 1e9f;
      for (const Sphere& sphere : scene) {
        const Vec to = sphere.centre + origin * -1;
        const float b = to.dot(ray), square = b * b - to.dot(to) + sphere.radius * sphere.radius;
        if (square < 0) continue;
        const float t = b - sqrtf(square) > 1e-2f ? b - sqrtf(square) : b + sqrtf(square);
        if (t > 1e-2f && t < nearest) nearest = t, hit = &sphere;
      }
      if (!hit) {
        sum = sum + weight * (0.6f + 0.4f * ray.y);
        break;
      }
      origin = origin + ray * nearest;
      ray = hit->material->scatter(ray, (origin + hit->centre * -1).unit(), seed).unit();
      weight = weight.tint(hit->colour);
    }
  }
  image[y * kSize + x] = sum * (1.0f / 3);
}

int main() {
  Buffer<Vec> image(kSize * kSize);
  build_scene<<<1, kSpheres>>>();
  render<<<dim3(kSize / 8, kSize / 8), dim3(8, 8)>>>(image);
  digest("image", image);
}

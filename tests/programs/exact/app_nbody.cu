// Application: tiled all-pairs n-body integration in float and in double.
#include <string>

#include "case.h"

constexpr int kBodies = 251, kThreads = 64, kBlocks = (kBodies + kThreads - 1) / kThreads;

template <class T>
struct alignas(16) Body {
  T x, y, z, mass;
};

template <class T>
__global__ void advance(const Body<T>* from, Body<T>* to, T* velocities, T dt) {
  __shared__ Body<T> tile[kThreads];
  const int i = blockIdx.x * kThreads + threadIdx.x;
  const Body<T> me = from[min(i, kBodies - 1)];
  T ax = 0, ay = 0, az = 0;
  for (int base = 0; base < kBodies; base += kThreads) {
    if (base + threadIdx.x < kBodies) tile[threadIdx.x] = from[base + threadIdx.x];
    __syncthreads();
    for (int j = 0; j < min(kThreads, kBodies - base); ++j) {
      const T dx = tile[j].x - me.x, dy = tile[j].y - me.y, dz = tile[j].z - me.z;
      const T inverse = rsqrt(dx * dx + dy * dy + dz * dz + T(0.01));
      const T pull = tile[j].mass * inverse * inverse * inverse;
      ax += dx * pull, ay += dy * pull, az += dz * pull;
    }
    __syncthreads();
  }
  if (i >= kBodies) return;
  T* v = velocities + 3 * i;
  v[0] += ax * dt, v[1] += ay * dt, v[2] += az * dt;
  to[i] = {me.x + v[0] * dt, me.y + v[1] * dt, me.z + v[2] * dt, me.mass};
}

template <class T>
void run(const std::string& name) {
  Rng rng(23);
  const auto random = [&](double lo, double hi) { return T(rng.f64(lo, hi)); };
  Buffer<Body<T>> bodies(generate<Body<T>>(kBodies, [&](size_t) {
    return Body<T>{random(-1, 1), random(-1, 1), random(-1, 1), random(0.001, 0.1)};
  }));
  Buffer<Body<T>> other(kBodies);
  Buffer<T> velocities(generate<T>(3 * kBodies, [&](size_t) { return random(-0.1, 0.1); }));
  for (int step = 0; step < 3; ++step) {
    advance<T><<<kBlocks, kThreads>>>(bodies, other, velocities, T(0.01));
    advance<T><<<kBlocks, kThreads>>>(other, bodies, velocities, T(0.01));
  }
  digest((name + "_positions").c_str(), bodies);
  digest((name + "_velocities").c_str(), velocities);
}

int main() {
  run<float>("float");
  run<double>("double");
}

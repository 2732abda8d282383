// Lennard-Jones and screened Coulomb dynamics with neighbour lists in a periodic box, built with fast math.
// flags: --use_fast_math
#include "case.h"

constexpr int kSide = 8, kAtoms = kSide * kSide * kSide, kMaxNeighbours = 96;
constexpr float kSpacing = 1.2f, kBox = kSide * kSpacing, kCutoff = 2.5f, kStep = 0.003f;

__device__ float wrap(float d) { return d - kBox * rintf(d / kBox); }
__device__ float3 separation(float4 a, float4 b) { return {wrap(a.x - b.x), wrap(a.y - b.y), wrap(a.z - b.z)}; }
__device__ float square(float3 d) { return d.x * d.x + d.y * d.y + d.z * d.z; }

__global__ void list_neighbours(const float4* atoms, unsigned short* lists, int* counts) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  int count = 0;
  for (int j = 0; j < kAtoms && count < kMaxNeighbours; ++j)
    if (j != i && square(separation(atoms[i], atoms[j])) < 7.3f) lists[count++ * kAtoms + i] = j;
  counts[i] = count;
}

// The energy is summed in fixed point, so the order of the additions does not matter.
__global__ void kick(const float4* __restrict__ atoms, const unsigned short* lists, const int* counts,
                     float3* velocities, unsigned long long* energy) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  float3 v = velocities[i];
  float potential = 0;
  for (int n = 0; n < counts[i]; ++n) {
    const float4 other = atoms[lists[n * kAtoms + i]];
    const float3 d = separation(atoms[i], other);
    const float r2 = square(d);
    if (r2 > kCutoff * kCutoff) continue;
    const float r = sqrtf(r2), r6 = 1 / (r2 * r2 * r2), coulomb = atoms[i].w * other.w * expf(-r) / r;
    const float impulse = kStep * (24 * r6 * (2 * r6 - 1) + coulomb * (1 + r)) / r2;
    v = {v.x + impulse * d.x, v.y + impulse * d.y, v.z + impulse * d.z};
    potential += 4 * r6 * (r6 - 1) + coulomb;
  }
  velocities[i] = v;
  atomicAdd(energy, static_cast<unsigned long long>(llrintf(potential * 0x1p31f)));
}

__global__ void drift(float4* atoms, const float3* velocities) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  atoms[i].x = fmodf(atoms[i].x + kStep * velocities[i].x + kBox, kBox);
  atoms[i].y = fmodf(atoms[i].y + kStep * velocities[i].y + kBox, kBox);
  atoms[i].z = fmodf(atoms[i].z + kStep * velocities[i].z + kBox, kBox);
}

int main() {
  Rng rng(24);
  const auto site = [&](size_t n) { return (n % kSide + rng.f32(0.4f, 0.6f)) * kSpacing; };
  Buffer<float4> atoms(generate<float4>(kAtoms, [&](size_t i) {
    return float4{site(i), site(i / kSide), site(i / kSide / kSide), i % 2 - 0.5f};
  }));
  Buffer<float3> velocities(kAtoms);
  Buffer<unsigned short> lists(kAtoms * kMaxNeighbours);
  Buffer<int> counts(kAtoms);
  Buffer<unsigned long long> energies(10);
  velocities.zero();
  energies.zero();
  list_neighbours<<<kAtoms / 64, 64>>>(atoms, lists, counts);
  for (int step = 0; step < 10; ++step) {
    kick<<<kAtoms / 64, 64>>>(atoms, lists, counts, velocities, energies.ptr + step);
    drift<<<kAtoms / 64, 64>>>(atoms, velocities);
  }
  digest("atoms", atoms);
  digest("energies", energies);
}

// thread: blockIdx.x == 0 && threadIdx.x == 5
enum Phase { kSolid, kLiquid = 4, kGas };

struct Flags {
  unsigned kind : 3;
  int charge : 5;
  unsigned short age;
};

struct Particle {
  float3 position;
  double mass;
  Flags flags;
  Phase phase;
  int neighbours[3];

  __device__ float height(float floor) const {
    float above = position.z - floor;
    return above * mass;  // 4: above; floor; this->mass; this->position; *this
  }
};

struct Settings {
  int steps;
  float gravity[2];
};

union Word {
  float number;
  unsigned bits;
};

template <class T, int kLength>
struct Window {
  T items[kLength];
  int count;

  __device__ void push(T item) {
    items[count % kLength] = item;
    ++count;  // 6 if item == 35: item; this->count; this->items
  }
};

__device__ void fall(Particle& particle, const Settings* settings) {
  particle.position.z += settings->gravity[1];
  particle.flags.age += 2;  // 3: particle.position.z; particle.flags; *settings; settings->gravity[0]
}

__global__ void advance(Particle* particles, float* out, Settings settings) {
  int i = threadIdx.x;
  Particle own = particles[i];  // 1: i; settings; particles[i]; particles[2].neighbours; sizeof(Particle)
  fall(own, &settings);         // 2: own; own.phase; own.flags.charge; own.flags.kind; own.phase == kGas
  Word word;
  word.number = own.height(-1.5f);
  Window<int, 4> window = {{0, 0, 0, 0}, 0};  // 5: word; word.bits; own.flags.age
  for (int k = 1; k <= 9; ++k) window.push(k * i);
  int2 pair = make_int2(window.count, -i);  // 7: window; window.items[2]
  auto scaled = [=](float by) {
    float result = by * pair.y;
    return result;  // 8: by; result
  };
  float4 quad = make_float4(scaled(0.5f), 1, word.number, pair.x);
  Particle* neighbour = particles + own.neighbours[1];  // 9: pair; quad; quad.x
  out[i] = quad.x + quad.z + quad.w + neighbour->mass;  // 10: *neighbour; neighbour - particles; neighbour[1].mass
}

int main() {
  Particle all[32], *particles;
  for (int i = 0; i < 32; ++i)
    all[i] = {{1.f * i, 0.1f * i, 9.f - i},
              1.0 / (i + 3),
              {i % 8U, 3 - i % 16, 100},
              Phase(i % 2 + 4),
              {i, (i + 7) % 30, -i}};
  float* out;
  cudaMalloc(&particles, sizeof all);
  cudaMalloc(&out, 32 * sizeof(float));
  cudaMemcpy(particles, all, sizeof all, cudaMemcpyDefault);
  advance<<<1, 32>>>(particles, out, {3, {0.25f, -9.81f}});
  return cudaDeviceSynchronize();
}

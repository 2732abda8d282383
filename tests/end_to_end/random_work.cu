// A random program of launches, copies and fills: random_work SEED plain|mistaken|recast.
// It prints every byte that its host fetches or reads. A mistaken program has one step wrong. A recast one does the
// same work with other kernels, scratch and numbers of launches and copies.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <random>
#include <string>
#include <vector>

constexpr int kWords = 32, kDeviceBuffers = 4, kManaged = 4, kPinned = 5;

__global__ void affine(unsigned* to, const unsigned* from, unsigned factor) {
  to[threadIdx.x] = factor * from[threadIdx.x] + 1;
}
__global__ void scale(unsigned* to, const unsigned* from, unsigned factor) {
  to[threadIdx.x] = factor * from[threadIdx.x];
}
__global__ void increment(unsigned* to, const unsigned* from) { to[threadIdx.x] = from[threadIdx.x] + 1; }
__global__ void ramp(unsigned* to, unsigned first) { to[threadIdx.x] = first + threadIdx.x; }
__device__ unsigned variable[kWords];

enum Kind { kAffine, kRamp, kFill, kCopy, kRows, kUpload, kFetch, kRead, kKinds };

// Offsets and counts are in words, and each is at most half of a buffer.
struct Step {
  int kind, to, from, to_offset, from_offset, count, value;
};

void print(const unsigned* words, int count) {
  for (int i = 0; i < count; ++i) std::printf("%x ", words[i]);
}

class Program {
 public:
  explicit Program(unsigned seed) : random_(seed), buffer_count_(seed % 2 == 0 ? kDeviceBuffers : kPinned + 1) {
    steps_.push_back({kRamp, 0, 1, 0, 0, kWords / 2, 1});
    steps_.push_back({kFetch, 1, 0, 0, 0, kWords / 2, 0});
    for (int left = 4 + below(10); left > 0; --left) {
      const int to = below(buffer_count_), from = (to + 1 + below(buffer_count_ - 1)) % buffer_count_;
      steps_.push_back({below(kKinds), to, from, below(16), below(16), 2 + below(15), 2 + below(200)});
    }
    for (int from = 0; from < kDeviceBuffers; ++from) {
      if (below(3) != 0) steps_.push_back({kFetch, (from + 1) % kDeviceBuffers, from, 0, below(16), 16, 0});
    }
  }

  // When the host reads its own memory is no part of the GPU's work, so those steps stay as they are.
  void make_mistake() {
    size_t index = 0;
    while (index < 2 || steps_[index].kind == kRead) index = below(steps_.size());
    Step& step = steps_[index];
    switch (below(9)) {
      case 0: step.to = other_than(step.to, step.from); break;
      case 1: step.from = other_than(step.from, step.to); break;
      case 2: std::swap(step.to, step.from); break;
      case 3: step.to_offset = (step.to_offset + 1 + below(15)) % 16; break;
      case 4: step.from_offset = (step.from_offset + 1 + below(15)) % 16; break;
      case 5: step.count = step.count == 2 ? 3 : step.count - 1; break;
      case 6: ++step.value; break;
      case 7: steps_.erase(steps_.begin() + index); break;
      default:
        if (index + 1 < steps_.size() && steps_[index + 1].kind != kRead) std::swap(step, steps_[index + 1]);
    }
  }

  void run(bool is_recast) {
    if (is_recast) cudaMalloc(&scratch_, 4 * kWords);
    for (int i = 0; i < kDeviceBuffers - 1; ++i) cudaMalloc(&buffers_[i], 4 * kWords);
    cudaGetSymbolAddress(reinterpret_cast<void**>(&buffers_[kDeviceBuffers - 1]), variable);
    cudaMallocManaged(&buffers_[kManaged], 4 * kWords);
    cudaMallocHost(&buffers_[kPinned], 4 * kWords);
    for (int i = 0; i < kDeviceBuffers; ++i) cudaMemset(buffers_[i], i, 4 * kWords);
    for (const int i : {kManaged, kPinned}) std::memset(buffers_[i], i, 4 * kWords);
    for (const Step& step : steps_) {
      if (!is_recast || !recast(step)) perform(step);
    }
    perform({kRead});
    std::puts("");
  }

 private:
  int below(size_t limit) { return static_cast<int>(random_() % limit); }

  int other_than(int one, int other) {
    int chosen = one;
    while (chosen == one || chosen == other) chosen = below(buffer_count_);
    return chosen;
  }

  void perform(const Step& step) {
    unsigned* to = buffers_[step.to] + step.to_offset;
    const unsigned* from = buffers_[step.from] + step.from_offset;
    const size_t bytes = 4 * step.count;
    if (step.kind == kAffine) affine<<<1, step.count>>>(to, from, step.value);
    if (step.kind == kRamp) ramp<<<1, step.count>>>(to, step.value);
    if (step.kind == kFill) cudaMemset(to, step.value, bytes);
    if (step.kind == kCopy) cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault);
    if (step.kind == kRows) cudaMemcpy2D(to, 8, from, 4, 4, step.count / 2, cudaMemcpyDefault);
    if (step.kind == kUpload) cudaMemcpy(to, std::vector<unsigned>(16, step.value).data(), bytes, cudaMemcpyDefault);
    if (step.kind == kFetch) fetch(from, step.count, step.count);
    if (step.kind == kRead) {
      cudaDeviceSynchronize();
      for (const int i : {kManaged, kPinned}) print(buffers_[i], kWords);
    }
  }

  // Returns false if it has no other way to do a step.
  bool recast(const Step& step) {
    unsigned* to = buffers_[step.to] + step.to_offset;
    const unsigned* from = buffers_[step.from] + step.from_offset;
    const int half = step.count / 2;
    if (step.kind == kAffine) {
      scale<<<1, step.count>>>(scratch_, from, step.value);
      increment<<<1, step.count>>>(to, scratch_);
    } else if (step.kind == kRamp) {
      ramp<<<1, kWords>>>(scratch_, 0);
      ramp<<<1, step.count - half>>>(to + half, step.value + half);
      ramp<<<1, half>>>(to, step.value);
    } else if (step.kind == kFetch) {
      fetch(from, step.count, half);
    }
    return step.kind == kAffine || step.kind == kRamp || step.kind == kFetch;
  }

  void fetch(const unsigned* from, int count, int first_part) {
    unsigned* to = fetched_[fetches_++];
    cudaMemcpy(to, from, 4 * first_part, cudaMemcpyDefault);
    cudaMemcpy(to + first_part, from + first_part, 4 * (count - first_part), cudaMemcpyDefault);
    print(to, count);
  }

  std::mt19937 random_;
  int buffer_count_;
  std::vector<Step> steps_;
  unsigned *buffers_[kPinned + 1]{}, *scratch_ = nullptr;
  unsigned fetched_[32][2 * kWords]{};
  int fetches_ = 0;
};

int main(int, char** argv) {
  const std::string form = argv[2];
  Program program(std::atoi(argv[1]));
  if (form == "mistaken") program.make_mistake();
  program.run(form == "recast");
}

// Word counts in an open-addressing hash table with 64-bit keys, inserted with atomicCAS.
#include "case.h"

using Key = unsigned long long;
constexpr unsigned kSlots = 4099, kWords = 12000, kVocabulary = 3000;

struct Slot {
  Key key;
  unsigned count, last_seen;
};

__device__ unsigned home(Key key) {
  key = (key ^ key >> 31) * 0x7fb5d329728ea185ull;
  return (key ^ key >> 27) % kSlots;
}

// Which slot a key takes varies from run to run, but what a lookup finds does not.
__global__ void insert(Slot* table, const Key* words) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= kWords) return;
  const Key key = words[i];
  for (unsigned slot = home(key);; slot = (slot + 1) % kSlots) {
    const Key owner = atomicCAS(&table[slot].key, 0, key);
    if (owner != 0 && owner != key) continue;
    atomicAdd(&table[slot].count, 1);
    atomicMax(&table[slot].last_seen, i);
    return;
  }
}

__global__ void look_up(const Slot* table, const Key* queries, uint2* answers, unsigned* misses) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  bool missing = false;
  if (i < kVocabulary) {
    unsigned slot = home(queries[i]);
    while (table[slot].key != 0 && table[slot].key != queries[i]) slot = (slot + 1) % kSlots;
    missing = table[slot].key == 0;
    answers[i] = make_uint2(table[slot].count, table[slot].last_seen);
  }
  const int count = __syncthreads_count(missing);
  if (threadIdx.x == 0) atomicAdd(misses, count);
}

int main() {
  Rng rng(7);
  const auto vocabulary = generate<Key>(kVocabulary, [&](size_t) { return rng.u64() | 1; });
  Buffer<Key> words(generate<Key>(kWords, [&](size_t) { return vocabulary[rng.below(1 + rng.below(kVocabulary))]; }));
  Buffer<Key> queries(vocabulary);
  Buffer<Slot> table(kSlots);
  Buffer<uint2> answers(kVocabulary);
  Buffer<unsigned> misses(1);
  table.zero();
  misses.zero();
  insert<<<(kWords + 255) / 256, 256>>>(table, words);
  look_up<<<(kVocabulary + 255) / 256, 256>>>(table, queries, answers, misses);
  digest("answers", answers);
  digest("misses", misses);
}

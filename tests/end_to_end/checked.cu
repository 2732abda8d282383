// Each scenario has a bug and, given a second argument, its correction. A line that the finding must name ends in the
// scenario's name and the kind. Those without such a line are correct code that a checker could take for a bug.
#include <cooperative_groups.h>
#include <cuda_pipeline.h>
#include <sys/mman.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <map>
#include <string>
#include <thread>
#include <vector>

namespace cg = cooperative_groups;

bool fixed = false;

int* zeros(int count) {
  int* cells = nullptr;
  cudaMalloc(&cells, count * sizeof(int));
  cudaMemset(cells, 0, count * sizeof(int));
  cudaDeviceSynchronize();
  return cells;
}

// The memory of a scenario, which is freed at its end.
struct Cells {
  int* at;
  explicit Cells(int count = 256) : at(zeros(count)) {}
  ~Cells() { cudaFree(at); }
  operator int*() const { return at; }
};

int fetch(const int* cell) {
  int value = 0;
  cudaMemcpy(&value, cell, sizeof value, cudaMemcpyDefault);
  return value;
}

cudaStream_t new_stream() {
  cudaStream_t stream{};
  cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  return stream;
}

void order(cudaStream_t first, cudaStream_t second) {
  cudaEvent_t event{};
  cudaEventCreate(&event);
  cudaEventRecord(event, first);
  cudaStreamWaitEvent(second, event);
}

__global__ void fill(int* cells, int value) { cells[threadIdx.x] = value; }
__global__ void copy(int* to, const int* from) { to[threadIdx.x] = from[threadIdx.x]; }

// Memory.

__global__ void past_end(int* cells) { cells[threadIdx.x] = 1; }  // global_bounds: out-of-bounds
void global_bounds() {
  const Cells cells(128), neighbour(128);
  past_end<<<1, fixed ? 128 : 129>>>(cells);
}

__global__ void past_tile(int* out, int shift) {
  __shared__ int tile[32];
  tile[threadIdx.x] = 1;
  __syncthreads();
  out[threadIdx.x] = tile[threadIdx.x + shift];  // shared_bounds: out-of-bounds
}
void shared_bounds() { past_tile<<<1, 32>>>(Cells(), fixed ? 0 : 1); }

__constant__ int table[8];
__global__ void past_table(int* out) { out[threadIdx.x] = table[threadIdx.x]; }  // constant_bounds: out-of-bounds
void constant_bounds() { past_table<<<1, fixed ? 8 : 9>>>(Cells()); }

void copy_bounds() {
  const Cells cells(4);
  const int from[8]{};
  cudaMemcpy(cells, from, fixed ? 16 : 32, cudaMemcpyDefault);  // copy_bounds: out-of-bounds
}

__global__ void wide(int* cells) { *reinterpret_cast<int4*>(cells) = {}; }  // alignment: misaligned
void alignment() { wide<<<1, 1>>>(Cells() + (fixed ? 4 : 1)); }

__global__ void late(int* cell) { *cell = 1; }  // ordered_free: use-after-free
void ordered_free() {
  cudaStream_t owner = new_stream(), user = new_stream();
  int* cell = nullptr;
  cudaMallocAsync(&cell, sizeof *cell, owner);
  order(owner, user);
  late<<<1, 1, 0, user>>>(cell);
  if (fixed) order(user, owner);
  cudaFreeAsync(cell, owner);
}

__global__ void index_by(int* out, const int* index) { out[*index & 7] = 1; }  // undefined_address: uninitialized
void undefined_address() {
  int* index = nullptr;
  cudaMalloc(&index, sizeof *index);
  if (fixed) cudaMemset(index, 0, sizeof *index);
  index_by<<<1, 1>>>(Cells(), index);
  cudaFree(index);
}

void* pooled = nullptr;
void lost() {
  cudaMalloc(&pooled, 64);  // lost: leak
  if (!fixed) pooled = nullptr;
}

// As the program exits, a thread takes away memory that a global leads to. The heap is large, so the search is long.
void* scratch[64];
void lost_amid_unmapping() {
  static std::vector<int*>* const blocks = new std::vector<int*>(1 << 20);
  for (int*& block : *blocks) block = new int;
  cudaMalloc(&pooled, 64);  // lost_amid_unmapping: leak
  if (!fixed) pooled = nullptr;
  std::thread([] {
    constexpr size_t kBytes = 1 << 20;
    for (;;) {
      for (void*& pages : scratch)
        pages = mmap(nullptr, kBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
      usleep(3000);
      for (void* pages : scratch) munmap(pages, kBytes);
      usleep(3000);
    }
  }).detach();
}

// Races within a kernel.

__global__ void rotate_warp(int* out, bool synchronises) {
  __shared__ int tile[32];
  tile[threadIdx.x] = out[threadIdx.x];
  if (synchronises) __syncwarp();
  out[threadIdx.x] = tile[(threadIdx.x + 1) % 32];  // lanes: shared-race
}
void lanes() { rotate_warp<<<1, 32>>>(Cells(), fixed); }

__global__ void pass_flag(int* cells, bool fences) {
  if (blockIdx.x == 0) {
    cells[1] = 7;
    fences ? __threadfence() : __threadfence_block();
    atomicExch(cells, 1);
  } else {
    while (atomicAdd(cells, 0) == 0) __nanosleep(10);
    __threadfence();
    cells[2] = cells[1];  // fence_scope: global-race
  }
}
void fence_scope() { pass_flag<<<2, 1>>>(Cells(), fixed); }

__global__ void count(int* cell, bool is_wide) {
  if (is_wide) return void(atomicAdd(cell, 1));
  atomicAdd_block(cell, 2);  // atomic_scope: global-race
}
void atomic_scope() { count<<<2, 32>>>(Cells(), fixed); }

__global__ void locked(int* cells, int unlocked_block) {
  const bool locks = blockIdx.x != unlocked_block;
  while (locks && atomicCAS(cells, 0, 1) != 0) __nanosleep(10);
  __threadfence();
  cells[1] += 1;  // lock: global-race
  __threadfence();
  if (locks) atomicExch(cells, 0);
}
void lock() { locked<<<40, 1>>>(Cells(), fixed ? -1 : 17); }

__global__ void staged(int* cells, bool waits) {
  __shared__ int tile[64];
  __pipeline_memcpy_async(&tile[threadIdx.x], &cells[threadIdx.x], sizeof(int));
  __pipeline_commit();
  if (waits) __pipeline_wait_prior(0);
  __syncthreads();
  cells[64 + threadIdx.x] = tile[63 - threadIdx.x];  // async_copy: shared-race
}
void async_copy() { staged<<<1, 64>>>(Cells(), fixed); }

__global__ void store_bulk(int* out, bool fences) {
  __shared__ alignas(16) int tile[64];
  tile[threadIdx.x] = 5;  // proxy: shared-race
  if (fences) asm volatile("fence.proxy.async;" ::: "memory");
  __syncthreads();
  if (threadIdx.x != 0) return;
  const auto from = static_cast<unsigned>(__cvta_generic_to_shared(tile));
  asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], 256;" ::"l"(out), "r"(from) : "memory");
  asm volatile("cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;" ::: "memory");
}
void proxy() { store_bulk<<<1, 64>>>(Cells(), fixed); }

__global__ void __cluster_dims__(2) swap_blocks(int* out, bool synchronises) {
  __shared__ int own;
  own = 0;
  cg::this_cluster().sync();
  own = 1;
  if (synchronises) cg::this_cluster().sync();
  out[blockIdx.x] = *cg::this_cluster().map_shared_rank(&own, blockIdx.x ^ 1);  // cluster: shared-race
  cg::this_cluster().sync();
}
void cluster() { swap_blocks<<<2, 1>>>(Cells(), fixed); }

__global__ void apart(int* cells, unsigned threads) {
  if (threadIdx.x < threads) {
    cells[threadIdx.x] = 1;
    __syncthreads();  // barriers: barrier-divergence
    cells[64 + threadIdx.x] = 2;
  } else {
    atomicAdd(cells + 128, 1);
    __syncthreads();
    atomicAdd(cells + 129, 1);
  }
}
void barriers() { apart<<<1, 64>>>(Cells(), fixed ? 64 : 32); }

__global__ void never_meet(int* cells, unsigned second) {
  const unsigned barrier = threadIdx.x < 32 ? 1 : second;
  asm volatile("bar.sync %0, 64;" ::"r"(barrier));  // deadlock: barrier-divergence
  cells[threadIdx.x] = 1;
}
void deadlock() { never_meet<<<1, 64>>>(Cells(), fixed ? 1 : 2); }

__global__ void shift_down(int* cells) {
  cells[threadIdx.x] = __shfl_down_sync(__activemask(), threadIdx.x, 16);  // absent_lane: barrier-divergence
}
void absent_lane() {
  const Cells cells;
  shift_down<<<1, fixed ? 32 : 20>>>(cells);
  fetch(cells + 10);
}

// Races between streams, and with the host.

void streams() {
  const Cells cells, result;
  cudaStream_t producer = new_stream(), consumer = new_stream();
  fill<<<1, 1, 0, producer>>>(cells, 1);
  if (fixed) order(producer, consumer);
  copy<<<1, 1, 0, consumer>>>(result, cells);  // streams: stream-race
  cudaDeviceSynchronize();
  std::printf("%d\n", fetch(result));
}

void graph() {
  const Cells cells;
  cudaStream_t trunk = new_stream(), branch = new_stream();
  cudaGraph_t captured{};
  cudaGraphExec_t instance{};
  cudaStreamBeginCapture(trunk, cudaStreamCaptureModeGlobal);
  order(trunk, branch);
  cudaMemsetAsync(cells, 0, 4, trunk);
  if (fixed) order(trunk, branch);
  fill<<<1, 1, 0, branch>>>(cells, 1);
  order(branch, trunk);
  cudaStreamEndCapture(trunk, &captured);
  cudaGraphInstantiate(&instance, captured);
  cudaGraphLaunch(instance, trunk);  // graph: stream-race
  cudaStreamSynchronize(trunk);
}

void managed() {
  int* cell = nullptr;
  cudaMallocManaged(&cell, sizeof *cell);
  fill<<<1, 1>>>(cell, 1);
  if (fixed) cudaDeviceSynchronize();
  std::printf("%d\n", *cell);  // managed: stream-race
  cudaFree(cell);
}

__global__ void last_wins(int* cell) { *cell = blockIdx.x; }  // blocks: global-race
void blocks() {
  const Cells cell;
  last_wins<<<fixed ? 1 : 8, 1>>>(cell);
  std::printf("%d\n", fetch(cell));
}

// Correct code.

__global__ void last_block_sums(int* partial, unsigned* done, int* total) {
  __shared__ bool is_last;
  if (threadIdx.x == 0) {
    partial[blockIdx.x] = blockIdx.x;
    __threadfence();
    is_last = atomicInc(done, gridDim.x) == gridDim.x - 1;
    __threadfence();
  }
  __syncthreads();
  if (is_last) atomicAdd(total, partial[threadIdx.x]);
  if (is_last && threadIdx.x == 0) *done = 0;
}

__global__ void scratch_from_heap(int* cells) {
  int* volatile own = new int(blockIdx.x);
  cells[blockIdx.x] = *own;
  delete own;
}

// Its destructor drops the list, and leaves the memory to the driver.
std::vector<int*> pool;

__global__ void look_back(volatile int* ready, int* prefix) {
  const int block = blockIdx.x;
  while (block > 0 && ready[block - 1] == 0) __nanosleep(10);
  __threadfence();
  prefix[block] = 1 + (block > 0 ? prefix[block - 1] : 0) + (block > 1 ? prefix[block - 2] : 0);
  __threadfence();
  ready[block] = 1;
}

__global__ void agree(int* flag) { *flag = 1; }

__global__ void largest(int* cell) {
  for (int seen = *cell, expected = -1; seen != expected;)
    expected = seen, seen = atomicCAS(cell, seen, max(seen, threadIdx.x));
}

__global__ void whole_grid(int* cells) {
  cells[blockIdx.x] = 1;
  cg::this_grid().sync();
  cells[64 + blockIdx.x] = cells[gridDim.x - 1 - blockIdx.x];
}

struct alignas(16) Padded {
  char tag;
  double value;
};
__global__ void set_fields(Padded* items) { items->tag = 1, items->value = 2; }
__global__ void copy_whole(int4* items) { items[1] = items[0]; }

void idioms() {
  last_block_sums<<<64, 64>>>(Cells(), reinterpret_cast<unsigned*>(Cells().at), Cells());
  look_back<<<64, 1>>>(Cells(), Cells());
  scratch_from_heap<<<8, 1>>>(Cells());
  pool.push_back(zeros(1));
  agree<<<4, 64>>>(Cells());
  largest<<<4, 64>>>(Cells());
  Cells cells;
  void* arguments[]{&cells.at};
  cudaLaunchCooperativeKernel(whole_grid, 16, 32, arguments);
  Padded *items = nullptr, back[2];
  cudaMalloc(&items, sizeof back);
  set_fields<<<1, 1>>>(items);
  copy_whole<<<1, 1>>>(reinterpret_cast<int4*>(items));
  cudaMemcpy(back, items, sizeof back, cudaMemcpyDefault);
  cudaFree(items);
}

void killed() {
  fixed = false;
  lanes();
  raise(SIGKILL);
}

int main(int argc, char** argv) {
  fixed = argc > 2;
#define NAMED(scenario) \
  { #scenario, scenario }
  const std::map<std::string, void (*)()> scenarios{NAMED(global_bounds),
                                                    NAMED(shared_bounds),
                                                    NAMED(constant_bounds),
                                                    NAMED(copy_bounds),
                                                    NAMED(alignment),
                                                    NAMED(ordered_free),
                                                    NAMED(undefined_address),
                                                    NAMED(lost),
                                                    NAMED(lost_amid_unmapping),
                                                    NAMED(lanes),
                                                    NAMED(fence_scope),
                                                    NAMED(atomic_scope),
                                                    NAMED(lock),
                                                    NAMED(async_copy),
                                                    NAMED(proxy),
                                                    NAMED(cluster),
                                                    NAMED(barriers),
                                                    NAMED(deadlock),
                                                    NAMED(absent_lane),
                                                    NAMED(streams),
                                                    NAMED(graph),
                                                    NAMED(managed),
                                                    NAMED(blocks),
                                                    NAMED(idioms),
                                                    NAMED(killed)};
  scenarios.at(argv[1])();
  cudaDeviceSynchronize();
}

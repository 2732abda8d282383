// Ranks on several GPUs. The first argument is a scenario, and the second a number that it takes.
#include <nccl.h>

#include <algorithm>
#include <csignal>
#include <fstream>
#include <map>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include "two_processes.h"

namespace {

using Values = std::vector<int>;
int option = 0;

struct Rank {
  int number, count;
  ncclComm_t comm;
  cudaStream_t stream;
};

Rank joined(int number, int count, ncclUniqueId id) {
  Rank rank{number, count};
  MUST(cudaSetDevice(number));
  MUST(cudaStreamCreateWithFlags(&rank.stream, cudaStreamNonBlocking));
  MUST(ncclCommInitRank(&rank.comm, count, id, number));
  return rank;
}

int in_processes(int count, void (*work)(Rank)) {
  ncclUniqueId id;
  MUST(ncclGetUniqueId(&id));
  for (int number = 0; number < count; ++number) {
    if (fork() != 0) continue;
    const Rank rank = joined(number, count, id);
    work(rank);
    MUST(cudaDeviceSynchronize());
    exit(0);
  }
  int worst = 0;
  for (int status; wait(&status) > 0;) worst = std::max(worst, WEXITSTATUS(status));
  return worst;
}

int in_threads(int count, void (*work)(Rank)) {
  ncclUniqueId id;
  MUST(ncclGetUniqueId(&id));
  std::vector<std::thread> threads;
  for (int number = 0; number < count; ++number) threads.emplace_back([=] { work(joined(number, count, id)); });
  for (std::thread& thread : threads) thread.join();
  return 0;
}

struct Buffer {
  Buffer(const Values& values, cudaStream_t owner) : size(values.size()), stream(owner) {
    MUST(cudaMallocAsync(&data, size * sizeof(int), stream));
    MUST(cudaMemcpyAsync(data, values.data(), size * sizeof(int), cudaMemcpyDefault, stream));
  }
  Buffer(const Buffer&) = delete;
  ~Buffer() { cudaFreeAsync(data, stream); }

  Values read() const {
    Values values(size);
    MUST(cudaMemcpyAsync(values.data(), data, size * sizeof(int), cudaMemcpyDefault, stream));
    MUST(cudaStreamSynchronize(stream));
    return values;
  }

  int* data;
  size_t size;
  cudaStream_t stream;
};

int value_of(int rank, int index, int round) { return (rank * 7 + index * 3 + round) % 11 - 5; }

int reduced(ncclRedOp_t op, int ranks, int index, int round) {
  int result = value_of(0, index, round);
  for (int rank = 1; rank < ranks; ++rank) {
    const int value = value_of(rank, index, round);
    if (op == ncclProd) result *= value;
    if (op == ncclMax) result = std::max(result, value);
    if (op == ncclMin) result = std::min(result, value);
    if (op == ncclSum || op == ncclAvg) result += value;
  }
  return op == ncclAvg ? result / ranks : result;
}

// Every rank draws the same call, and holds its whole output buffer to the definition.
void random_call(const Rank& rank, std::mt19937& random, int round) {
  const int kind = random() % 9, count = 1 + random() % 700, root = random() % rank.count, own = rank.number;
  const auto op = static_cast<ncclRedOp_t>(random() % 5);
  Values given(count * rank.count), expected(given.size(), 99);
  for (size_t i = 0; i < given.size(); ++i) given[i] = value_of(own, i, round);
  const Buffer input(given, rank.stream), output(expected, rank.stream);
  const auto expect = [&](int length, auto value) {
    for (int i = 0; i < length; ++i) expected[i] = value(i);
  };
  const auto reduction = [&](int i) { return reduced(op, rank.count, i, round); };
  const auto gathered = [&](int i) { return value_of(i / count, i % count, round); };
  const int *in = input.data, all = given.size();
  int* out = output.data;
  if (kind == 0) {
    MUST(ncclAllReduce(in, out, count, ncclInt, op, rank.comm, rank.stream));
    expect(count, reduction);
  } else if (kind == 1) {
    MUST(ncclReduce(in, own == root ? out : nullptr, count, ncclInt, op, root, rank.comm, rank.stream));
    expect(own == root ? count : 0, reduction);
  } else if (kind == 2) {
    MUST(ncclReduceScatter(in, out, count, ncclInt, op, rank.comm, rank.stream));
    expect(count, [&](int i) { return reduction(own * count + i); });
  } else if (kind == 3) {
    MUST(ncclBroadcast(own == root ? in : nullptr, out, count, ncclInt, root, rank.comm, rank.stream));
    expect(count, [&](int i) { return value_of(root, i, round); });
  } else if (kind == 4) {
    MUST(ncclAllGather(in, out, count, ncclInt, rank.comm, rank.stream));
    expect(all, gathered);
  } else if (kind == 5) {
    MUST(ncclGather(in, out, count, ncclInt, root, rank.comm, rank.stream));
    expect(own == root ? all : 0, gathered);
  } else if (kind == 6) {
    MUST(ncclScatter(in, out, count, ncclInt, root, rank.comm, rank.stream));
    expect(count, [&](int i) { return value_of(root, own * count + i, round); });
  } else if (kind == 7) {
    MUST(ncclAlltoAll(in, out, count, ncclInt, rank.comm, rank.stream));
    expect(all, [&](int i) { return value_of(i / count, own * count + i % count, round); });
  } else {
    const int from = (own + rank.count - root) % rank.count;
    MUST(ncclGroupStart());
    MUST(ncclRecv(out, count, ncclInt, from, rank.comm, rank.stream));
    MUST(ncclSend(in, count, ncclInt, (own + root) % rank.count, rank.comm, rank.stream));
    MUST(ncclGroupEnd());
    expect(count, [&](int i) { return value_of(from, i, round); });
  }
  if (output.read() != expected) printf("rank %d is wrong in round %d, of kind %d\n", own, round, kind);
}

// A split reverses the order of the ranks in each half.
void random_calls(Rank rank) {
  Rank half{(rank.count - 1 - rank.number) / 2, (rank.count + 1 - rank.number % 2) / 2, nullptr, rank.stream};
  MUST(ncclCommSplit(rank.comm, rank.number % 2, -rank.number, &half.comm, nullptr));
  std::mt19937 random(option);
  for (int round = 0; round < 120; ++round) random_call(round % 3 == 0 ? half : rank, random, round);
  MUST(ncclCommDestroy(half.comm));
  MUST(ncclCommDestroy(rank.comm));
  if (rank.number == 0) puts("done");
}

__global__ void add(int* data, int amount) { data[threadIdx.x] += amount; }

// Launches of a graph take turns with calls in another stream.
void graph(Rank rank) {
  const Buffer first(Values(4, rank.number), rank.stream), second(Values(4, 1), rank.stream);
  cudaStream_t other;
  cudaGraph_t captured;
  cudaGraphExec_t instance;
  MUST(cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking));
  MUST(cudaStreamBeginCapture(rank.stream, cudaStreamCaptureModeThreadLocal));
  add<<<1, 4, 0, rank.stream>>>(first.data, 1);
  MUST(ncclAllReduce(first.data, first.data, 4, ncclInt, ncclSum, rank.comm, rank.stream));
  MUST(cudaStreamEndCapture(rank.stream, &captured));
  MUST(cudaGraphInstantiate(&instance, captured));
  MUST(cudaStreamSynchronize(rank.stream));
  for (int launch = 0; launch < 3; ++launch) {
    MUST(cudaGraphLaunch(instance, rank.stream));
    MUST(ncclAllReduce(second.data, second.data, 4, ncclInt, ncclSum, rank.comm, other));
  }
  MUST(cudaStreamSynchronize(other));
  printf("%d %d\n", first.read()[3], second.read()[3]);
}

// One thread drives both GPUs. The second then reads the first's memory, in order only by the collective.
int one_thread() {
  ncclComm_t comms[2];
  int* data[2];
  cudaStream_t streams[2];
  MUST(ncclCommInitAll(comms, 2, nullptr));
  for (int gpu = 0; gpu < 2; ++gpu) {
    MUST(cudaSetDevice(gpu));
    MUST(cudaDeviceEnablePeerAccess(1 - gpu, 0));
    MUST(cudaStreamCreate(&streams[gpu]));
    MUST(cudaMalloc(&data[gpu], 64 << 20));
    MUST(cudaMemsetAsync(data[gpu], 0, 64 << 20, streams[gpu]));
    add<<<1, 8, 0, streams[gpu]>>>(data[gpu], gpu + 1);
  }
  MUST(ncclGroupStart());
  for (int gpu = 0; gpu < 2 - option; ++gpu)
    MUST(ncclAllReduce(data[gpu] + 4, data[gpu] + 4, 9'000'000, ncclInt, ncclSum, comms[gpu], streams[gpu]));
  MUST(ncclGroupEnd());
  add<<<1, 4, 0, streams[1]>>>(data[0], 10);
  int results[8];
  MUST(cudaStreamSynchronize(streams[1]));
  MUST(cudaStreamSynchronize(streams[0]));
  MUST(cudaMemcpy(results, data[0], sizeof results, cudaMemcpyDefault));
  printf("%d %d\n", results[0], results[4]);
  for (int* each : data) cudaFree(each);
  return 0;
}

void mismatch(Rank rank) {
  const Buffer buffer(Values(64, 1), rank.stream);
  int* data = buffer.data;
  MUST(ncclAllReduce(data, data, 8, ncclInt, ncclSum, rank.comm, rank.stream));
  if (rank.number != 1) {
    ncclReduce(data, data, 8, ncclInt, ncclSum, 0, rank.comm, rank.stream);  // usual
  } else if (option == 0) {
    ncclAllGather(data, data + 8, 8, ncclInt, rank.comm, rank.stream);  // kind
  } else if (option == 1) {
    ncclReduce(data, data, 9, ncclInt, ncclSum, 0, rank.comm, rank.stream);  // size
  } else if (option == 2) {
    ncclReduce(data, data, 8, ncclFloat, ncclSum, 0, rank.comm, rank.stream);  // type
  } else if (option == 3) {
    ncclReduce(data, data, 8, ncclInt, ncclSum, 1, rank.comm, rank.stream);  // root
  } else {
    ncclReduce(data, data, 8, ncclInt, ncclMax, 0, rank.comm, rank.stream);  // reduction
  }
}

// With option 1, each waits before it goes on. With 2, the order is right and one rank is merely slow.
void crossed(Rank rank) {
  ncclComm_t comms[2] = {rank.comm};
  MUST(ncclCommSplit(rank.comm, 0, 0, &comms[1], nullptr));
  const Buffer buffer(Values(8, 1), rank.stream);
  for (int step = 0; step < 2; ++step) {
    if (option == 2 && rank.number == step) usleep(700'000);
    const ncclComm_t comm = comms[option == 2 ? step : step ^ rank.number];
    ncclAllReduce(buffer.data, buffer.data, 8, ncclInt, ncclSum, comm, rank.stream);  // crossed
    if (option != 0) cudaStreamSynchronize(rank.stream);
  }
  printf("%d\n", buffer.read()[0]);
}

// The option is the count. NCCL buffers only so much.
void both_send(Rank rank) {
  const Buffer out(Values(option, rank.number), rank.stream), in(Values(option, 7), rank.stream);
  ncclSend(out.data, option, ncclInt, 1 - rank.number, rank.comm, rank.stream);  // send
  ncclRecv(in.data, option, ncclInt, 1 - rank.number, rank.comm, rank.stream);
  printf("%d\n", in.read().back() + rank.number);
}

void short_receive(Rank rank) {
  const Buffer buffer(Values(8, 1), rank.stream);
  if (rank.number == 0) ncclSend(buffer.data, 8, ncclInt, 1, rank.comm, rank.stream);  // long
  if (rank.number == 1) ncclRecv(buffer.data, 6, ncclInt, 0, rank.comm, rank.stream);  // short
}

// Rank 1 is killed, or with option 1 destroys its communicator. With option 2, the others go on without it.
void loss(Rank rank) {
  const Buffer buffer(Values(8, 1), rank.stream);
  if (rank.number == 1) {
    cudaDeviceSynchronize();
    option == 1 ? void(ncclCommDestroy(rank.comm)) : void(raise(SIGKILL));
    return;
  }
  ncclAllReduce(buffer.data, buffer.data, 8, ncclInt, ncclSum, rank.comm, rank.stream);  // loss
  if (option != 2) return;
  ncclResult_t state = ncclSuccess;
  while (state == ncclSuccess && usleep(1000) == 0) MUST(ncclCommGetAsyncError(rank.comm, &state));
  int lost = 1;
  ncclComm_t rest;
  MUST(ncclCommShrink(rank.comm, &lost, 1, &rest, nullptr, NCCL_SHRINK_ABORT));
  MUST(ncclAllReduce(buffer.data, buffer.data, 8, ncclInt, ncclSum, rest, rank.stream));
  printf("%d %d\n", state, buffer.read()[0]);
}

// With option 0, nothing keeps the kernel from the buffer while the collective has it.
void overlap(Rank rank) {
  const Buffer buffer(Values(8, 1), rank.stream);
  cudaStream_t other;
  MUST(cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking));
  MUST(cudaStreamSynchronize(rank.stream));
  ncclAllReduce(buffer.data, buffer.data, 8, ncclInt, ncclSum, rank.comm, rank.stream);  // held
  if (option != 0) MUST(cudaStreamSynchronize(rank.stream));
  add<<<1, 8, 0, other>>>(buffer.data, 1);
  MUST(cudaDeviceSynchronize());
}

// The option is the count.
void unfilled(Rank rank) {
  int* data;
  MUST(cudaMalloc(&data, 8));
  MUST(ncclAllReduce(data, data, option, ncclInt, ncclSum, rank.comm, rank.stream));
  add<<<1, 1, 0, rank.stream>>>(data, 1);
  MUST(cudaStreamSynchronize(rank.stream));
  MUST(cudaFree(data));
}

int polled() {
  ncclUniqueId id;
  ncclComm_t comms[2];
  ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
  config.blocking = 0;
  MUST(ncclGetUniqueId(&id));
  for (int gpu = 0; gpu < 2; ++gpu) {
    MUST(cudaSetDevice(gpu));
    const ncclResult_t status = ncclCommInitRankConfig(&comms[gpu], 2, id, gpu, &config);
    if (gpu == 0) printf("%d\n", status);
  }
  for (const ncclComm_t comm : comms) {
    ncclResult_t state = ncclInProgress;
    while (state == ncclInProgress) MUST(ncclCommGetAsyncError(comm, &state));
    printf("%d\n", state);
  }
  return 0;
}

// Rank 0 does not poll until rank 1, which blocks, has its communicator.
int unpolled() {
  ncclUniqueId id;
  MUST(ncclGetUniqueId(&id));
  return in_two_processes(
      [&](Line line) {
        ncclComm_t comm;
        ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
        config.blocking = 0;
        printf("%d\n", ncclCommInitRankConfig(&comm, 2, id, 0, &config));
        line.meet();
        line.meet();
      },
      [&](Line line) {
        line.meet();
        joined(1, 2, id);
        puts("formed");
        line.meet();
      });
}

// With NCCL_COMM_ID, every communicator has the same id.
void same_id(Rank rank) {
  setenv("NCCL_COMM_ID", ("127.0.0.1:" + std::to_string(getppid())).c_str(), 1);
  for (int round = 0; round < 40; ++round) {
    ncclUniqueId id;
    MUST(ncclGetUniqueId(&id));
    joined(rank.number, rank.count, id);
  }
  if (rank.number == 0) puts("done");
}

// Rank 0 sends as many values as the option says, before rank 1 takes the first. Linux allows 65,530 mappings.
void backlog(Rank rank) {
  const Buffer buffer(Values(1, 7 + rank.number), rank.stream);
  ncclComm_t other;
  MUST(ncclCommSplit(rank.comm, 0, 0, &other, nullptr));
  for (int sent = 0; rank.number == 0 && sent < option; ++sent)
    MUST(ncclSend(buffer.data, 1, ncclInt, 1, rank.comm, rank.stream));
  MUST(ncclBcast(buffer.data, 1, ncclInt, 1, other, rank.stream));
  if (rank.number == 0) return;
  MUST(ncclRecv(buffer.data, 1, ncclInt, 0, rank.comm, rank.stream));
  const int received = buffer.read()[0];
  std::ifstream maps("/proc/self/maps");
  const auto mappings = std::count(std::istreambuf_iterator<char>(maps), {}, '\n');
  printf("%d %s\n", received, mappings < option ? "few mappings" : "a mapping for each");
}

// Rank 1 is killed, and a worker that it forked lives for as long as the launcher.
void orphan(Rank rank) {
  const Buffer buffer(Values(1, 1), rank.stream);
  if (const pid_t launcher = getppid(); rank.number == 1) {
    if (fork() != 0) raise(SIGKILL);
    while (kill(launcher, 0) == 0) usleep(10'000);
    _exit(0);
  }
  for (int sent = 0; sent < 1000; ++sent) MUST(ncclSend(buffer.data, 1, ncclInt, 1, rank.comm, rank.stream));
  ncclRecv(buffer.data, 1, ncclInt, 1, rank.comm, rank.stream);  // orphan
}

}  // namespace

int main(int count, char** arguments) {
  setvbuf(stdout, nullptr, _IOLBF, 0);
  if (count > 2) option = atoi(arguments[2]);
  const std::map<std::string, int (*)()> scenarios{{"random_processes", [] { return in_processes(4, random_calls); }},
                                                   {"random_threads", [] { return in_threads(3, random_calls); }},
                                                   {"graph", [] { return in_processes(2, graph); }},
                                                   {"one_thread", one_thread},
                                                   {"mismatch", [] { return in_processes(3, mismatch); }},
                                                   {"crossed", [] { return in_processes(2, crossed); }},
                                                   {"both_send", [] { return in_processes(2, both_send); }},
                                                   {"short_receive", [] { return in_processes(2, short_receive); }},
                                                   {"loss", [] { return in_processes(3, loss); }},
                                                   {"overlap", [] { return in_processes(2, overlap); }},
                                                   {"same_id", [] { return in_processes(4, same_id); }},
                                                   {"backlog", [] { return in_processes(2, backlog); }},
                                                   {"orphan", [] { return in_processes(2, orphan); }},
                                                   {"unfilled", [] { return in_processes(2, unfilled); }},
                                                   {"unpolled", unpolled},
                                                   {"polled", polled}};
  return scenarios.at(arguments[1])();
}

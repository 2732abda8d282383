// Prints what NCCL answers on one GPU. nccl_answers.txt holds the output of NCCL 2.28.9 on an H200.
#include <nccl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <vector>

// NOLINTBEGIN
#define ASK(...) printf("%s: %d\n", #__VA_ARGS__, static_cast<int>(__VA_ARGS__))

namespace {

constexpr size_t kBytes = 256;
constexpr std::array<size_t, ncclNumTypes> kWidths{1, 1, 4, 4, 8, 8, 2, 4, 8, 2, 1, 1};

ncclComm_t comm;
char *in, *out;
cudaStream_t stream;

// The bytes are finite in every type.
void start() {
  std::array<uint8_t, kBytes> bytes;
  for (size_t i = 0; i < kBytes; ++i) bytes[i] = (i * 37 + 11) & 0xb7;
  cudaMalloc(&in, kBytes);
  cudaMalloc(&out, kBytes);
  cudaMemcpy(in, bytes.data(), kBytes, cudaMemcpyDefault);
  cudaMemset(out, 0, kBytes);
  cudaStreamCreate(&stream);
  ncclCommInitAll(&comm, 1, nullptr);
}

unsigned result() {
  std::array<uint8_t, kBytes> bytes{};
  cudaMemcpy(bytes.data(), out, kBytes, cudaMemcpyDefault);
  cudaMemset(out, 0, kBytes);
  unsigned digest = 0;
  for (const uint8_t byte : bytes) digest = (digest * 31 + byte) % 1'000'003;
  return digest;
}

void values() {
  for (int number = 0; number < ncclNumTypes; ++number) {
    const auto type = static_cast<ncclDataType_t>(number);
    const size_t count = 128 / kWidths[type];
    const auto show = [&](const char* name, ncclResult_t status) {
      printf("%s of type %d: %d %u\n", name, number, status, result());
    };
    for (const ncclRedOp_t op : {ncclSum, ncclMin, ncclAvg})
      show("AllReduce", ncclAllReduce(in, out, count, type, op, comm, stream));
    const std::array<uint8_t, 8> scalar{0x3b, 0x3e, 0x41, 0x3f, 0x11, 0x22, 0xf3, 0x3f};
    ncclRedOp_t scaled;
    ncclRedOpCreatePreMulSum(&scaled, const_cast<uint8_t*>(scalar.data()), type, ncclScalarHostImmediate, comm);
    show("ReduceScatter by a scalar", ncclReduceScatter(in, out, count, type, scaled, comm, stream));
    ncclRedOpDestroy(scaled, comm);
    ncclRedOpCreatePreMulSum(&scaled, in + 16, type, ncclScalarDevice, comm);
    show("Reduce by the device's scalar", ncclReduce(in, out, count, type, scaled, 0, comm, stream));
    ncclRedOpDestroy(scaled, comm);
    show("AllGather", ncclAllGather(in, out, count, type, comm, stream));
  }
  ASK(ncclBroadcast(in, out, 5, ncclInt, 0, comm, stream) + result());
  ASK(ncclAlltoAll(in, out, 6, ncclInt, comm, stream) + result());
  ASK(ncclGather(in, out, 7, ncclInt, 0, comm, stream) + result());
  ASK(ncclScatter(in, out, 8, ncclInt, 0, comm, stream) + result());
  ASK(ncclGroupStart());
  ASK(ncclSend(in, 9, ncclInt, 0, comm, stream));
  ASK(ncclRecv(out, 9, ncclInt, 0, comm, stream));
  ASK(ncclGroupEnd());
  ASK(result());
}

void arguments() {
  const auto no_type = static_cast<ncclDataType_t>(12);
  ASK(ncclAllReduce(in, out, 1, ncclInt, ncclSum, nullptr, stream));
  ASK(ncclAllReduce(in, out, 1, no_type, ncclSum, comm, stream));
  ASK(ncclAllReduce(in, out, 1, ncclInt, static_cast<ncclRedOp_t>(5), comm, stream));
  ASK(ncclAllReduce(in, out, 1, ncclInt, static_cast<ncclRedOp_t>(-1), comm, stream));
  ASK(ncclAllReduce(nullptr, nullptr, 0, ncclInt, ncclSum, comm, stream));
  ASK(ncclReduce(in, out, 1, ncclInt, ncclSum, 1, comm, stream));
  ASK(ncclBroadcast(in, out, 1, ncclInt, -1, comm, stream));
  ASK(ncclBcast(in, 1, ncclInt, 1, comm, stream));
  ASK(ncclGather(in, out, 1, ncclInt, 1, comm, stream));
  ASK(ncclScatter(in, out, 1, ncclInt, 1, comm, stream));
  ASK(ncclAllGather(in, out, 1, no_type, comm, stream));
  ASK(ncclSend(in, 1, ncclInt, 1, comm, stream));
  ASK(ncclRecv(out, 1, ncclInt, -1, comm, stream));
  ncclRedOp_t op;
  float half = 0.5;
  ASK(ncclRedOpCreatePreMulSum(&op, &half, ncclFloat, ncclScalarHostImmediate, nullptr));
  ASK(ncclRedOpCreatePreMulSum(&op, &half, ncclFloat, ncclScalarHostImmediate, comm));
  ASK(ncclAllReduce(in, out, 1, ncclInt, op, comm, stream));
  ASK(ncclRedOpDestroy(ncclSum, comm));
  ASK(ncclRedOpDestroy(op, nullptr));
  ASK(ncclRedOpDestroy(op, comm));
  ASK(ncclRedOpDestroy(op, comm));
  ASK(ncclAllReduce(in, out, 1, ncclFloat, op, comm, stream));
  ncclResult_t state;
  ASK(ncclCommGetAsyncError(comm, &state));
  ASK(state);
}

void groups() {
  ASK(ncclGroupEnd());
  ASK(ncclGroupStart());
  ASK(ncclGroupStart());
  ASK(ncclAllReduce(in, out, 4, ncclInt, ncclSum, comm, stream));
  ASK(ncclGroupEnd());
  ASK(ncclGroupEnd());
  ASK(result());
  ASK(ncclGroupStart());
  ASK(ncclReduce(in, out, 1, ncclInt, ncclSum, 1, comm, stream));
  ASK(ncclGroupEnd());
  ASK(ncclGroupStart());
  ASK(ncclGroupEnd());
}

void unmatched_send() { ASK(ncclSend(in, 1, ncclInt, 0, comm, stream)); }

void communicators() {
  int number = 7;
  ASK(ncclGetVersion(nullptr));
  ASK(ncclGetUniqueId(nullptr));
  ASK(ncclCommCount(comm, &number) + number);
  ASK(ncclCommUserRank(comm, &number) + number);
  ASK(ncclCommCuDevice(comm, &number) + number);
  ASK(ncclCommCount(nullptr, &number));
  ASK(ncclCommCount(comm, nullptr));
  ASK(ncclCommGetAsyncError(comm, nullptr));
  ncclUniqueId id;
  ncclComm_t made, two[2];
  ncclGetUniqueId(&id);
  ASK(ncclCommInitRank(nullptr, 1, id, 0));
  ASK(ncclCommInitRank(&made, 0, id, 0));
  ASK(ncclCommInitRank(&made, 1, id, 1));
  ASK(ncclCommInitRank(&made, 1, id, -1));
  ncclConfig_t blank{}, config = NCCL_CONFIG_INITIALIZER;
  ASK(ncclCommInitRankConfig(&made, 1, id, 0, &blank));
  config.blocking = 2;
  ASK(ncclCommInitRankConfig(&made, 1, id, 0, &config));
  config.blocking = 1;
  config.minCTAs = 9;
  config.maxCTAs = 3;
  ASK(ncclCommInitRankConfig(&made, 1, id, 0, &config));
  ASK(ncclCommInitRankConfig(&made, 1, id, 0, nullptr));
  ASK(ncclCommFinalize(made));
  ASK(ncclCommFinalize(made));
  ASK(ncclCommDestroy(made));
  const int same[] = {0, 0}, absent[] = {5};
  ASK(ncclCommInitAll(two, 2, same));
  ASK(ncclCommInitAll(two, 1, absent));
  ASK(ncclCommInitAll(two, -1, nullptr));
  ASK(ncclCommInitAll(nullptr, 1, nullptr));
  ASK(ncclCommSplit(comm, NCCL_SPLIT_NOCOLOR, 0, &made, nullptr));
  ASK(made == nullptr);
  ASK(ncclCommSplit(comm, 3, 0, nullptr, nullptr));
  ASK(ncclCommSplit(comm, 3, 0, &made, nullptr));
  ASK(ncclAllGather(in, out, 3, ncclInt, made, stream) + result());
  ASK(ncclCommAbort(made));
  ASK(ncclCommShrink(comm, nullptr, 0, &made, nullptr, 0));
  ASK(ncclCommDestroy(nullptr));
  ASK(ncclCommAbort(nullptr));
  ASK(ncclCommFinalize(nullptr));
  void *memory, *registered;
  ASK(ncclMemAlloc(&memory, 1000));
  ASK(ncclCommRegister(comm, memory, 1000, &registered));
  ASK(ncclCommDeregister(comm, registered));
  ASK(ncclMemFree(memory));
  ASK(ncclCommRevoke(comm, 0));
  ASK(ncclAllReduce(in, out, 4, ncclInt, ncclSum, comm, stream));
  for (int status = 0; status <= 9; ++status) printf("%s\n", ncclGetErrorString(static_cast<ncclResult_t>(status)));
}

void duplicate_gpu() {
  ncclUniqueId id;
  ncclComm_t two[2];
  ncclGetUniqueId(&id);
  ASK(ncclGroupStart());
  ASK(ncclCommInitRank(&two[0], 2, id, 0));
  ASK(ncclCommInitRank(&two[1], 2, id, 1));
  ASK(ncclGroupEnd());
}

}  // namespace

// A mistake may spoil a communicator, so each part has a process of its own.
int main() {
  setvbuf(stdout, nullptr, _IOLBF, 0);
  for (void (*part)() : {values, arguments, groups, unmatched_send, communicators, duplicate_gpu}) {
    if (fork() == 0) {
      alarm(20);
      start();
      part();
      cudaDeviceSynchronize();
      _exit(0);
    }
    int status;
    wait(&status);
    ASK(status);
  }
}
// NOLINTEND

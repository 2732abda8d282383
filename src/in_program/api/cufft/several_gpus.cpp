// Plans for several GPUs, and the descriptors of their data. Each call waits for its work on all of them.
#include "in_program/api/cufft/distribution.h"
#include "in_program/api/cufft/execution.h"
#include "in_program/api/libraries/device_memory.h"
#include "in_program/api/libraries/work.h"
#include "in_program/api/stream_work.h"
#include "in_program/api/transfers.h"

namespace wg::api::cufft {
namespace {

// Makes a GPU this thread's for a while.
class OnGpu {
 public:
  explicit OnGpu(int ordinal) {
    const driver::Context& owner = simulator().context_on(simulator().device(ordinal));
    this_thread().contexts.push_back(static_cast<CUcontext>(owner.handle));
  }
  OnGpu(const OnGpu&) = delete;
  OnGpu& operator=(const OnGpu&) = delete;
  ~OnGpu() { this_thread().contexts.pop_back(); }
};

// It is a copy, as another thread may destroy the plan while this one waits.
struct SharedPlan : Plan {
  explicit SharedPlan(const Plan& plan) : Plan(plan), distribution(*shape, gpus.size()) {}

  // Starts when the plan's stream has drained, and returns when the work that `give(gpu)` queued on each has.
  void on_each_gpu(const std::function<void(u64 gpu)>& give) const {
    if (stream != nullptr) uncaptured_stream(stream)->synchronize();
    std::vector<std::shared_ptr<driver::Stream>> busy;
    for (u64 gpu = 0; gpu < gpus.size(); ++gpu) {
      const OnGpu on(gpus[gpu]);
      busy.push_back(uncaptured_stream(cudaStreamLegacy));
      give(gpu);
    }
    for (const std::shared_ptr<driver::Stream>& each : busy) each->synchronize();
  }

  const cudaXtDesc& pieces_of(const cudaLibXtDesc* data) const {
    require_valid(data != nullptr && data->descriptor != nullptr && data->descriptor->nGPUs == std::ssize(gpus),
                  "a descriptor is null, or for another number of GPUs than the plan");
    return *data->descriptor;
  }

  void require_start(int format) const {
    if (distribution.takes(format)) return;
    refuse(distribution.is_line() ? CUFFT_INVALID_TYPE : CUFFT_INTERNAL_ERROR,
           "the descriptor has a format that this plan cannot start from");
  }

  Distribution distribution;
};

SharedPlan shared_plan_at(cufftHandle handle) {
  const Plan& plan = made_plan_at(handle);
  if (plan.gpus.empty()) throw not_modelled(text("{} with a plan for one GPU", called().name()));
  return SharedPlan(plan);
}

// The host's copy of all of one transform's data, which the GPUs exchange theirs through.
class Staging final : public hooks::StandInMemory {
 public:
  explicit Staging(const Shape& shape) : bytes_(shape.member_bytes(shape.complex())) {}

  u8* reach(const hooks::Lines& lines) override { return bytes_.data() + lines.address; }

 private:
  std::vector<u8> bytes_;
};

void exchange(const SharedPlan& plan, const std::shared_ptr<Staging>& staging, const cudaLibXtDesc* data,
              bool written) {
  const cudaXtDesc& pieces = plan.pieces_of(data);
  const Type type = plan.shape->complex();
  // The program need not have written the padding of a real signal's rows.
  const bool reads_signal = !written && !plan.shape->input.type.is_complex;
  const u64 row = plan.shape->extents(type).back() * type.bytes();
  const u64 used = plan.shape->lengths.back() * type.real().bytes();
  plan.on_each_gpu([&](u64 gpu) {
    const std::vector<Block> blocks = plan.distribution.blocks_on(gpu, data->subFormat);
    const u64 bytes = blocks.size() * blocks[0].bytes();
    hooks::Lines lines{
        written ? "output" : "input", written, address_of(pieces.data[gpu]), bytes, 1, 0, type.bytes(), type.name()};
    if (reads_signal) {
      lines.bytes = used;
      lines.count = bytes / row;
      lines.pitch = row;
    }
    const auto move = [=](const blas::Member& member, i64 /*part*/) {
      u8* own = member.memory().reach(lines);
      for (const Block& block : blocks) {
        for (u64 line = 0; line < block.rows; ++line, own += block.width) {
          u8* const whole = staging->reach({.address = block.offset + line * block.pitch});
          std::memcpy(written ? own : whole, written ? whole : own, block.width);
        }
      }
    };
    queue(blas::Job{.run = move, .bytes = static_cast<double>(bytes)}, cudaStreamLegacy);
  });
}

void execute_spread(cufftHandle handle, cudaLibXtDesc* input, cudaLibXtDesc* output, int direction) {
  const SharedPlan plan = shared_plan_at(handle);
  const cudaXtDesc &from = plan.pieces_of(input), &to = plan.pieces_of(output);
  check_execution(plan, direction);
  plan.require_start(input->subFormat);
  if (plan.distribution.is_batch()) {
    return plan.on_each_gpu([&](u64 gpu) {
      Shape own = *plan.shape;
      own.batch = plan.distribution.members_on(gpu);
      if (own.batch != 0)
        queue(job_of(own, address_of(from.data[gpu]), address_of(to.data[gpu]), direction), cudaStreamLegacy);
    });
  }
  if (input != output && !plan.distribution.is_line())
    refuse(CUFFT_EXEC_FAILED, "a single transform on several GPUs must be in place");
  const auto staging = std::make_shared<Staging>(*plan.shape);
  exchange(plan, staging, input, false);
  plan.on_each_gpu([&](u64 gpu) {
    if (gpu != 0) return;
    blas::Job job = job_of(*plan.shape, 0, 0, direction);
    job.run = [staging, run = job.run](const blas::Member& /*own*/, i64 part) { run({*staging, 0}, part); };
    queue(job, cudaStreamLegacy);
  });
  output->subFormat = Distribution::format_after(input->subFormat);
  exchange(plan, staging, output, true);
}

template <int kDirection>
void execute_real_spread(cufftHandle handle, cudaLibXtDesc* input, cudaLibXtDesc* output) {
  execute_spread(handle, input, output, kDirection);
}

void copy_with_host(const SharedPlan& plan, const cudaLibXtDesc* data, const void* host, bool is_upload) {
  const cudaXtDesc& pieces = plan.pieces_of(data);
  require_valid(host != nullptr, "the host's pointer is null");
  if (is_upload) plan.require_start(data->subFormat);
  plan.on_each_gpu([&](u64 gpu) {
    u64 address = address_of(pieces.data[gpu]);
    for (const Block& block : plan.distribution.blocks_on(gpu, data->subFormat)) {
      const driver::Region own{address, block.width}, whole{address_of(host) + block.offset, block.pitch};
      submit(copy_of(is_upload ? own : whole, is_upload ? whole : own, {block.width, block.rows}, {}), kBlocking);
      address += block.bytes();
    }
  });
}

void restore_order(const SharedPlan& plan, cudaLibXtDesc* to, const cudaLibXtDesc* from) {
  if (plan.distribution.is_batch() || plan.shape->is_real())
    throw not_modelled("cufftXtMemcpy between descriptors, for a batch or a real transform");
  plan.pieces_of(to);
  plan.pieces_of(from);
  if (from->subFormat != CUFFT_XT_FORMAT_INPLACE_SHUFFLED)
    refuse(CUFFT_INTERNAL_ERROR,
           "a copy between descriptors restores the natural order, and its source is not shuffled");
  const auto staging = std::make_shared<Staging>(*plan.shape);
  exchange(plan, staging, from, false);
  to->subFormat = CUFFT_XT_FORMAT_INPLACE;
  exchange(plan, staging, to, true);
}

void copy(cufftHandle handle, void* to, void* from, cufftXtCopyType type) {
  const SharedPlan plan = shared_plan_at(handle);
  auto *const target = static_cast<cudaLibXtDesc*>(to), *const source = static_cast<cudaLibXtDesc*>(from);
  switch (type) {
    case CUFFT_COPY_HOST_TO_DEVICE: return copy_with_host(plan, target, from, true);
    case CUFFT_COPY_DEVICE_TO_HOST: return copy_with_host(plan, source, to, false);
    case CUFFT_COPY_DEVICE_TO_DEVICE: return restore_order(plan, target, source);
    default: refuse(CUFFT_INVALID_VALUE, "there is no such type of copy");
  }
}

void free_descriptor(cudaLibXtDesc* data) {
  if (data == nullptr) return;
  const cudaXtDesc& pieces = *data->descriptor;
  for (int gpu = 0; gpu < pieces.nGPUs; ++gpu) {
    const OnGpu on(pieces.GPUs[gpu]);
    free_on_device(pieces.data[gpu]);
  }
  delete data->descriptor;
  delete data;
}

void allocate(cufftHandle handle, cudaLibXtDesc** result, cufftXtSubFormat format) {
  const SharedPlan plan = shared_plan_at(handle);
  require_valid(result != nullptr && static_cast<u32>(format) <= CUFFT_XT_FORMAT_1D_INPUT_SHUFFLED,
                "the place for the descriptor is null, or there is no such format");
  if (format == CUFFT_XT_FORMAT_1D_INPUT_SHUFFLED && !plan.distribution.is_line())
    refuse(CUFFT_INVALID_PLAN, "that format is for a single transform of rank 1");
  auto* const data = new cudaLibXtDesc{.descriptor = new cudaXtDesc{}, .subFormat = format};
  cudaXtDesc& pieces = *data->descriptor;
  try {
    for (const int ordinal : plan.gpus) {
      const int gpu = pieces.nGPUs++;
      const OnGpu on(pieces.GPUs[gpu] = ordinal);
      pieces.size[gpu] = plan.distribution.bytes_on(gpu, format);
      pieces.data[gpu] = allocate_on_device(pieces.size[gpu]);
    }
  } catch (const driver::Error&) {
    free_descriptor(data);
    throw;
  }
  *result = data;
}

void set_gpus(cufftHandle handle, int count, const int* ordinals) {
  Plan& plan = plan_at(handle);
  if (plan.shape) refuse(CUFFT_INVALID_PLAN, "its handle has a plan already", "choose the GPUs before making the plan");
  require_valid(count >= 2 && count <= 16 && ordinals != nullptr, "it needs a list of 2 to 16 GPUs");
  for (const int ordinal : std::span(ordinals, count)) {
    if (ordinal < 0 || ordinal >= std::ssize(simulator().hardware().devices))
      refuse(CUFFT_INVALID_DEVICE, text("there is no GPU {}", ordinal), "simulate more with --devices");
  }
  plan.gpus.assign(ordinals, ordinals + count);
}

void query(cufftHandle handle, void* answer, cufftXtQueryType type) {
  const Plan& plan = made_plan_at(handle);
  require_valid(answer != nullptr && type == CUFFT_QUERY_1D_FACTORS, "the answer is null, or there is no such query");
  if (plan.gpus.empty() || !SharedPlan(plan).distribution.is_line())
    refuse(CUFFT_INVALID_PLAN, "only a single transform of rank 1 on several GPUs has factors");
  *static_cast<cufftXt1dFactors*>(answer) = SharedPlan(plan).distribution.factors();
}

}  // namespace

WG_LIBRARY(cufftXtSetGPUs, set_gpus);
WG_LIBRARY(cufftXtQueryPlan, query);
WG_LIBRARY(cufftXtMalloc, allocate);
WG_LIBRARY(cufftXtFree, free_descriptor);
WG_LIBRARY(cufftXtMemcpy, copy);
WG_LIBRARY(cufftXtExecDescriptor, execute_spread);
WG_LIBRARY(cufftXtExecDescriptorC2C, execute_spread);
WG_LIBRARY(cufftXtExecDescriptorZ2Z, execute_spread);
WG_LIBRARY(cufftXtExecDescriptorR2C, execute_real_spread<CUFFT_FORWARD>);
WG_LIBRARY(cufftXtExecDescriptorD2Z, execute_real_spread<CUFFT_FORWARD>);
WG_LIBRARY(cufftXtExecDescriptorC2R, execute_real_spread<CUFFT_INVERSE>);
WG_LIBRARY(cufftXtExecDescriptorZ2D, execute_real_spread<CUFFT_INVERSE>);

}  // namespace wg::api::cufft

#include "in_program/api/work.h"

#include "in_program/api/launch_attributes.h"
#include "in_program/api/newer_calls.h"
#include "machine/driver/graph/replay.h"
#include "machine/driver/launch.h"

namespace wg::api {
namespace {

using driver::Extent;
using driver::Region;
using driver::Side;

struct Format {
  CUarray_format type;
  int bits;
  cudaChannelFormatKind kind;
};

constexpr auto kFormats = std::to_array<Format>({
    {CU_AD_FORMAT_UNSIGNED_INT8, 8, cudaChannelFormatKindUnsigned},
    {CU_AD_FORMAT_UNSIGNED_INT16, 16, cudaChannelFormatKindUnsigned},
    {CU_AD_FORMAT_UNSIGNED_INT32, 32, cudaChannelFormatKindUnsigned},
    {CU_AD_FORMAT_SIGNED_INT8, 8, cudaChannelFormatKindSigned},
    {CU_AD_FORMAT_SIGNED_INT16, 16, cudaChannelFormatKindSigned},
    {CU_AD_FORMAT_SIGNED_INT32, 32, cudaChannelFormatKindSigned},
    {CU_AD_FORMAT_HALF, 16, cudaChannelFormatKindFloat},
    {CU_AD_FORMAT_FLOAT, 32, cudaChannelFormatKindFloat},
});

template <class Work>
void submit_transfer(const Work& work, Order order) {
  const std::shared_ptr<driver::Stream> stream =
      order.blocking ? uncaptured_stream(order.stream) : simulator().stream(order.stream);
  if (work.extent.empty()) return;
  issue(work, *stream);
  const driver::Allocation* target = order.blocking ? simulator().memory().find(work.to.address) : nullptr;
  if (order.blocking && (blocks_host(work) || (target != nullptr && target->has_blocking_copies))) stream->drain();
}

// A box at a position in linear memory, whose pitch and height are 0 where the program gives none.
Region region_in(u64 start, u64 pitch, u64 height, const Extent& position, const Extent& box) {
  require(pitch == 0 || u128{position.width} + box.width <= pitch);
  require(height == 0 || u128{position.height} + box.height <= height);
  const u64 row = pitch != 0 ? pitch : box.width;
  const u64 slice = row * (height != 0 ? height : box.height);
  const u64 address = start + position.width + position.height * row + position.depth * slice;
  // A position may not lead from one allocation into another. Mappings and registered memory may be run past.
  using Kind = driver::Allocation::Kind;
  const driver::Allocation* owner = simulator().memory().find(start);
  require(owner == nullptr || owner->kind == Kind::kMapped || owner->kind == Kind::kRegistered ||
          owner->holds(address, 1));
  return {address, row, slice};
}

// One end of a copy that the driver API describes.
struct End {
  CUmemorytype type;
  const void* host;
  CUdeviceptr device;
  CUarray array;
  Extent position;
  u64 pitch, height;

  Side side() const {
    require(type >= CU_MEMORYTYPE_HOST && type <= CU_MEMORYTYPE_UNIFIED);
    return type == CU_MEMORYTYPE_HOST ? Side::kHost : type == CU_MEMORYTYPE_UNIFIED ? Side::kUnknown : Side::kDevice;
  }
  Region region(const Extent& box) const {
    if (type != CU_MEMORYTYPE_ARRAY)
      return region_in(type == CU_MEMORYTYPE_HOST ? address_of(host) : device, pitch, height, position, box);
    require(array != nullptr);
    return array_at(array).region(position, box);
  }
};

[[noreturn]] void refuse_extra(const driver::Kernel& kernel, const std::string& cause) {
  throw driver::RefusedLaunch(kernel, {"its list of extra options is invalid", cause,
                                       "pass either kernelParams, or a list with CU_LAUNCH_PARAM_BUFFER_POINTER and "
                                       "CU_LAUNCH_PARAM_BUFFER_SIZE that ends in CU_LAUNCH_PARAM_END"});
}

std::vector<u8> unpack_extra(const driver::Kernel& kernel, Arguments arguments) {
  void** extra = arguments.extra;
  const u8* packed = nullptr;
  size_t size = 0;
  for (; extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
    if (extra[0] != CU_LAUNCH_PARAM_BUFFER_POINTER && extra[0] != CU_LAUNCH_PARAM_BUFFER_SIZE)
      refuse_extra(kernel, text("{:#x} is no tag", address_of(extra[0])));
    if (extra[1] == nullptr) refuse_extra(kernel, "a tag's value is null");
    if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER) packed = static_cast<const u8*>(extra[1]);
    if (extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE) size = *static_cast<const size_t*>(extra[1]);
  }
  std::vector<u8> parameters(kernel.info.parameter_bytes);
  if (!parameters.empty() && (packed == nullptr || size == 0))
    refuse_extra(kernel, "it gives no bytes, and the kernel has parameters");
  if (size > parameters.size()) {
    throw driver::RefusedLaunch(kernel,
                                {"its arguments are larger than its parameters",
                                 text("the buffer has {} bytes, and the kernel takes {}", size, parameters.size()),
                                 "match the kernel's types, and count no padding after the last argument",
                                 arguments.are_for_node ? cudaErrorInvalidValue : cudaErrorLaunchOutOfResources});
  }
  std::copy_n(packed, size, parameters.begin());
  return parameters;
}

std::shared_ptr<driver::Kernel> kernel_to_launch(const void* function, driver::Context& context) {
  const std::shared_ptr<CodeSymbol> symbol = simulator().kernels.find(function);
  if (symbol == nullptr) {
    throw driver::RefusedLaunch(
        "",
        {"it names no kernel",
         function == nullptr ? "the function is null" : "the function is no __global__ one, or its module is unloaded",
         "pass a kernel's own address, or a handle from a module that is still loaded",
         function == nullptr ? cudaErrorInvalidDeviceFunction : cudaErrorInvalidResourceHandle});
  }
  if (symbol->unit->home != nullptr && symbol->unit->home != &context) {
    throw driver::RefusedLaunch(
        symbol->name,
        {"it belongs to another context", "its module was loaded in one context, and the launch is in another",
         "load the module in each context, or load it as a library", cudaErrorInvalidResourceHandle});
  }
  const std::shared_ptr<driver::Kernel> kernel = symbol->unit->module_in(context).kernel(symbol->name);
  if (kernel == nullptr) {
    throw driver::RefusedLaunch(
        symbol->name,
        {"the code for this GPU lacks it", text("the image that {} loads has no such kernel", context.gpu().name),
         "define and instantiate the kernel whatever __CUDA_ARCH__ is", cudaErrorSymbolNotFound});
  }
  return kernel;
}

}  // namespace

cudaStream_t create_stream(driver::Context& owner, unsigned flags, int priority) {
  using Kind = driver::Stream::Kind;
  require(flags <= cudaStreamNonBlocking);
  const auto stream = owner.create_stream(flags == cudaStreamNonBlocking ? Kind::kNonBlocking : Kind::kBlocking);
  set_stream_attribute(*stream, cudaLaunchAttributePriority, {.priority = priority});
  return simulator().streams.add<cudaStream_t>(stream);
}

void issue(driver::Work work, driver::Stream& stream) {
  simulator().captures.check_use(stream);
  driver::CapturingStream* captured = simulator().captures.find(stream);
  if (captured == nullptr) return perform(work, stream);
  auto* fill = std::get_if<driver::Fill>(&work);
  if (fill == nullptr) return captured->add(std::move(work));
  // A fill's node has two dimensions.
  for (u64 slices = std::exchange(fill->extent.depth, 1); slices > 0;
       --slices, fill->to.address += fill->to.slice_pitch)
    captured->add(*fill);
}

std::shared_ptr<driver::Stream> uncaptured_stream(cudaStream_t handle) {
  std::shared_ptr<driver::Stream> stream = simulator().stream(handle);
  simulator().captures.check_use(*stream);
  if (const auto* captured = simulator().captures.find(*stream)) captured->fail(cudaErrorStreamCaptureUnsupported);
  return stream;
}

Direction Direction::of(cudaMemcpyKind kind) {
  switch (kind) {
    case cudaMemcpyHostToHost: return {Side::kHost, Side::kHost};
    case cudaMemcpyHostToDevice: return {Side::kDevice, Side::kHost};
    case cudaMemcpyDeviceToHost: return {Side::kHost, Side::kDevice};
    case cudaMemcpyDeviceToDevice: return {Side::kDevice, Side::kDevice};
    case cudaMemcpyDefault: return {};
  }
  throw driver::Error(cudaErrorInvalidMemcpyDirection);
}

driver::Copy copy_of(const Region& to, const Region& from, const Extent& extent, Direction direction) {
  driver::Memory& memory = simulator().memory();
  if (extent.empty()) return {};
  const bool one_line = extent.height == 1 && extent.depth == 1;
  require(one_line || (to.pitch >= extent.width && from.pitch >= extent.width), cudaErrorInvalidPitchValue);
  return {checked_region(memory, to, extent, direction.to, memory::kAnyWriting),
          checked_region(memory, from, extent, direction.from, memory::kAnyReading), extent};
}

// With an array at either end, widths count its texels.
driver::Copy copy_of(const cudaMemcpy3DParms& given) {
  if (Extent{given.extent.width, given.extent.height, given.extent.depth}.empty()) return {};
  cudaArray_t either = given.srcArray != nullptr ? given.srcArray : given.dstArray;
  const u64 unit = either != nullptr ? array_at(either).texels.texel_bytes() : 1;
  const Extent box{given.extent.width * unit, given.extent.height, given.extent.depth};
  const auto region = [&](cudaArray_t array, const cudaPitchedPtr& linear, const cudaPos& at) -> Region {
    require((array == nullptr) != (linear.ptr == nullptr));
    if (array != nullptr) return array_at(array).region({at.x * unit, at.y, at.z}, box);
    require(box.width <= linear.pitch || (box.height <= 1 && box.depth <= 1), cudaErrorInvalidPitchValue);
    require(box.depth <= 1 || box.height <= linear.ysize, cudaErrorInvalidPitchValue);
    return region_in(address_of(linear.ptr), linear.pitch, linear.ysize, {at.x, at.y, at.z}, box);
  };
  const Region to = region(given.dstArray, given.dstPtr, given.dstPos),
               from = region(given.srcArray, given.srcPtr, given.srcPos);
  return copy_of(to, from, box, Direction::of(given.kind));
}

driver::Copy copy_of(const CUDA_MEMCPY3D& given) {
  const Extent box{given.WidthInBytes, given.Height, given.Depth};
  if (box.empty()) return {};
  const End to{
      given.dstMemoryType, given.dstHost,  given.dstDevice, given.dstArray, {given.dstXInBytes, given.dstY, given.dstZ},
      given.dstPitch,      given.dstHeight};
  const End from{
      given.srcMemoryType, given.srcHost,  given.srcDevice, given.srcArray, {given.srcXInBytes, given.srcY, given.srcZ},
      given.srcPitch,      given.srcHeight};
  return copy_of(to.region(box), from.region(box), box, {to.side(), from.side()});
}

driver::Copy copy_of(const void* symbol, bool to_symbol, const void* other, size_t bytes, size_t offset,
                     cudaMemcpyKind kind) {
  if (bytes == 0) return {};
  const driver::Variable variable = variable_at(symbol);
  if (offset > variable.size || bytes > variable.size - offset) {
    instruments().tell(&hooks::DriverWatcher::overran_variable, variable.size, offset, bytes);
    throw driver::Error(cudaErrorInvalidValue);
  }
  const Direction direction = Direction::of(kind);
  require((to_symbol ? direction.to : direction.from) != Side::kHost, cudaErrorInvalidMemcpyDirection);
  const Region inside{variable.address + offset}, outside = region_at(other);
  return copy_of(to_symbol ? inside : outside, to_symbol ? outside : inside, {bytes}, direction);
}

driver::Fill fill_of(const Region& to, const Extent& extent, u32 pattern, u32 pattern_bytes) {
  driver::Memory& memory = simulator().memory();
  if (extent.empty()) return {};
  const bool is_one_line = extent.height == 1 && extent.depth == 1;
  require(to.address % pattern_bytes == 0 &&
          (is_one_line || (to.pitch >= extent.width && to.pitch % pattern_bytes == 0)));
  return {checked_region(memory, to, extent, Side::kDevice, memory::kAnyWriting), extent, pattern, pattern_bytes};
}

driver::SemaphoreBatch batch_of(std::span<const CUstreamBatchMemOpParams> operations) {
  using namespace device::host;
  constexpr std::array kTests{kAcquireCircular, kAcquireEqual, kAcquireAnd, kAcquireNor};  // In the order of the flags.
  driver::SemaphoreBatch batch;
  for (const CUstreamBatchMemOpParams& given : operations) {
    const CUstreamBatchMemOpType type = given.operation;
    constexpr u32 kAtomicReduction = 8;
    if (type == kAtomicReduction && driver_knows(13010)) throw not_modelled("a stream's atomic reduction");
    require(type >= CU_STREAM_MEM_OP_WAIT_VALUE_32 && type <= CU_STREAM_MEM_OP_BARRIER);
    if (type == CU_STREAM_MEM_OP_BARRIER) continue;  // Every write is seen at once.
    const bool waits = type == CU_STREAM_MEM_OP_WAIT_VALUE_32 || type == CU_STREAM_MEM_OP_WAIT_VALUE_64;
    const auto& step = given.waitValue;  // A write has the same layout.
    require(type != CU_STREAM_MEM_OP_FLUSH_REMOTE_WRITES && (step.flags & CU_STREAM_WAIT_VALUE_FLUSH) == 0,
            cudaErrorNotSupported);
    const u64 bytes = type >= CU_STREAM_MEM_OP_WAIT_VALUE_64 ? 8 : 4;
    require(step.flags < (waits ? kTests.size() : 1) && step.address % bytes == 0);
    checked_region(simulator().memory(), {step.address}, {bytes}, Side::kDevice, memory::kAllRights);
    batch.steps.push_back({step.address, step.value64 & low_mask(8 * static_cast<unsigned>(bytes)),
                           (waits ? kTests[step.flags] : kRelease | kIdleFirst) | (bytes == 8 ? kWidePayload : 0)});
  }
  return batch;
}

void submit(const driver::Copy& copy, Order order) { submit_transfer(copy, order); }
void submit(const driver::Fill& fill, Order order) { submit_transfer(fill, order); }

driver::KernelLaunch launch_of(const void* function, driver::Context& context, dim3 grid, dim3 block,
                               size_t shared_bytes, Arguments arguments) {
  driver::KernelLaunch launch{
      kernel_to_launch(function, context), {grid.x, grid.y, grid.z}, {block.x, block.y, block.z}};
  if (arguments.each != nullptr && arguments.extra != nullptr)
    refuse_extra(*launch.kernel, "the launch has kernelParams too");
  launch.parameters = arguments.extra != nullptr ? unpack_extra(*launch.kernel, arguments)
                                                 : pack_parameters(*launch.kernel, arguments.each);
  launch.dynamic_shared_bytes = low_word(shared_bytes);  // The card reads no more.
  launch.function = function;
  return launch;
}

sm::TexelLayout layout_of(const cudaChannelFormatDesc& format) {
  if (format.f > cudaChannelFormatKindNone)
    throw not_modelled(text("channel format kind {}", static_cast<int>(format.f)));
  const u8 channels = format.w != 0 ? 4 : format.y != 0 ? 2 : 1;
  const bool uniform =
      format.y == (channels >= 2 ? format.x : 0) && format.z == format.w && format.w == (channels == 4 ? format.x : 0);
  const bool known_size = format.x == 32 || format.x == 16 || (format.x == 8 && format.f != cudaChannelFormatKindFloat);
  require(uniform && known_size && format.f != cudaChannelFormatKindNone, cudaErrorInvalidChannelDescriptor);
  return {.kind = format.f == cudaChannelFormatKindFloat    ? sm::TexelLayout::Kind::kFloat
                  : format.f == cudaChannelFormatKindSigned ? sm::TexelLayout::Kind::kSigned
                                                            : sm::TexelLayout::Kind::kUnsigned,
          .channels = channels,
          .channel_bytes = static_cast<u8>(format.x / 8)};
}

cudaChannelFormatDesc format_of(CUarray_format type, unsigned channels) {
  if (type > CU_AD_FORMAT_FLOAT) throw not_modelled(text("array format {:#x}", static_cast<int>(type)));
  const auto* found = std::ranges::find(kFormats, type, &Format::type);
  require(found != kFormats.end() && (channels == 1 || channels == 2 || channels == 4));
  const int second = channels >= 2 ? found->bits : 0, later = channels == 4 ? found->bits : 0;
  return {found->bits, second, later, later, found->kind};
}

CUarray_format type_of(const sm::TexelLayout& texels) {
  return std::ranges::find_if(kFormats,
                              [&](const Format& format) {
                                return format.bits == 8 * texels.channel_bytes &&
                                       layout_of(format_of(format.type, 1)).kind == texels.kind;
                              })
      ->type;
}

const driver::Array& array_at(const void* handle) {
  context();
  return simulator().arrays.get(handle)->array;
}

driver::Variable variable_at(const void* symbol) {
  driver::Context& current = context();
  std::shared_ptr<CodeSymbol> found = simulator().variables.find(symbol);
  for (auto unit = simulator().units.begin(); found == nullptr && unit != simulator().units.end(); ++unit) {
    if (const std::string* name = unit->second->managed_at(symbol))
      found = std::make_shared<CodeSymbol>(CodeSymbol{unit->second, *name});
  }
  require(found != nullptr, cudaErrorInvalidSymbol);
  const std::optional<driver::Variable> variable = found->unit->module_in(current).variable(found->name);
  if (!variable) throw driver::Error(cudaErrorInvalidSymbol);
  return *variable;
}

driver::Location location_of(cudaMemLocation location) {
  constexpr u32 kLocalityDomain = 6;
  if (location.type == kLocalityDomain && driver_knows(13040)) throw not_modelled("memory in a locality domain");
  require(location.type >= cudaMemLocationTypeDevice && location.type <= cudaMemLocationTypeHostNumaCurrent);
  if (location.type == cudaMemLocationTypeDevice) return {simulator().device(location.id).ordinal};
  return {.on_host = true};
}

RightsChange change_of(std::span<const cudaMemAccessDesc> descriptions, driver::Location memory) {
  const std::vector<Device>& devices = simulator().hardware().devices;
  RightsChange change;
  for (const auto& [location, flags] : descriptions) {
    const driver::Location by = location_of(location);
    require(flags == cudaMemAccessFlagsProtNone || flags == cudaMemAccessFlagsProtRead ||
            flags == cudaMemAccessFlagsProtReadWrite);
    require(!by.on_host || memory.on_host, cudaErrorNotSupported);
    if (by.on_host) continue;
    require(
        memory.on_host || by.device == memory.device || devices[by.device].card.can_reach(devices[memory.device].card),
        cudaErrorInvalidDevice);
    const memory::Rights both = memory::use_by(by.device);
    change.which |= both;
    change.given &= ~both;
    if (flags != cudaMemAccessFlagsProtNone)
      change.given |= flags == cudaMemAccessFlagsProtRead ? memory::reading_by(by.device) : both;
  }
  return change;
}

cudaMemAccessFlags access_of(memory::Rights rights, driver::Location memory, driver::Location by) {
  if (by.on_host ? memory.on_host : (rights & memory::writing_by(by.device)) != 0)
    return cudaMemAccessFlagsProtReadWrite;
  return !by.on_host && (rights & memory::reading_by(by.device)) != 0 ? cudaMemAccessFlagsProtRead
                                                                      : cudaMemAccessFlagsProtNone;
}

}  // namespace wg::api

#include "in_program/api/launch_attributes.h"

#include "machine/driver/launch.h"

namespace wg::api {
namespace {

using driver::KernelLaunch;
using driver::RefusedLaunch;

// CUDA 13.2 added these two.
constexpr u32 kPortableClusterSizeMode = 17, kSharedMemoryMode = 18;
// Releases number their attributes in turn, so a number beyond this is a program's mistake.
constexpr u32 kLastPlausibleId = 63;

enum Holder : u8 { kLaunch = 1, kNode = 2, kStream = 4 };

// What is wrong with a value; empty if nothing is.
using Objection = std::string (*)(const AttributeValue& value, const driver::Context& context);

// Most values are one number.
u32 number_in(const AttributeValue& value) { return load<u32>(&value); }

u32 limit_of(const driver::Context& context, cudaDeviceAttr attribute) {
  int value = 0;
  WG_BODY(cudaDeviceGetAttribute)(&value, attribute, static_cast<int>(context.ordinal()));
  return static_cast<u32>(value);
}

std::string unless_between(const AttributeValue& value, u32 least, u32 most) {
  const u32 number = number_in(value);
  if (number >= least && number <= most) return "";
  return text("it is {}, and must be from {} to {}", static_cast<int>(number), least, most);
}

template <u32 kLeast, u32 kMost>
std::string between(const AttributeValue& value, const driver::Context& /*context*/) {
  return unless_between(value, kLeast, kMost);
}

std::string any_value(const AttributeValue& /*value*/, const driver::Context& /*context*/) { return ""; }

std::string valid_window(const AttributeValue& value, const driver::Context& context) {
  const cudaAccessPolicyWindow& window = value.accessPolicyWindow;
  const u32 most = limit_of(context, cudaDevAttrMaxAccessPolicyWindowSize);
  if (most != 0 && window.num_bytes > most)
    return text("it covers {} bytes, and cudaDevAttrMaxAccessPolicyWindowSize is {}", window.num_bytes, most);
  if (window.hitRatio < 0 || window.hitRatio > 1)
    return text("its hitRatio is {}, and must be from 0 to 1", window.hitRatio);
  if (load<u32>(&window.missProp) == cudaAccessPropertyPersisting) return "its missProp may not be persisting";
  return "";
}

std::string valid_domains(const AttributeValue& value, const driver::Context& context) {
  const u32 highest = std::max(value.memSyncDomainMap.default_, value.memSyncDomainMap.remote);
  const u32 count = limit_of(context, cudaDevAttrMemSyncDomainCount);
  return highest < count ? "" : text("it names domain {}, and cudaDevAttrMemSyncDomainCount is {}", highest, count);
}

std::string valid_shared_mode(const AttributeValue& value, const driver::Context& /*context*/) {
  return unless_between(value, 0, last_shared_memory_mode());
}

struct Attribute {
  u32 id;
  std::string_view name;  // After "cudaLaunchAttribute".
  u8 holders;
  Objection objection = any_value;
  u32 since = 0;  // As in CUDA_VERSION.
};

// Those that `apply` does not name are preferences or permissions, which the card too is free to pass over.
constexpr auto kAttributes = std::to_array<Attribute>({
    {cudaLaunchAttributeIgnore, "Ignore", kLaunch},
    {cudaLaunchAttributeAccessPolicyWindow, "AccessPolicyWindow", kLaunch | kNode | kStream, valid_window},
    {cudaLaunchAttributeCooperative, "Cooperative", kLaunch | kNode},
    {cudaLaunchAttributeSynchronizationPolicy, "SynchronizationPolicy", kStream,
     between<cudaSyncPolicyAuto, cudaSyncPolicyBlockingSync>},
    {cudaLaunchAttributeClusterDimension, "ClusterDimension", kLaunch | kNode},
    {cudaLaunchAttributeClusterSchedulingPolicyPreference, "ClusterSchedulingPolicyPreference", kLaunch | kNode,
     between<0, cudaClusterSchedulingPolicyLoadBalancing>},
    {cudaLaunchAttributeProgrammaticStreamSerialization, "ProgrammaticStreamSerialization", kLaunch},
    {cudaLaunchAttributeProgrammaticEvent, "ProgrammaticEvent", kLaunch},
    {cudaLaunchAttributePriority, "Priority", kLaunch | kNode | kStream},
    {cudaLaunchAttributeMemSyncDomainMap, "MemSyncDomainMap", kLaunch | kNode | kStream, valid_domains},
    {cudaLaunchAttributeMemSyncDomain, "MemSyncDomain", kLaunch | kNode | kStream, between<0, 1>},
    {cudaLaunchAttributePreferredClusterDimension, "PreferredClusterDimension", kLaunch | kNode},
    {cudaLaunchAttributeLaunchCompletionEvent, "LaunchCompletionEvent", kLaunch},
    {cudaLaunchAttributeDeviceUpdatableKernelNode, "DeviceUpdatableKernelNode", kLaunch | kNode, between<0, 1>},
    {cudaLaunchAttributePreferredSharedMemoryCarveout, "PreferredSharedMemoryCarveout", kLaunch | kNode,
     between<0, 100>},
    {cudaLaunchAttributeNvlinkUtilCentricScheduling, "NvlinkUtilCentricScheduling", kLaunch | kNode, between<0, 1>},
    {kPortableClusterSizeMode, "PortableClusterSizeMode", kLaunch | kNode, between<0, 2>, 13020},
    {kSharedMemoryMode, "SharedMemoryMode", kLaunch | kNode, valid_shared_mode, 13020},
});
// The newest release whose attributes the table has.
constexpr u32 kTableVersion = 13050;

// Null if no release has it.
const Attribute* attribute_at(u32 id) {
  const bool may_be_newer = id > kAttributes.back().id && id <= kLastPlausibleId;
  if (may_be_newer && driver_knows(kTableVersion + 10)) {
    throw Stop({text("launch attribute {} is not modelled", id),
                text("no release up to CUDA {} has it, and a later one may give it a meaning",
                     gpus::cuda_version_text(kTableVersion)),
                "use a newer warpglass, or leave the attribute out"});
  }
  const auto* found = std::ranges::find(kAttributes, id, &Attribute::id);
  return found == kAttributes.end() ? nullptr : found;
}

const Attribute& attribute_of(Holder holder, u32 id) {
  const Attribute* found = attribute_at(id);
  if (found == nullptr || (found->holders & holder) == 0 || !driver_knows(found->since))
    throw driver::Error(cudaErrorInvalidValue);
  return *found;
}

const Attribute& check_kind(const driver::Kernel& kernel, Holder holder, u32 id) {
  const Attribute* found = attribute_at(id);
  if (found == nullptr) {
    throw RefusedLaunch(kernel, {"one of its attributes is unknown", text("no attribute has the number {}", id),
                                 "set the id of every attribute that numAttrs counts"});
  }
  const std::string name = text("cudaLaunchAttribute{}", found->name);
  if (!driver_knows(found->since)) {
    throw RefusedLaunch(kernel, {text("the driver has no {}", name),
                                 text("it came with CUDA {}", gpus::cuda_version_text(found->since)),
                                 "leave the attribute out, or choose a later --driver"});
  }
  if ((found->holders & holder) == 0) {
    throw RefusedLaunch(kernel, {text("it cannot have {}", name),
                                 text("that is no attribute of a {}", holder == kLaunch ? "launch" : "graph's node"),
                                 found->holders == kStream ? "set it on the stream" : "leave it out"});
  }
  return *found;
}

void check_value(const driver::Kernel& kernel, const Attribute& attribute, const AttributeValue& value) {
  const std::string objection = attribute.objection(value, kernel.module.context());
  if (objection.empty()) return;
  throw RefusedLaunch(kernel, {text("its cudaLaunchAttribute{} is invalid", attribute.name), objection,
                               "correct the value, or leave the attribute out"});
}

AttributeValue as_kept(u32 id, AttributeValue value) {
  if (id == cudaLaunchAttributePriority) value.priority = std::clamp(value.priority, kHighestPriority, kLowestPriority);
  return value;
}

// Both kinds of cluster are laid out alike. All zeros stand for none.
std::optional<Dim3> cluster_in(const AttributeValue& value) {
  const Dim3 cluster{value.clusterDim.x, value.clusterDim.y, value.clusterDim.z};
  return cluster == Dim3{0, 0, 0} ? std::nullopt : std::optional(cluster);
}

// A node may have a preferred cluster only on a GPU that can act on it.
bool has_preferred_clusters(const KernelLaunch& launch) { return launch.kernel->module.context().gpu().sm >= 100; }

void apply(KernelLaunch& launch, u32 id, const AttributeValue& value) {
  launch.attributes[static_cast<int>(id)] = as_kept(id, value);
  switch (id) {
    case cudaLaunchAttributeCooperative: launch.cooperative = value.cooperative != 0; break;
    case cudaLaunchAttributeProgrammaticStreamSerialization:
      launch.starts_early = value.programmaticStreamSerializationAllowed != 0;
      break;
    case cudaLaunchAttributeClusterDimension: launch.cluster = cluster_in(value); break;
    case cudaLaunchAttributePreferredClusterDimension: launch.preferred_cluster = cluster_in(value); break;
    case cudaLaunchAttributeDeviceUpdatableKernelNode:
      if (value.deviceUpdatableKernelNode.deviceUpdatable != 0) throw not_modelled("a node that kernels may update");
      break;
    case kPortableClusterSizeMode: launch.cluster_mode = driver::portability_of(number_in(value)); break;
    case kSharedMemoryMode: launch.shared_mode = driver::portability_of(number_in(value)); break;
    default: break;
  }
}

AttributeValue value_in(const std::map<int, AttributeValue>& given, u32 id, const gpus::Gpu& gpu) {
  if (const auto found = given.find(static_cast<int>(id)); found != given.end()) return found->second;
  AttributeValue standard{};
  if (id == cudaLaunchAttributeSynchronizationPolicy) store(&standard.syncPolicy, -1);
  if (id == cudaLaunchAttributeMemSyncDomainMap) standard.memSyncDomainMap = {0, gpu.sm >= 90};
  return standard;
}

}  // namespace

// CUDA 13.4 added two for oversized shared memory.
u32 last_shared_memory_mode() { return driver_knows(13040) ? 4 : 2; }

void set_launch_attribute(KernelLaunch& launch, const cudaLaunchAttribute& attribute) {
  const u32 id = id_of(attribute);
  check_value(*launch.kernel, check_kind(*launch.kernel, kLaunch, id), attribute.val);
  apply(launch, id, attribute.val);
}

void inherit_attributes(KernelLaunch& launch, const driver::Stream& stream) {
  launch.attributes.insert(stream.hints.begin(), stream.hints.end());
}

void set_node_attribute(KernelLaunch& launch, u32 id, const AttributeValue& value) {
  const Attribute& attribute = check_kind(*launch.kernel, kNode, id);
  // The card lets a node have any policy.
  if (id != cudaLaunchAttributeClusterSchedulingPolicyPreference) check_value(*launch.kernel, attribute, value);
  require(id != cudaLaunchAttributePreferredClusterDimension || has_preferred_clusters(launch));
  KernelLaunch changed = launch;
  apply(changed, id, value);
  if (id == cudaLaunchAttributeClusterDimension || id == cudaLaunchAttributeCooperative) check_configuration(changed);
  changed.parameters.swap(launch.parameters);  // The program may hold pointers into them.
  launch = std::move(changed);
}

AttributeValue node_attribute(const KernelLaunch& launch, u32 id) {
  attribute_of(kNode, id);
  require(id != cudaLaunchAttributePreferredClusterDimension || has_preferred_clusters(launch));
  require(id != cudaLaunchAttributeNvlinkUtilCentricScheduling);  // The card takes this one, and has no answer.
  AttributeValue value = value_in(launch.attributes, id, launch.kernel->module.context().gpu());
  if (id == cudaLaunchAttributeClusterDimension && launch.cluster)
    value.clusterDim = {launch.cluster->x, launch.cluster->y, launch.cluster->z};
  return value;
}

void copy_attributes(KernelLaunch& to, const KernelLaunch& from) {
  to.cluster = from.cluster;
  to.cooperative = from.cooperative;
  to.preferred_cluster = from.preferred_cluster;
  to.cluster_mode = from.cluster_mode;
  to.shared_mode = from.shared_mode;
  to.attributes = from.attributes;
}

void set_stream_attribute(driver::Stream& stream, u32 id, const AttributeValue& value) {
  require(attribute_of(kStream, id).objection(value, stream.context()).empty());
  stream.hints[static_cast<int>(id)] = as_kept(id, value);
}

AttributeValue stream_attribute(const driver::Stream& stream, u32 id) {
  attribute_of(kStream, id);
  return value_in(stream.hints, id, stream.context().gpu());
}

}  // namespace wg::api

#include "code/binary/cubin.h"

#include <elf.h>

#include <unordered_map>

#include "code/binary/cubin_records.h"
#include "code/binary/device_runtime.h"
#include "support/diagnostic.h"

namespace wg::binary {
namespace {

constexpr std::string_view kCubinFile = "cubin";
constexpr u64 kLargestSection = 0xffff'ffff;

// The EIATTR records that a launch depends on.
enum Attribute : u8 {
  kMaxThreads = 0x05,
  kParameterBank = 0x0a,
  kRequiredThreads = 0x10,
  kFrameSize = 0x11,
  kMinStackSize = 0x12,
  kParameterInfo = 0x17,
  kRegisterCount = 0x2f,
  kBlocksPerCluster = 0x3d,
  kExplicitCluster = 0x3e,
  kMaxClusterRank = 0x3f,
  kLargeParameterInfo = 0x45,
  kBarrierCount = 0x4c,
  kBlocksAreClusters = 0x5b,
};

void read_parameter(const Record& record, KernelInfo& kernel) {
  const u16 ordinal = record.payload.at<u16>(4);
  const u32 packed = record.payload.at<u32>(8);
  if (kernel.parameters.size() <= ordinal) kernel.parameters.resize(ordinal + 1U);
  kernel.parameters[ordinal] = {.offset = record.payload.at<u16>(6),
                                .size = record.attribute == kParameterInfo ? packed >> 18 : packed & 0xffff};
}

void read_kernel_record(const Record& record, KernelInfo& kernel) {
  switch (record.attribute) {
    case kMaxThreads: kernel.max_block = record.extents(); break;
    case kRequiredThreads: kernel.required_block = record.extents(); break;
    case kBlocksPerCluster: kernel.required_cluster = record.extents(); break;
    case kExplicitCluster: kernel.needs_cluster = true; break;
    case kBlocksAreClusters: kernel.blocks_are_clusters = true; break;
    case kMaxClusterRank: kernel.max_cluster_blocks = record.payload.at<u32>(0); break;
    case kBarrierCount: kernel.barriers = record.value; break;
    case kParameterInfo:
    case kLargeParameterInfo: read_parameter(record, kernel); break;
    case kParameterBank:
      kernel.parameter_base = record.payload.at<u16>(4);
      kernel.parameter_bytes = record.payload.at<u16>(6);
      break;
    default: break;
  }
}

void check_kernel(const KernelInfo& kernel) {
  const auto require = [&](bool holds, std::string_view problem) {
    if (!holds) throw_corrupt(kCubinFile, text("kernel {} has {}", kernel.name, problem));
  };
  require(kernel.registers <= 255, "more than 255 registers");
  require(kernel.barriers <= 16, "more than 16 barriers");
  require(kernel.parameter_base + kernel.parameter_bytes <= 64 * kKiB, "parameters outside their bank");
  require(!kernel.required_cluster || kernel.required_cluster->count() != 0, "an empty cluster");
  for (const Parameter& parameter : kernel.parameters) {
    require(parameter.offset + parameter.size <= kernel.parameter_bytes, "a parameter outside its block");
  }
}

}  // namespace

Target Cubin::target_of(const Elf& elf) {
  // ABI version 8 moved the architecture up a byte, and CUDA 13 moved the `a` suffix to a section.
  const bool old_abi = elf.abi_version() < 8;
  Target target{.sm = low_word(old_abi ? field(elf.flags(), 7, 0) : field(elf.flags(), 15, 8))};
  bool exact = bit(elf.flags(), old_abi ? 11 : 3);
  if (const Section* compatibility = elf.find(".nv.compat")) {
    constexpr u8 kExactTarget = 0x09;
    for (const Record& record : read_records(compatibility->bytes)) {
      if (record.attribute == kExactTarget) exact = record.value == 1;
    }
  }
  if (exact) target.scope = Target::Scope::kExact;
  return target;
}

Placement Cubin::placement(const Section& section) {
  using Space = Placement::Space;
  const std::string_view name = section.name;
  if (name.starts_with(".text.")) return {Space::kCode};
  if (name == ".nv.global" || name == ".nv.global.init") return {Space::kGlobal};
  if (name.starts_with(".nv.shared.")) return {Space::kShared, 0, section.info};
  constexpr std::string_view kConstant = ".nv.constant";
  if (!name.starts_with(kConstant)) return {};
  const std::string_view rest = name.substr(kConstant.size());
  const size_t dot = rest.find('.');
  const std::optional<u64> bank = parse_unsigned(rest.substr(0, dot));
  if (!bank) return {};
  return {Space::kConstant, low_word(*bank), dot == std::string_view::npos ? 0 : section.info};
}

Cubin::Cubin(std::string content)
    : content_(std::move(content)), elf_(as_bytes(content_)), target_(target_of(elf_)), symbols_(elf_.symbols()) {
  if (elf_.machine() != EM_CUDA) throw_corrupt(kCubinFile, "it is an ELF file for another processor");
  read_kernels();
}

u32 Cubin::virtual_sm() const { return virtual_sm_of(elf_); }

u32 Cubin::toolkit_version() const { return toolkit_version_of(elf_); }

const Symbol& Cubin::symbol(u64 index) const {
  if (index >= symbols_.size()) throw_corrupt(kCubinFile, "it refers to a symbol that does not exist");
  return symbols_[index];
}

void Cubin::read_kernels() {
  std::unordered_map<u32, size_t> by_section, by_symbol;
  const std::set<u32> closed = device_runtime_sections(elf_);
  for (u32 index = 0; index < symbols_.size(); ++index) {
    const Symbol& entry = symbols_[index];
    if (!is_kernel(entry) || closed.contains(entry.section)) continue;
    const Section& code = elf_.section(entry.section);
    if (placement(code).space != Placement::Space::kCode) throw_corrupt(kCubinFile, "a kernel lies outside the code");
    by_section[entry.section] = by_symbol[index] = kernels_.size();
    KernelInfo& kernel = kernels_.emplace_back();
    kernel.name = entry.name;
    kernel.symbol = index;
    kernel.text_section = entry.section;
    // Older cubins keep these two in the section header.
    kernel.registers = code.info >> 24;
    kernel.barriers = low_word(field(code.flags, 24, 20));
  }

  for (const Section& section : elf_.sections()) {
    const auto owner = by_section.find(section.info);
    if (owner == by_section.end()) continue;
    KernelInfo& kernel = kernels_[owner->second];
    if (placement(section).space == Placement::Space::kShared) {
      kernel.shared_bytes = low_word(std::min(section.size, kLargestSection));
    } else if (section.name.starts_with(".nv.info.")) {
      for (const Record& record : read_records(section.bytes)) read_kernel_record(record, kernel);
    }
  }

  const Section* module_info = elf_.find(".nv.info");
  for (const Record& record : read_records(module_info != nullptr ? module_info->bytes : Bytes())) {
    const bool is_stack = record.attribute == kFrameSize || record.attribute == kMinStackSize;
    if (!is_stack && record.attribute != kRegisterCount) continue;
    const auto owner = by_symbol.find(record.payload.at<u32>(0));
    if (owner == by_symbol.end()) continue;
    KernelInfo& kernel = kernels_[owner->second];
    const u32 value = record.payload.at<u32>(4);
    constexpr u32 kUnbounded = 0xffff'ffff;
    if (!is_stack) kernel.registers = value;
    if (is_stack && value != kUnbounded) kernel.stack_bytes = std::max(kernel.stack_bytes, value);
  }
  for (const KernelInfo& kernel : kernels_) check_kernel(kernel);
}

}  // namespace wg::binary

#include "command/cli/smi/fields.h"

#include <algorithm>
#include <ctime>

#include "support/text.h"

namespace wg::cli::smi {
namespace {

using gpus::Gpu;
using M = const gpus::Machine&;
using C = const gpus::Card&;
using Value = std::string (*)(M, C);

template <u32 Gpu::*kFigure>
std::string figure(M /*machine*/, C card) {
  return text("{}", card.gpu.*kFigure);
}

// An integrated GPU has no memory and no link of its own.
template <Value kValue>
std::string if_discrete(M machine, C card) {
  return card.gpu.integrated ? "" : kValue(machine, card);
}

// Each process has GPUs of its own, so those of this one are idle and empty.
std::string zero(M /*machine*/, C /*card*/) { return "0"; }
std::string disabled(M /*machine*/, C /*card*/) { return "Disabled"; }
std::string not_active(M /*machine*/, C /*card*/) { return "Not Active"; }
std::string total_memory(M /*machine*/, C card) { return text("{}", card.gpu.memory_mib + card.gpu.reserved_mib); }
std::string mig_mode(M /*machine*/, C card) { return card.gpu.mig ? "Disabled" : ""; }
std::string ecc_errors(M /*machine*/, C card) { return card.gpu.ecc ? "0" : ""; }
std::string pci_id_text(u32 id) { return id == 0 ? "" : text("0x{:08X}", id); }

std::string ecc_mode(M /*machine*/, C card) {
  if (card.gpu.ecc) return "Enabled";
  return card.gpu.is_geforce() || card.gpu.integrated ? "" : "Disabled";
}

std::string power_limit(M /*machine*/, C card) {
  return card.gpu.power_limit_w == 0 ? "" : text("{}.00", card.gpu.power_limit_w);
}

std::string c2c_mode(M /*machine*/, C card) {
  if (card.gpu.host_link_gb_per_s != 0) return "Enabled";
  return card.gpu.sm >= 90 ? "Disabled" : "";
}

std::string timestamp(M /*machine*/, C /*card*/) {
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  return text("{}.{:03}", time_text("%Y/%m/%d %H:%M:%S"), now.tv_nsec / 1'000'000);
}

std::vector<Field> answered_fields() {
  constexpr Value kSmClock = figure<&Gpu::sm_clock_mhz>, kMemoryClock = figure<&Gpu::memory_clock_mhz>;
  constexpr Value kGeneration = if_discrete<figure<&Gpu::pcie_generation>>,
                  kWidth = if_discrete<figure<&Gpu::pcie_lanes>>;
  return {
      {"timestamp", "", timestamp},
      {"driver_version", "", [](M machine, C) { return machine.driver.version; }},
      {"count", "", [](M machine, C) { return text("{}", machine.cards.size()); }},
      {"index", "", [](M, C card) { return text("{}", card.slot); }},
      {"name gpu_name", "", [](M, C card) { return printable(card.gpu.name); }},
      {"uuid gpu_uuid", "", [](M, C card) { return card.uuid_text(); }},
      {"compute_cap", "", [](M, C card) { return text("{}.{}", card.gpu.major(), card.gpu.minor()); }},
      {"pci.bus_id gpu_bus_id", "", [](M, C card) { return card.pci_address(8); }},
      {"pci.domain", "", [](M, C) -> std::string { return "0x0000"; }},
      {"pci.bus", "", [](M, C card) { return text("0x{:02X}", card.pci_bus()); }},
      {"pci.device", "", [](M, C) -> std::string { return "0x00"; }},
      {"pci.device_id", "", [](M, C card) { return pci_id_text(card.gpu.pci_device_and_vendor()); }},
      {"pci.sub_device_id", "", [](M, C card) { return pci_id_text(card.gpu.pci_subsystem_and_vendor()); }},
      {"pcie.link.gen.max", "", kGeneration},
      {"pcie.link.gen.gpumax", "", kGeneration},
      {"pcie.link.gen.current", "", kGeneration},
      {"pcie.link.gen.gpucurrent", "", kGeneration},
      {"pcie.link.width.max", "", kWidth},
      {"pcie.link.width.current", "", kWidth},
      {"c2c.mode", "", c2c_mode},
      {"memory.total", "MiB", if_discrete<total_memory>},
      {"memory.free", "MiB", if_discrete<figure<&Gpu::memory_mib>>},
      {"memory.used", "MiB", if_discrete<zero>},
      {"memory.reserved", "MiB", if_discrete<figure<&Gpu::reserved_mib>>},
      {"utilization.gpu", "%", zero},
      {"utilization.memory", "%", zero},
      {"utilization.encoder", "%", zero},
      {"utilization.decoder", "%", zero},
      {"utilization.jpeg", "%", zero},
      {"utilization.ofa", "%", zero},
      {"clocks.max.sm", "MHz", kSmClock},
      {"clocks.max.graphics clocks.max.gr", "MHz", kSmClock},
      {"clocks.max.memory clocks.max.mem", "MHz", kMemoryClock},
      {"clocks.current.sm clocks.sm", "MHz", kSmClock},
      {"clocks.current.graphics clocks.gr", "MHz", kSmClock},
      {"clocks.current.memory clocks.mem", "MHz", kMemoryClock},
      {"clocks.applications.graphics clocks.applications.gr", "MHz", kSmClock},
      {"clocks.applications.memory clocks.applications.mem", "MHz", kMemoryClock},
      {"clocks.default_applications.graphics clocks.default_applications.gr", "MHz", kSmClock},
      {"clocks.default_applications.memory clocks.default_applications.mem", "MHz", kMemoryClock},
      {"clocks_event_reasons.active clocks_throttle_reasons.active", "", [](M, C) { return text("{:#018x}", 0); }},
      {"pstate", "", [](M, C) -> std::string { return "P0"; }},
      {"compute_mode", "", [](M, C) -> std::string { return "Default"; }},
      {"persistence_mode", "", [](M, C) -> std::string { return "Enabled"; }},
      {"display_active", "", disabled},
      {"accounting.mode", "", disabled},
      {"ecc.mode.current", "", ecc_mode},
      {"ecc.mode.pending", "", ecc_mode},
      {"mig.mode.current", "", mig_mode},
      {"mig.mode.pending", "", mig_mode},
      {"power.limit gpu.power.requested_limit", "W", power_limit},
      {"enforced.power.limit gpu.power.current_limit", "W", power_limit},
      {"power.default_limit gpu.power.default_limit", "W", power_limit},
  };
}

// Fields whose names differ only in their last part.
struct Family {
  std::string_view prefix, members, unit;
  Value value = nullptr;
  std::string_view other_prefix;
};

constexpr std::string_view kEccPlaces =
    "device_memory dram register_file l1_cache l2_cache texture_memory cbu sram total";

// The rest of what driver 580 lists.
constexpr auto kFamilies = std::to_array<Family>({
    {"clocks_event_reasons.",
     "gpu_idle applications_clocks_setting sw_power_cap hw_slowdown hw_thermal_slowdown hw_power_brake_slowdown "
     "sw_thermal_slowdown sync_boost",
     "", not_active, "clocks_throttle_reasons."},
    {"clocks_event_reasons.", "supported", "", nullptr, "clocks_throttle_reasons."},
    {"clocks_event_reasons_counters.",
     "sw_power_cap sync_boost sw_thermal_slowdown hw_thermal_slowdown hw_power_brake_slowdown", "us", zero},
    {"clocks.current.", "video", "MHz", nullptr, "clocks."},
    {"ecc.errors.corrected.volatile.", kEccPlaces, "", ecc_errors},
    {"ecc.errors.corrected.aggregate.", kEccPlaces, "", ecc_errors},
    {"ecc.errors.uncorrected.volatile.", kEccPlaces, "", ecc_errors},
    {"ecc.errors.uncorrected.aggregate.", kEccPlaces, "", ecc_errors},
    {"ecc.errors.uncorrected.volatile.sram.", "parity secded"},
    {"ecc.errors.uncorrected.aggregate.sram.", "parity secded thresholdExceeded l2 sm mcu pcie other"},
    {"encoder.stats.", "sessionCount averageFps averageLatency", "", zero},
    {"temperature.", "gpu gpu.tlimit memory"},
    {"fan.", "speed", "%"},
    {"power.", "draw draw.average draw.instant min_limit max_limit", "W", nullptr, "gpu.power."},
    {"module.",
     "power.draw.average power.draw.instant power.limit power.requested_limit enforced.power.limit power.current_limit "
     "power.default_limit power.min_limit power.max_limit",
     "W"},
    {"power_smoothing.",
     "delayed_power_smoothing_supported primary_power_floor secondary_power_floor min_primary_floor_activation_offset "
     "min_primary_floor_activation_point window_multiplier"},
    {"power_smoothing.curr_profile.",
     "secondary_power_floor primary_floor_act_window_multiplier primary_floor_tar_window_multiplier "
     "primary_floor_act_offset",
     "", nullptr, "power_smoothing.admin_override."},
    {"", "serial", "", nullptr, "gpu_"},
    {"", "display_mode display_attached addressing_mode vbios_version gpu_recovery_action hostname power.management"},
    {"", "accounting.buffer_size pci.baseClass pci.subClass pcie.link.gen.hostmax gsp.mode.current gsp.mode.default"},
    {"inforom.", "img image oem ecc pwr power checksum_validation"},
    {"driver_model.", "current pending"},
    {"dramEncryption.mode.", "current pending"},
    {"gom.", "current pending", "", nullptr, "gpu_operation_mode."},
    {"retired_pages.", "single_bit_ecc.count sbe double_bit.count dbe pending"},
    {"remapped_rows.", "correctable sbe correctable_inactive uncorrectable dbe uncorrectable_inactive pending failure"},
    {"remapped_rows.histogram.", "max high partial low none"},
    {"protected_memory.", "total used free", "MiB"},
    {"fabric.", "state status cliqueId clusterUuid"},
    {"fabric.health.",
     "summary bandwidth route_recovery_in_progress route_unhealthy access_timeout_recovery incorrect_configuration "
     "partition_assigned"},
    {"platform.", "chassis_serial_number slot_number tray_index host_id peer_type module_id gpu_fabric_guid"},
    {"vgpu_driver_capability.", "heterogenous_multivGPU"},
    {"vgpu_device_capability.",
     "fractional_multiVgpu heterogeneous_timeSlice_profile heterogeneous_timeSlice_sizes homogeneous_placements "
     "mig_timeSlicing mig_timeSlicing_mode"},
});

std::vector<Field> all_fields() {
  std::vector<Field> all = answered_fields();
  for (const Family& family : kFamilies) {
    for (const std::string_view member : split(family.members, ' ')) {
      std::string names = text("{}{}", family.prefix, member);
      if (!family.other_prefix.empty()) names += text(" {}{}", family.other_prefix, member);
      all.push_back({names, family.unit, family.value});
    }
  }
  return all;
}

}  // namespace

std::string Field::read(const gpus::Machine& machine, const gpus::Card& card, bool with_unit) const {
  std::string words = value == nullptr ? "" : value(machine, card);
  if (with_unit && !words.empty() && !unit.empty()) words += text(" {}", unit);
  return words;
}

std::span<const Field> fields() {
  static const std::vector<Field> all = all_fields();
  return all;
}

std::vector<Field> fields_of_list(std::string_view option) {
  std::vector<Field> list;
  if (option == "--query-compute-apps") {
    list = {{"process_name name"}, {"used_gpu_memory used_memory", "MiB"}};
  } else if (option == "--query-accounted-apps") {
    list = {{"vgpu_instance"},
            {"gpu_utilization gpu_util", "%"},
            {"mem_utilization mem_util", "%"},
            {"max_memory_usage", "MiB"},
            {"time", "ms"}};
  } else {
    return {};
  }
  for (const char* name : {"pid", "timestamp", "gpu_name", "gpu_bus_id", "gpu_serial", "gpu_uuid"})
    list.push_back({name});
  return list;
}

const Field* find_field(std::span<const Field> among, std::string_view name) {
  const auto found = std::ranges::find_if(
      among, [&](const Field& field) { return std::ranges::count(split(field.names, ' '), name) != 0; });
  return found == among.end() ? nullptr : &*found;
}

std::string reading(const gpus::Machine& machine, const gpus::Card& card, std::string_view name, bool with_unit) {
  const Field* field = find_field(fields(), name);
  const std::string words = field == nullptr ? "" : field->read(machine, card, with_unit);
  return words.empty() ? "N/A" : words;
}

std::string time_text(const char* format) {
  const std::time_t now = std::time(nullptr);
  std::array<char, 64> words{};
  std::ignore = std::strftime(words.data(), words.size(), format, std::localtime(&now));
  return words.data();
}

}  // namespace wg::cli::smi

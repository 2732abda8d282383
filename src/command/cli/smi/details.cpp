#include "command/cli/smi/details.h"

#include <algorithm>

#include "command/cli/smi/fields.h"
#include "support/text.h"

namespace wg::cli::smi {
namespace {

using gpus::Card;

// One with no field heads the deeper rows after it. One at the top says which section of -d it is in.
struct Row {
  size_t depth;
  std::string_view label, tag, field, section;
};

constexpr auto kRows = std::to_array<Row>({
    {0, "Product Name", "product_name", "name"},
    {0, "Product Brand", "product_brand", "brand"},
    {0, "Product Architecture", "product_architecture", "architecture"},
    {0, "Display Mode", "display_mode", "display_mode"},
    {0, "Display Active", "display_active", "display_active"},
    {0, "Persistence Mode", "persistence_mode", "persistence_mode"},
    {0, "MIG Mode", "mig_mode"},
    {1, "Current", "current_mig", "mig.mode.current"},
    {1, "Pending", "pending_mig", "mig.mode.pending"},
    {0, "Accounting Mode", "accounting_mode", "accounting.mode", "accounting"},
    {0, "Serial Number", "serial", "serial"},
    {0, "GPU UUID", "uuid", "uuid"},
    {0, "Minor Number", "minor_number", "index"},
    {0, "VBIOS Version", "vbios_version", "vbios_version"},
    {0, "GPU C2C Mode", "c2c_mode", "c2c.mode"},
    {0, "PCI", "pci"},
    {1, "Bus", "pci_bus", "pci.bus"},
    {1, "Device", "pci_device", "pci.device"},
    {1, "Domain", "pci_domain", "pci.domain"},
    {1, "Device Id", "pci_device_id", "pci.device_id"},
    {1, "Bus Id", "pci_bus_id", "pci.bus_id"},
    {1, "Sub System Id", "pci_sub_system_id", "pci.sub_device_id"},
    {1, "GPU Link Info", "pci_gpu_link_info"},
    {2, "PCIe Generation", "pcie_gen"},
    {3, "Max", "max_link_gen", "pcie.link.gen.max"},
    {3, "Current", "current_link_gen", "pcie.link.gen.current"},
    {2, "Link Width", "link_widths"},
    {3, "Max", "max_link_width", "pcie.link.width.max"},
    {3, "Current", "current_link_width", "pcie.link.width.current"},
    {0, "Fan Speed", "fan_speed", "fan.speed"},
    {0, "Performance State", "performance_state", "pstate", "performance"},
    {0, "FB Memory Usage", "fb_memory_usage", "", "memory"},
    {1, "Total", "total", "memory.total"},
    {1, "Reserved", "reserved", "memory.reserved"},
    {1, "Used", "used", "memory.used"},
    {1, "Free", "free", "memory.free"},
    {0, "Compute Mode", "compute_mode", "compute_mode", "compute"},
    {0, "Utilization", "utilization", "", "utilization"},
    {1, "GPU", "gpu_util", "utilization.gpu"},
    {1, "Memory", "memory_util", "utilization.memory"},
    {1, "Encoder", "encoder_util", "utilization.encoder"},
    {1, "Decoder", "decoder_util", "utilization.decoder"},
    {0, "ECC Mode", "ecc_mode", "", "ecc"},
    {1, "Current", "current_ecc", "ecc.mode.current"},
    {1, "Pending", "pending_ecc", "ecc.mode.pending"},
    {0, "Temperature", "temperature", "", "temperature"},
    {1, "GPU Current Temp", "gpu_temp", "temperature.gpu"},
    {1, "Memory Current Temp", "memory_temp", "temperature.memory"},
    {0, "GPU Power Readings", "gpu_power_readings", "", "power"},
    {1, "Average Power Draw", "average_power_draw", "power.draw.average"},
    {1, "Instantaneous Power Draw", "instant_power_draw", "power.draw.instant"},
    {1, "Current Power Limit", "current_power_limit", "enforced.power.limit"},
    {1, "Requested Power Limit", "requested_power_limit", "power.limit"},
    {1, "Default Power Limit", "default_power_limit", "power.default_limit"},
    {1, "Min Power Limit", "min_power_limit", "power.min_limit"},
    {1, "Max Power Limit", "max_power_limit", "power.max_limit"},
    {0, "Clocks", "clocks", "", "clock"},
    {1, "Graphics", "graphics_clock", "clocks.gr"},
    {1, "SM", "sm_clock", "clocks.sm"},
    {1, "Memory", "mem_clock", "clocks.mem"},
    {1, "Video", "video_clock", "clocks.video"},
    {0, "Max Clocks", "max_clocks", "", "clock"},
    {1, "Graphics", "graphics_clock", "clocks.max.gr"},
    {1, "SM", "sm_clock", "clocks.max.sm"},
    {1, "Memory", "mem_clock", "clocks.max.mem"},
    {0, "Processes", "processes", "processes", "pids"},
});

// nvidia-smi has these too. Nothing is known of them here.
constexpr std::string_view kEmptySections =
    "supported_clocks page_retirement encoder_stats supported_gpu_target_temp voltage fbc_stats row_remapper "
    "reset_status "
    "gsp_firmware_version power_smoothing power_profiles";

std::string_view generation_of(u32 sm) {
  if (sm >= 90) return sm >= 100 ? "Blackwell" : "Hopper";
  if (sm >= 80) return sm == 89 ? "Ada Lovelace" : "Ampere";
  return "Turing";
}

std::string value_of(const Row& row, const gpus::Machine& machine, const Card& card) {
  const gpus::Gpu& gpu = card.gpu;
  if (row.field == "architecture") return std::string(generation_of(gpu.sm));
  if (row.field == "brand")
    return gpu.is_geforce() ? "GeForce" : gpu.name.starts_with("NVIDIA RTX") ? "NVIDIA RTX" : "NVIDIA";
  if (row.field == "processes") return "None";
  const bool is_width = row.field.starts_with("pcie.link.width") && !gpu.integrated;
  return reading(machine, card, row.field) + (is_width ? "x" : "");
}

std::string text_line(size_t indent, std::string_view label, std::string_view value) {
  return text("{:<54} : {}\n", std::string(4 * indent, ' ').append(label), value);
}

std::string xml_text(std::string_view words) {
  std::string escaped;
  for (const char letter : words) {
    const bool is_markup = letter == '&' || letter == '<' || letter == '>';
    escaped += is_markup ? text("&#{};", int{letter}) : std::string(1, letter);
  }
  return escaped;
}

std::string xml_of(const gpus::Machine& machine, const Card& card) {
  std::string xml = text("\t<gpu id=\"{}\">\n", card.pci_address(8));
  std::vector<std::string_view> open;
  const auto indent = [&] { return std::string(open.size() + 2, '\t'); };
  const auto close_down_to = [&](size_t depth) {
    while (open.size() > depth) {
      const std::string_view tag = open.back();
      open.pop_back();
      xml += text("{}</{}>\n", indent(), tag);
    }
  };
  for (const Row& row : kRows) {
    close_down_to(row.depth);
    if (row.field.empty() || row.field == "processes") {
      xml += text("{}<{}>\n", indent(), row.tag);
      open.push_back(row.tag);
      continue;
    }
    std::string value = value_of(row, machine, card);
    if (row.field.starts_with("pci.") && value.starts_with("0x")) value.erase(0, 2);
    xml += text("{0}<{1}>{2}</{1}>\n", indent(), row.tag, xml_text(value));
  }
  close_down_to(0);
  return xml + "\t</gpu>\n";
}

constexpr const char* kTimeFormat = "%a %b %e %H:%M:%S %Y";

}  // namespace

std::optional<std::string> details(const gpus::Machine& machine, const std::vector<Card>& cards,
                                   std::string_view sections) {
  const std::string lowered = lower_case(sections);
  const std::vector<std::string_view> wanted = split(lowered, ',');
  for (const std::string_view section : wanted) {
    const bool has_rows = std::ranges::count(kRows, section, &Row::section) != 0;
    if (!has_rows && std::ranges::count(split(kEmptySections, ' '), section) == 0) return std::nullopt;
  }
  std::string words = "\n==============NVSMI LOG==============\n\n" + text_line(0, "Timestamp", time_text(kTimeFormat));
  words += text_line(0, "Driver Version", machine.driver.version);
  words += text_line(0, "CUDA Version", gpus::cuda_version_text(machine.driver.cuda));
  words += "\n" + text_line(0, "Attached GPUs", text("{}", machine.cards.size()));
  for (const Card& card : cards) {
    words += text("GPU {}\n", card.pci_address(8));
    bool is_shown = false;
    for (const Row& row : kRows) {
      if (row.depth == 0) is_shown = sections.empty() || std::ranges::count(wanted, row.section) != 0;
      if (!is_shown) continue;
      words += row.field.empty() ? text("{:{}}{}\n", "", 4 * (row.depth + 1), row.label)
                                 : text_line(row.depth + 1, row.label, value_of(row, machine, card));
    }
    words += "\n";
  }
  return words;
}

std::string details_as_xml(const gpus::Machine& machine, const std::vector<Card>& cards) {
  std::string xml = text(
      "<?xml version=\"1.0\" ?>\n<nvidia_smi_log>\n\t<timestamp>{}</timestamp>\n\t<driver_version>{}</driver_version>\n"
      "\t<cuda_version>{}</cuda_version>\n\t<attached_gpus>{}</attached_gpus>\n",
      time_text(kTimeFormat), machine.driver.version, gpus::cuda_version_text(machine.driver.cuda),
      machine.cards.size());
  for (const Card& card : cards) xml += xml_of(machine, card);
  return xml + "</nvidia_smi_log>\n";
}

}  // namespace wg::cli::smi

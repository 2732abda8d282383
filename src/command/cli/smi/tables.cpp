#include "command/cli/smi/tables.h"

#include <functional>

#include "command/cli/smi/fields.h"
#include "support/text.h"

namespace wg::cli::smi {
namespace {

using gpus::Card;

std::string whole_line(std::string_view words) { return text("| {:<87} |\n", words); }

std::string line_of_three(std::string_view left, std::string_view middle, std::string_view right) {
  return text("| {:<39} | {:>22} | {:>20} |\n", left, middle, right);
}

std::string banner(const gpus::DriverRelease& driver, bool with_new_names) {
  const std::string cuda = gpus::cuda_version_text(driver.cuda);
  if (with_new_names)
    return text("NVIDIA-SMI {0:<22} KMD Version: {0:<13} CUDA UMD Version: {1}", driver.version, cuda);
  return text("NVIDIA-SMI {0:<22} Driver Version: {0:<14} CUDA Version: {1}", driver.version, cuda);
}

std::string lines_of(const gpus::Machine& machine, const Card& card) {
  constexpr size_t kLongestName = 29;
  const gpus::Gpu& gpu = card.gpu;
  std::string name = printable(gpu.name);
  if (name.size() > kLongestName) name = name.substr(0, kLongestName - 3) + "...";
  const std::string cap = gpu.power_limit_w == 0 ? "N/A" : text("{}W", gpu.power_limit_w);
  const std::string memory =
      gpu.integrated ? "Not Supported" : text("0MiB / {:>6}MiB", reading(machine, card, "memory.total", false));
  return line_of_three(text("{:>3}  {:<29}  On", card.slot, name), card.pci_address(8) + " Off",
                       reading(machine, card, "ecc.errors.uncorrected.volatile.total")) +
         line_of_three(text("N/A   N/A    P0             N/A / {:>5}", cap), memory, "0%      Default") +
         line_of_three("", "", reading(machine, card, "mig.mode.current"));
}

std::string matrix(const std::vector<Card>& cards, std::string_view more_headings, std::string_view more_cells,
                   const std::function<std::string(const Card&, const Card&)>& cell) {
  std::string table;
  for (const Card& card : cards) table += text("\tGPU{}", card.slot);
  table += text("{}\n", more_headings);
  for (const Card& card : cards) {
    table += text("GPU{}", card.slot);
    for (const Card& peer : cards) table += "\t" + (card.slot == peer.slot ? " X " : cell(card, peer));
    table += text("{}\n", more_cells);
  }
  return table + "\nLegend:\n\n  X    = Self\n";
}

}  // namespace

std::string summary(const gpus::Machine& machine, const std::vector<Card>& cards, bool with_new_names) {
  const std::string rule = text("+{:-<89}+\n", ""), divided = text("+{0:-<41}+{0:-<24}+{0:-<22}+\n", "");
  std::string table = time_text("%a %b %e %H:%M:%S %Y\n") + rule + whole_line(banner(machine.driver, with_new_names));
  table += divided;
  table += line_of_three("GPU  Name                 Persistence-M", "Bus-Id          Disp.A", "Volatile Uncorr. ECC");
  table += line_of_three("Fan  Temp   Perf          Pwr:Usage/Cap", "Memory-Usage", "GPU-Util  Compute M.");
  table += line_of_three("", "", "MIG M.") + text("|{0:=<41}+{0:=<24}+{0:=<22}|\n", "");
  for (const Card& card : cards) table += lines_of(machine, card) + divided;
  table += "\n" + rule + whole_line("Processes:") + text("|{:=<89}|\n", "");
  return table + whole_line(" No running processes found") + rule + "Simulated by warpglass\n";
}

std::string link_matrix(const std::vector<Card>& cards) {
  const auto link = [](const Card& card, const Card& peer) {
    return card.nvlinks_to(peer) != 0 ? text("NV{}", card.nvlinks_to(peer)) : "PHB";
  };
  return matrix(cards, "\tCPU Affinity\tNUMA Affinity\tGPU NUMA ID", "\tN/A\tN/A\t\tN/A", link) +
         "  PHB  = Over PCIe, through the host's bridge\n  NV#  = Over # NVLinks\n";
}

std::optional<std::string> peer_matrix(const std::vector<Card>& cards, std::string_view capability) {
  const bool needs_nvlink = capability == "n" || capability == "a";
  if (!needs_nvlink && capability != "r" && capability != "w" && capability != "p") return std::nullopt;
  const auto status = [&](const Card& card, const Card& peer) -> std::string {
    const bool has_it = needs_nvlink ? card.nvlinks_to(peer) != 0 : card.can_reach(peer);
    return has_it ? "OK" : "NS";
  };
  return matrix(cards, "", "", status) + "  OK   = Supported\n  NS   = Not supported\n";
}

std::string nvlink_status(const gpus::Machine& machine, const std::vector<Card>& cards) {
  std::string words;
  for (const Card& card : cards) {
    if (machine.nvlink_peers(card).empty()) continue;
    words += card_line(card);
    // The nominal rate of one direction.
    const u32 gb_per_s = card.gpu.sm >= 100 ? 50 : 25;
    for (u32 link = 0; link < card.gpu.nvlinks; ++link) words += text("\t Link {}: {} GB/s\n", link, gb_per_s);
  }
  return words;
}

std::string card_line(const Card& card) {
  return text("GPU {}: {} (UUID: {})\n", card.slot, printable(card.gpu.name), card.uuid_text());
}

}  // namespace wg::cli::smi

#include "machine/gpus/machine.h"

#include <algorithm>
#include <filesystem>

#include "machine/gpus/catalog.h"
#include "support/diagnostic.h"

namespace wg::gpus {
namespace {

// A small number is a count, and a larger one an architecture.
std::optional<u64> count_in(std::string_view devices) {
  const std::optional<u64> number = parse_unsigned(trim(devices));
  return number.value_or(0) < 75 ? number : std::nullopt;
}

std::string absolute_if_a_file(std::string_view spelling) {
  return names_a_file(spelling) ? std::filesystem::absolute(spelling).string() : std::string(spelling);
}

std::vector<Gpu> gpus_from(const MachineChoices& choices, const std::function<Gpu()>& fallback) {
  const std::string devices = choices.devices.value_or("1");
  const std::optional<u64> count = count_in(devices);
  const std::vector<std::string_view> names = split(devices, ',');
  if (count.value_or(names.size()) - 1 >= kMostDevices) {
    throw BadInput({text("bad devices '{}'", devices), text("a machine has 1 to {} GPUs", kMostDevices),
                    "give a count, as 2, or a list of GPUs, as h100,t4"});
  }
  if (count)
    return std::vector<Gpu>(
        *count, choices.gpu || !fallback ? find(choices.gpu.value_or(std::string(kDefaultGpu))) : fallback());
  if (choices.gpu) {
    throw BadInput({"bad usage",
                    text("both the GPU '{}' and the devices '{}' say which GPUs there are", *choices.gpu, devices),
                    "give --devices a count, or leave --gpu out"});
  }
  std::vector<Gpu> gpus;
  gpus.reserve(names.size());
  for (const std::string_view name : names) gpus.push_back(find(trim(name)));
  return gpus;
}

}  // namespace

std::array<u8, 16> Card::uuid() const {
  u64 seed = slot;
  for (const char letter : gpu.name) seed = scramble(seed + static_cast<u8>(letter));
  return std::bit_cast<std::array<u8, 16>>(std::array{seed, scramble(seed)});
}

std::string Card::uuid_text() const {
  std::string result = "GPU";
  size_t index = 0;
  for (const u8 byte : uuid()) result += text("{}{:02x}", bit(0b101'0101'0001, index++) ? "-" : "", byte);
  return result;
}

std::string Card::pci_address(int domain_digits) const {
  return text("{:0{}}:{:02X}:00.0", 0, domain_digits, pci_bus());
}

// [domain:]bus:device[.function]
std::optional<bool> Card::is_at(std::string_view address) const {
  const std::vector<std::string_view> parts = split(address.substr(0, address.find('.')), ':');
  bool matches = true;
  for (size_t i = 0; i < parts.size(); ++i) {
    const std::optional<u64> number = parse_unsigned(parts[i], 16);
    if (!number) return std::nullopt;
    matches = matches && *number == (i + 2 == parts.size() ? pci_bus() : 0);
  }
  return parts.size() == 2 || parts.size() == 3 ? std::optional(matches) : std::nullopt;
}

u32 Card::nvlinks_to(const Card& peer) const {
  return slot != peer.slot && gpu.name == peer.gpu.name ? gpu.nvlinks : 0;
}

bool Card::can_reach(const Card& peer) const {
  return slot != peer.slot && gpu.name == peer.gpu.name && (!gpu.is_geforce() || gpu.nvlinks != 0);
}

MachineChoices MachineChoices::or_environment() const {
  return {gpu ? gpu : environment(kGpuVariable), devices ? devices : environment(kDevicesVariable),
          driver ? driver : environment(kDriverVariable)};
}

MachineChoices MachineChoices::with_absolute_paths() const {
  MachineChoices result = *this;
  if (gpu) result.gpu = absolute_if_a_file(*gpu);
  if (!devices) return result;
  std::vector<std::string> names;
  for (const std::string_view name : split(*devices, ',')) names.push_back(absolute_if_a_file(trim(name)));
  result.devices = joined(names, ",");
  return result;
}

Machine Machine::from(const MachineChoices& choices, const std::function<Gpu()>& fallback) {
  Machine machine{.driver = choices.driver ? DriverRelease::parse(*choices.driver) : DriverRelease::standard()};
  for (Gpu& gpu : gpus_from(choices, fallback)) {
    if (!machine.driver.knows_gpu(gpu.sm)) {
      throw BadInput({text("driver {} cannot run the {}", machine.driver.branch, gpu.name),
                      "the GPU is newer than the driver",
                      text("choose driver {} or later, or an older GPU", DriverRelease::branch_for_gpu(gpu.sm))});
    }
    machine.cards.push_back({std::move(gpu), low_word(machine.cards.size())});
  }
  return machine;
}

std::vector<Card> Machine::nvlink_peers(const Card& card) const {
  std::vector<Card> peers;
  std::ranges::copy_if(cards, std::back_inserter(peers), [&](const Card& peer) { return card.nvlinks_to(peer) != 0; });
  return peers;
}

// The list ends at its first entry that names no device. The start of a UUID will do, if only one card has it.
std::optional<std::vector<Card>> Machine::visible(const char* setting) const {
  if (setting == nullptr) return cards;
  std::vector<Card> chosen;
  for (std::string_view rest = setting; !rest.empty();) {
    const size_t comma = std::min(rest.find(','), rest.size());
    const std::string_view entry = trim(rest.substr(0, comma));
    rest.remove_prefix(std::min(comma + 1, rest.size()));
    const auto is_named = [&](const Card& card) {
      return entry.starts_with("GPU-") ? card.uuid_text().starts_with(entry) : parse_unsigned(entry) == card.slot;
    };
    if (std::ranges::count_if(cards, is_named) != 1) break;
    if (std::ranges::any_of(chosen, is_named)) return std::nullopt;
    chosen.push_back(*std::ranges::find_if(cards, is_named));
  }
  return chosen;
}

}  // namespace wg::gpus

#include "machine/sm/listings.h"

#include "code/binary/cubin.h"
#include "support/text.h"

namespace wg::sm {
namespace {

using toolkit::kInstructionBytes;

constexpr u32 kMark = 0x5ad0'c3e0;

std::atomic<u32> modules_in_use = 0;

// A program soon needs most of its own code. Of a library's, which has large modules or many, it needs a few kernels
// that lie far apart.
u64 neighbourhood_bytes(u64 module_bytes, u32 earlier_runs) {
  const bool is_library = module_bytes > kMiB || (modules_in_use > 4 && earlier_runs < 2);
  return is_library ? 48 * kKiB : 512 * kKiB;
}

// Empty if an instruction does not print its operand as a plain number.
std::optional<std::string> with_addresses(std::string_view lines, const std::map<u64, u64>& addresses) {
  const std::string mark = text(" {:#x}", kMark);
  std::string result;
  u64 number = 0;
  for (std::string_view line : split(lines, '\n')) {
    if (const auto address = addresses.find(number++); address != addresses.end()) {
      if (!line.ends_with(mark)) return std::nullopt;
      line.remove_suffix(mark.size());
      result += text("{} {:#x}\n", line, address->second);
    } else {
      result.append(line).push_back('\n');
    }
  }
  return result;
}

}  // namespace

Listings::Listings(std::string_view bytes, std::span<const Function> functions,
                   std::span<const binary::Relocation> relocations, binary::Target target)
    : bytes_(bytes), functions_(functions), target_(target) {
  for (const binary::Relocation& relocation : relocations) {
    if (relocation.offset % kInstructionBytes == 0) relocation_types_.emplace(relocation.offset, relocation.type);
  }
}

Listings::Entry& Listings::entry_of(size_t index) {
  Entry& entry = entries_[index];
  if (entry.listing != nullptr) return entry;
  if (disassembler_ == nullptr) {
    disassembler_ = std::make_shared<toolkit::Disassembler>(target_);
    ++modules_in_use;
  }
  const Function& function = functions_[index];
  std::string code(bytes_.substr(function.offset, function.size));
  const auto end = relocation_types_.lower_bound(function.offset + function.size);
  for (auto relocation = relocation_types_.lower_bound(function.offset); relocation != end; ++relocation) {
    const u64 offset = relocation->first - function.offset;
    const std::span<u8, kInstructionBytes> instruction(reinterpret_cast<u8*>(&code[offset]), kInstructionBytes);
    if (const std::optional<u64> address = binary::exchange_operand(instruction, relocation->second, kMark))
      entry.addresses.try_emplace(offset / kInstructionBytes, *address);
  }
  entry.listing = toolkit::QueuedListing::ask_for(disassembler_, function.name, std::move(code));
  return entry;
}

bool Listings::ask_for(size_t index) {
  const std::scoped_lock lock(mutex_);
  return entry_of(index).listing->is_ready();
}

void Listings::ask_for_neighbours(size_t index) {
  const u64 bytes = neighbourhood_bytes(bytes_.size(), runs_++), start = functions_[index].offset / bytes * bytes;
  const auto first = std::ranges::lower_bound(functions_, start, {}, &Function::offset);
  for (auto neighbour = first; neighbour != functions_.end() && neighbour->offset < start + bytes; ++neighbour) {
    if (neighbour->size <= bytes) entry_of(static_cast<size_t>(neighbour - functions_.begin()));
  }
}

std::string_view Listings::lines_of(size_t index) {
  std::unique_lock lock(mutex_);
  Entry& entry = entry_of(index);
  if (!entry.listing->is_ready()) ask_for_neighbours(index);
  lock.unlock();

  const std::string& marked = entry.listing->lines();
  if (entry.addresses.empty()) return marked;
  std::optional<std::string> relocated = with_addresses(marked, entry.addresses);
  if (!relocated) {
    const Function& function = functions_[index];
    relocated = toolkit::disassemble(as_bytes(bytes_.substr(function.offset, function.size)), target_);
  }
  lock.lock();
  if (entry.relocated.empty()) entry.relocated = *std::move(relocated);
  return entry.relocated;
}

}  // namespace wg::sm

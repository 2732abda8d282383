#include "instruments/capture/buffer_uses.h"

#include <algorithm>

namespace wg::capture {
namespace {

// Calls `visit(group, bits)` for each group of eight bytes that a range touches.
template <class Visit>
void for_groups(u64 offset, u64 bytes, Visit visit) {
  for (const u64 end = offset + bytes; offset < end;) {
    const u64 count = std::min(8 - offset % 8, end - offset);
    visit(offset / 8, static_cast<u8>(low_mask(low_word(count)) << offset % 8));
    offset += count;
  }
}

}  // namespace

BufferUses::BufferUses(const Submission& submission) : submission_(submission) {
  for (const hooks::ModuleFacts::Variable& variable : submission.variables)
    starts_[variable.address].variable = variable.name;
  for (u32 offset = 0; offset + 8 <= submission.arguments.size(); offset += 8) {
    const u64 address = load<u64>(&submission.arguments[offset]);
    if (allocation_at(address)) starts_[address].pointer = std::min(starts_[address].pointer, offset);
  }
}

// The end of a range is an address too.
bool BufferUses::is_pointer(u32 offset) const {
  if (offset + 8 > submission_.arguments.size()) return false;
  const u64 address = load<u64>(&submission_.arguments[offset]);
  return allocation_at(address) || allocation_at(address - 1);
}

BufferUses::Buffer* BufferUses::buffer_at(u64 address) {
  const auto holds = [&](const Buffer& buffer) { return address - buffer.use.address < buffer.use.size; };
  if (latest_ != nullptr && holds(*latest_)) return latest_;
  if (const auto after = buffers_.upper_bound(address); after != buffers_.begin() && holds(std::prev(after)->second))
    return latest_ = &std::prev(after)->second;

  const std::optional<Extent> allocation = allocation_at(address);
  if (!allocation) return nullptr;
  const auto next = starts_.upper_bound(address);
  const bool is_named = next != starts_.begin() && std::prev(next)->first >= allocation->address;
  records::BufferUse use = is_named ? std::prev(next)->second : records::BufferUse{};
  use.address = is_named ? std::prev(next)->first : allocation->address;
  use.size = std::min(allocation->address + allocation->size, next == starts_.end() ? ~u64{0} : next->first);
  use.size -= use.address;
  use.allocation = allocation->id;
  use.is_on_host = submission_.memory->is_on_host(address);
  const auto make_bits = [&] {
    Bits bits(static_cast<u8*>(std::calloc(divide_up(use.size, 8), 1)));
    return bits != nullptr ? std::move(bits) : throw std::bad_alloc();
  };
  return latest_ = &(buffers_[use.address] = {use, make_bits(), make_bits()});
}

// The digest is a sum over bytes, so neither the order of the loads nor their width changes it.
void BufferUses::read(Buffer& buffer, u64 offset, u64 bytes) {
  for_groups(offset, bytes, [&](u64 group, u8 bits) {
    has_overlap_ = has_overlap_ || (bits & buffer.written[group]) != 0;
    const u32 fresh = bits & ~(buffer.read[group] | buffer.written[group]);
    if (fresh == 0) return;
    buffer.read[group] |= fresh;
    const unsigned first = lowest_bit(fresh);
    const u8* data =
        submission_.memory->translate(buffer.use.address + 8 * group + first, std::bit_width(fresh) - first);
    if (data == nullptr) return;
    const std::array<u64, 2> weights{scramble(2 * group + 1) | 1, scramble(2 * group + 2) | 1};
    for (const unsigned index : SetBits(fresh)) {
      buffer.use.read_digest += weights[index / 4] * ((u64{data[index - first]} + 1) << (9 * (index % 4)));
      ++buffer.bytes_read;
    }
  });
}

void BufferUses::write(Buffer& buffer, u64 offset, u64 bytes) {
  records::BufferUse& use = buffer.use;
  use.written_begin = use.is_output() ? std::min(use.written_begin, offset) : offset;
  use.written_end = std::max(use.written_end, offset + bytes);
  for_groups(offset, bytes, [&](u64 group, u8 bits) {
    has_overlap_ = has_overlap_ || (bits & (buffer.read[group] | buffer.written[group])) != 0;
    buffer.bytes_written += count_bits(bits & ~buffer.written[group]);
    buffer.written[group] |= bits;
  });
}

void BufferUses::touch(hooks::AccessKind kind, u64 address, u64 bytes, Hint hint) {
  while (bytes != 0) {
    Buffer* buffer = buffer_at(address);
    if (buffer == nullptr) return;
    const u64 offset = address - buffer->use.address, count = std::min(bytes, buffer->use.size - offset);
    if (kind != hooks::AccessKind::kStore) read(*buffer, offset, count);
    if (kind != hooks::AccessKind::kLoad) {
      write(*buffer, offset, count);
      const bool is_first_store = buffer->bytes_written == count;
      if (!is_first_store && hint.element != buffer->use.stored) buffer->use.may_be_mixed = true;
      // A kernel that writes floats often writes a literal zero too, which looks like an integer.
      if (!records::is_float(buffer->use.stored) && hint.element != records::Element::kUnknown)
        buffer->use.stored = hint.element;
      buffer->use.has_float_atomics = buffer->use.has_float_atomics || hint.is_float_atomic;
    }
    address += count;
    bytes -= count;
  }
}

// A pointer counts by the size of its allocation and its offset there.
u64 BufferUses::digest_of_input(const records::BufferUse& use) const {
  const u8* data = submission_.memory->translate(use.address, use.size);
  if (data == nullptr) return 0;
  std::vector<records::Pointer> pointers;
  records::PointerFinder(*submission_.allocations, [](const Extent&) { return 0; }).find({data, use.size}, 0, pointers);
  if (pointers.empty()) return records::digest_of({data, use.size});
  std::vector<u8> bytes(data, data + use.size);
  for (const records::Pointer& pointer : pointers | std::views::reverse)
    store(&bytes[pointer.at], scramble(pointer.size) + pointer.offset);
  return records::digest_of(bytes);
}

std::vector<records::BufferUse> BufferUses::finish(const std::optional<Path>& store) {
  records::PointerFinder pointers = submission_.pointer_finder();
  std::vector<records::BufferUse> uses;
  for (auto& entry : buffers_) {
    Buffer& buffer = entry.second;
    records::BufferUse& use = buffer.use;
    const auto read_chunk = [&](u64 offset, std::span<u8> bytes, std::span<u8> written) {
      if (const u8* data = submission_.memory->translate(use.address + offset, bytes.size()))
        std::memcpy(bytes.data(), data, bytes.size());
      std::memcpy(written.data(), &buffer.written[offset / 8], written.size());
    };
    if (use.is_output()) {
      use.may_be_mixed = use.may_be_mixed || buffer.bytes_written != use.written_end - use.written_begin;
      records::keep_output(use, read_chunk, store, &pointers);
    } else if (use.size <= std::max(64 * kKiB, 16 * buffer.bytes_read)) {
      // Two builds may read different parts of equal inputs.
      use.whole_digest = digest_of_input(use);
    }
    uses.push_back(std::move(use));
  }
  return uses;
}

}  // namespace wg::capture

#include "records/results.h"

#include <unistd.h>

namespace wg::records {
namespace {

thread_local u64 waits_of_thread = 0;

void set_bits(std::span<u8> bits, u64 begin, u64 end) {
  for (; begin < end && begin % 8 != 0; ++begin) bits[begin / 8] |= 1U << begin % 8;
  for (; begin < end && end % 8 != 0; --end) bits[(end - 1) / 8] |= 1U << (end - 1) % 8;
  std::ranges::fill(bits.subspan(begin / 8, (end - begin) / 8), 0xff);
}

}  // namespace

Request Request::numbered(u64 number) {
  return {static_cast<u32>(getpid()), static_cast<u32>(gettid()), number, waits_of_thread};
}

void Request::count_wait() { ++waits_of_thread; }

// What lies between the lines is the program's own, and is not looked at.
void keep_fetch(Delivery& delivery, const Fetch& fetch, const u8* memory, const std::optional<Path>& store,
                PointerFinder& pointers) {
  const u64 size = (fetch.count - 1) * fetch.pitch + fetch.bytes;
  const bool is_dense = fetch.count == 1 || fetch.pitch <= fetch.bytes;
  const u64 bytes = is_dense ? size : fetch.bytes, pitch = is_dense ? size : fetch.pitch;
  for (u64 start = 0; start < size; start += pitch)
    delivery.lines.push_back({fetch.to + start, fetch.to + start + bytes});
  delivery.content = {.address = fetch.to, .size = size, .is_fetched = true, .written_end = size};
  const auto read = [&](u64 offset, std::span<u8> chunk, std::span<u8> written) {
    std::ranges::fill(chunk, 0);
    std::ranges::fill(written, 0);
    const u64 limit = offset + chunk.size();
    for (u64 start = round_down(offset, pitch); start < limit; start += pitch) {
      const u64 begin = std::max(start, offset), end = std::min(start + bytes, limit);
      if (begin >= end) continue;
      std::memcpy(&chunk[begin - offset], memory + begin, end - begin);
      set_bits(written, begin - offset, end - offset);
    }
  };
  keep_output(delivery.content, read, store, &pointers);
}

}  // namespace wg::records

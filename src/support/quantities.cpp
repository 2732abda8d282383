#include "support/quantities.h"

#include "support/text.h"

namespace wg {

std::string counted(u64 count, std::string_view noun) {
  std::string digits = std::to_string(count);
  for (size_t at = digits.size(); at > 3;) digits.insert(at -= 3, 1, ',');
  return noun.empty() ? digits : text("{} {}{}", digits, noun, count == 1 ? "" : "s");
}

std::string size_text(u64 bytes) {
  if (bytes < kKiB) return text("{} B", bytes);
  const auto [unit, name] = bytes < kMiB   ? std::pair(kKiB, "KiB")
                            : bytes < kGiB ? std::pair(kMiB, "MiB")
                                           : std::pair(kGiB, "GiB");
  return text("{:.1f} {}", static_cast<double>(bytes) / static_cast<double>(unit), name);
}

std::string duration_text(double nanoseconds) {
  const auto [unit, name] = nanoseconds < 1e6   ? std::pair(1e3, "us")
                            : nanoseconds < 1e9 ? std::pair(1e6, "ms")
                                                : std::pair(1e9, "s");
  const double value = nanoseconds / unit;
  return text("{:.{}f} {}", value, value < 10 ? 2 : value < 100 ? 1 : 0, name);
}

}  // namespace wg

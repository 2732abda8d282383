#include "differential/records.h"

#include "differential/trial.h"
#include "machine/sm/math/formats.h"
#include "support/cache.h"
#include "support/text.h"

namespace wg::differential {
namespace {

u32 parse_hash(std::string_view digits) { return low_word(parse_unsigned(digits.substr(0, 8), 16).value_or(0)); }

}  // namespace

std::string with_one_double_nan(const Kernel& kernel, std::string buffers) {
  for (size_t base = 0; base < buffers.size(); base += kernel.buffer_bytes) {
    for (const Field& field : kernel.fields) {
      if (field.type != 'd' || field.role == Field::Role::kInput) continue;
      for (size_t at = base + field.at(0); at < base + field.at(kernel.threads); at += 8) {
        if (sm::kFp64.is_nan(load<u64>(&buffers[at]))) store(&buffers[at], sm::kFp64.nan());
      }
    }
  }
  return buffers;
}

Digest digest_of(const Kernel& kernel, std::string buffers) {
  const u32 exact = parse_hash(content_key({buffers}));
  return {exact, parse_hash(content_key({with_one_double_nan(kernel, std::move(buffers))}))};
}

std::optional<Digest> Records::find(const Kernel& kernel) {
  const auto [file, is_new] = opcodes_.try_emplace(kernel.variant->opcode);
  const std::string content = is_new ? read_file(folder_ / (file->first + ".txt")).value_or("") : "";
  for (const std::string_view line : split(content, '\n')) {
    const std::vector<std::string_view> words = split(line, ' ');
    for (size_t i = 1; i < words.size(); ++i) {
      file->second[parse_unsigned(words[0], 16).value_or(0)].push_back(
          {parse_hash(words[i]), parse_hash(words[i].substr(words[i].find('/') + 1))});
    }
  }
  const std::vector<Digest>& digests = file->second[kernel.variant->key];
  return kernel.index < digests.size() ? std::optional(digests[kernel.index]) : std::nullopt;
}

void Records::add(const Kernel& kernel, Digest digest) {
  opcodes_[kernel.variant->opcode][kernel.variant->key].push_back(digest);
}

void Records::write() const {
  std::filesystem::create_directories(folder_);
  for (const auto& [opcode, lines] : opcodes_) {
    std::string content;
    for (const auto& [key, digests] : lines) {
      content += text("{:012x}", key);
      for (const auto [exact, portable] : digests) {
        content += exact == portable ? text(" {:08x}", exact) : text(" {:08x}/{:08x}", exact, portable);
      }
      content += '\n';
    }
    write_file(folder_ / (opcode + ".txt"), content);
  }
}

}  // namespace wg::differential

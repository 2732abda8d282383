#include "differential/dump.h"

#include <zstd.h>

#include "differential/operands.h"
#include "support/text.h"

namespace wg::differential {
namespace {

struct Header {
  u64 seed, bytes;
};

std::string exclusive_or(std::string a, std::string_view b) {
  for (size_t i = 0; i < a.size(); ++i) a[i] = static_cast<char>(a[i] ^ b[i]);
  return a;
}

// Empty if the file is missing or damaged.
std::string read_compressed(const Path& path) {
  const std::string packed = read_file(path).value_or("");
  const u64 size = ZSTD_getFrameContentSize(packed.data(), packed.size());
  std::string content(size <= kGiB ? size : 0, '\0');
  return ZSTD_decompress(content.data(), content.size(), packed.data(), packed.size()) == size ? content : "";
}

std::string hexadecimal(std::string_view buffers, size_t at, unsigned bytes) {
  u64 value = 0;
  std::memcpy(&value, &buffers[at], bytes);
  return text("{:0{}x}", value, 2 * bytes);
}

}  // namespace

std::optional<std::string> Dump::find(const Kernel& kernel, const Trial& trial) {
  const auto [file, is_new] = opcodes_.try_emplace(kernel.variant->opcode);
  const std::string content = is_new ? read_compressed(folder_ / (file->first + ".zst")) : "";
  const ByteReader reader(as_bytes(content), "dump");
  for (u64 at = 0; at < reader.size();) {
    const auto header = reader.at<Header>(at);
    file->second[header.seed] = as_text(reader.slice(at + sizeof header, header.bytes));
    at += sizeof header + header.bytes;
  }
  const std::string& changes = file->second[kernel.seed];
  if (changes.size() != trial.buffers.size()) return std::nullopt;
  return exclusive_or(changes, trial.buffers);
}

void Dump::add(const Kernel& kernel, const Trial& trial, const std::string& buffers) {
  opcodes_[kernel.variant->opcode][kernel.seed] = exclusive_or(buffers, trial.buffers);
}

void Dump::write() const {
  std::filesystem::create_directories(folder_);
  for (const auto& [opcode, kernels] : opcodes_) {
    std::string content;
    for (const auto& [seed, changes] : kernels) {
      const Header header{seed, changes.size()};
      content.append(reinterpret_cast<const char*>(&header), sizeof header).append(changes);
    }
    std::string packed(ZSTD_compressBound(content.size()), '\0');
    packed.resize(ZSTD_compress(packed.data(), packed.size(), content.data(), content.size(), 9));
    write_file(folder_ / (opcode + ".zst"), packed);
  }
}

std::string describe_differences(const Kernel& kernel, const Trial& trial, std::string_view card, std::string_view ours,
                                 unsigned limit) {
  std::string lines;
  unsigned count = 0;
  for (unsigned launch = 0; launch < kLaunches; ++launch) {
    std::string parameters;
    for (size_t i = 0; i < kernel.parameters.size(); ++i)
      parameters += text(" p{}={:x}", i, trial.parameters[launch][i]);
    for (unsigned thread = 0; thread < kernel.threads; ++thread) {
      std::string inputs, results;
      for (const Field& field : kernel.fields) {
        const size_t first = size_t{launch} * kernel.buffer_bytes + field.at(thread);
        const unsigned bytes = bytes_of(field.type);
        if (field.role == Field::Role::kInput && field.bytes == bytes)
          inputs += " " + hexadecimal(trial.buffers, first, bytes);
        for (size_t at = first; at < first + field.bytes; at += bytes) {
          if (card.substr(at, bytes) == ours.substr(at, bytes)) continue;
          const std::string place = field.role == Field::Role::kMemory
                                        ? text("byte {} was {}", at - first, hexadecimal(trial.buffers, at, bytes))
                                        : text("#{}", field.type);
          results += text("; {} card {} ours {}", place, hexadecimal(card, at, bytes), hexadecimal(ours, at, bytes));
        }
      }
      if (!results.empty() && count++ < limit)
        lines += text("  {}.{:02}{}{}{}\n", launch, thread, parameters, inputs, results);
    }
  }
  return lines + text("  {} of {} threads differ\n", count, kLaunches * kernel.threads);
}

}  // namespace wg::differential

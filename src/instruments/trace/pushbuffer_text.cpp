#include "instruments/trace/pushbuffer_text.h"

#include <algorithm>

#include "machine/device/methods.h"
#include "machine/device/qmd_fields.h"
#include "support/text.h"

namespace wg::trace {
namespace {

using namespace device;

// The names in NVIDIA's class headers.
std::string meaning_of(u32 method, u32 data) {
  switch (method) {
    case host::kSetObject: return text("SET_OBJECT: class {:#x}", data);
    case host::kSemaphoreAddressLow: return "SEM_ADDR_LO";
    case host::kSemaphoreAddressHigh: return "SEM_ADDR_HI";
    case host::kSemaphorePayloadLow: return "SEM_PAYLOAD_LO";
    case host::kSemaphorePayloadHigh: return "SEM_PAYLOAD_HI";
    case host::kSemaphoreExecute:
      return text("SEM_EXECUTE: {}{}{}", (data & 7) == host::kRelease ? "release" : "acquire",
                  (data & host::kIdleFirst) != 0 ? ", once the engine is idle" : "",
                  (data & host::kTimestamp) != 0 ? ", with a timestamp" : "");
    case compute::kInlineQmdAddressHigh:
      return text("SET_INLINE_QMD_ADDRESS_A{}", (data & compute::kLongQmd) != 0 ? ": a QMD of 384 bytes" : "");
    case compute::kInlineQmdAddressLow: return "SET_INLINE_QMD_ADDRESS_B";
    case compute::kTexturePoolHigh: return "SET_TEX_HEADER_POOL_A";
    case compute::kTexturePoolLow: return "SET_TEX_HEADER_POOL_B";
    default: return text("method {:#x}", method);
  }
}

}  // namespace

void decode_pushbuffer(std::span<const u32> words, records::LaunchStory& story) {
  story.qmd_version = Generation::of(story.sm).qmd_version;
  const auto add = [&](size_t at, std::string shown, std::string meaning) {
    story.methods.push_back({text("{}", at), std::move(shown), std::move(meaning)});
  };
  for (size_t at = 0; at < words.size();) {
    const MethodHeader header = MethodHeader::decode(words[at]);
    const bool is_immediate = header.operation == MethodHeader::kImmediate;
    add(at, text("{:08x}", words[at]),
        is_immediate ? meaning_of(header.method, header.count)
                     : text("header: {} words for subchannel {}, from method {:#x}", header.count, header.subchannel,
                            header.method));
    const size_t first = ++at, end = std::min(first + (is_immediate ? 0 : header.count), words.size());
    for (; at < end; ++at) {
      const u32 method =
          header.method + (header.operation == MethodHeader::kNonIncrementing ? 0 : 4 * low_word(at - first));
      if (header.subchannel != kCompute || method != compute::kInlineQmdData) {
        add(at, text("{:08x}", words[at]), meaning_of(method, words[at]));
        continue;
      }
      add(at, "...", text("LOAD_INLINE_QMD_DATA: the {} words of the QMD; the last starts the launch", end - at));
      for (const QmdField& named : qmd_fields(words.subspan(at, end - at), story.qmd_version))
        story.qmd.push_back({text("{}:{}", named.high, named.low),
                             named.name.ends_with("address") ? text("{:#x}", named.value) : text("{}", named.value),
                             named.name});
      at = end - 1;
    }
  }
}

}  // namespace wg::trace

#include "in_program/collectives/call.h"

#include "support/text.h"

namespace wg::collectives {
namespace {

using blas::Number;

constexpr auto kElements = std::to_array<ElementFacts>({
    {"ncclInt8", "i8", Number::kInt8, false},
    {"ncclUint8", "u8", Number::kUint8, false},
    {"ncclInt32", "i32", Number::kInt32, false},
    {"ncclUint32", "u32", Number::kInt32, false},
    {"ncclInt64", "i64", Number::kInt64, false},
    {"ncclUint64", "u64", Number::kInt64, false},
    {"ncclFloat16", "f16", Number::kFp16, true},
    {"ncclFloat32", "f32", Number::kFp32, true},
    {"ncclFloat64", "f64", Number::kFp64, true},
    {"ncclBfloat16", "bf16", Number::kBf16, true},
    {"ncclFloat8e4m3", "e4m3", Number::kE4m3, true},
    {"ncclFloat8e5m2", "e5m2", Number::kE5m2, true},
});

constexpr auto kNames = std::to_array<std::string_view>({"ncclAllReduce", "ncclReduce", "ncclReduceScatter",
                                                         "ncclBroadcast", "ncclAllGather", "ncclGather", "ncclScatter",
                                                         "ncclAlltoAll", "ncclSend", "ncclRecv", "ncclCommSplit"});
constexpr auto kReductions =
    std::to_array<std::string_view>({"ncclSum", "ncclProd", "ncclMax", "ncclMin", "ncclAvg", "a scaled sum"});

// A rank scales its own input, which is no concern of the others.
Reduction as_others_see(Reduction reduction) {
  return reduction == Reduction::kScaledSum ? Reduction::kSum : reduction;
}

}  // namespace

const ElementFacts& facts_of(Element element) { return kElements.at(static_cast<size_t>(element)); }

std::string_view Call::name() const { return kNames.at(static_cast<size_t>(kind)); }

bool Call::has_root() const {
  return kind == Kind::kReduce || kind == Kind::kBroadcast || kind == Kind::kGather || kind == Kind::kScatter;
}

// What is only moved is moved as bytes.
bool Call::matches(const Call& other) const {
  if (bytes() != other.bytes()) return false;
  if (is_between_two()) return true;
  if (kind != other.kind || (has_root() && peer != other.peer)) return false;
  return !reduces() || (element == other.element && as_others_see(reduction) == as_others_see(other.reduction));
}

std::string Call::describe() const {
  if (kind == Kind::kSplit) return std::string(name());
  std::string words = text("{} of {} {}", name(), count, facts_of(element).name);
  if (reduces()) words += text(" by {}", kReductions.at(static_cast<size_t>(reduction)));
  if (has_root()) words += text(" with root {}", peer);
  if (is_between_two()) words += text(" {} rank {}", kind == Kind::kSend ? "to" : "from", peer);
  return words;
}

}  // namespace wg::collectives

#include "instruments/capture/launch_capture.h"

#include "instruments/capture/accesses.h"
#include "machine/sm/launch.h"

namespace wg::capture {

LaunchCapture::LaunchCapture(const hooks::LaunchInfo& launch, Submission submission)
    : submission_(std::move(submission)), uses_(submission_), entry_(launch.entry) {}

void LaunchCapture::learn(const hooks::Dispatch& dispatch, Line& line) {
  const sass::Instruction& instruction = dispatch.instruction();
  const hooks::Effects& effects = dispatch.effects();
  line.hint = guess_.learn(instruction, effects);
  line.reaches_memory = !effects.accesses.empty();
  if (dispatch.place().function == dispatch.launch().kernel)
    kernel_lines_ = std::max(kernel_lines_, dispatch.pc() - entry_ + 1);

  // Only what the kernel reads of its parameters counts as input: the padding of a structure may hold anything.
  for (const hooks::Effects::Constant& constant : effects.constants) {
    const u32 first = (constant.offset - submission_.parameter_base) & ~3U;
    if (constant.bank != 0 || first >= submission_.arguments.size()) continue;
    for (u32 word = 0; word < constant.bytes; word += 4) used_words_.insert(first + word);
  }
}

void LaunchCapture::before(const hooks::Dispatch& dispatch) {
  const u32 pc = dispatch.pc();
  if (pc >= entry_ && pc - entry_ >= lines_.size()) lines_.resize(pc - entry_ + 1);
  Line& line = pc >= entry_ ? lines_[pc - entry_] : earlier_lines_[pc];
  if (line.executed == 0) learn(dispatch, line);
  line.executed += count_bits(dispatch.warps());
  if (!line.reaches_memory) return;
  const auto touch = [&](unsigned /*thread*/, const hooks::Effects::Access& access, u64 address) {
    uses_.touch(access.kind, address, access.bytes, line.hint);
  };
  reached_shared_ = for_global_accesses(dispatch, touch) || reached_shared_;
}

void LaunchCapture::reached(const hooks::Dispatch& /*dispatch*/, const hooks::Reach& reach) {
  if (reach.space == hooks::Space::kGlobal) uses_.touch(reach.kind, reach.address, reach.bytes, {});
}

void LaunchCapture::complete(records::CapturedLaunch& record, const std::optional<Path>& store) {
  record.buffers = uses_.finish(store);
  record.may_communicate = reached_shared_ || uses_.has_overlap();
  record.parameters = submission_.parameters;
  for (const u32 offset : used_words_) {
    if (offset >= submission_.arguments.size() || uses_.is_pointer(offset & ~7U)) continue;
    records::Scalar& scalar = record.scalars.emplace_back(records::Scalar{offset});
    std::memcpy(&scalar.value, &submission_.arguments[offset],
                std::min<size_t>(4, submission_.arguments.size() - offset));
  }
  const Extent& constants = submission_.banks.at(sm::kUserConstantBank);
  if (const u8* data =
          constants.size == 0 ? nullptr : submission_.memory->translate(constants.address, constants.size)) {
    record.constant_bytes = constants.size;
    record.constant_digest = records::digest_of({data, constants.size});
  }
  for (u32 line = 0; line < kernel_lines_ && !record.cubin.empty(); ++line)
    record.executed.push_back(lines_[line].executed);
}

}  // namespace wg::capture

// Finds the thread that writes one element, and notes the floating-point arithmetic of its block.
#pragma once

#include <unordered_map>

#include "instruments/capture/submission.h"
#include "machine/hooks/cluster_watcher.h"

namespace wg::capture {

// It serves all the clusters of its launch.
class Follower final : public hooks::ClusterWatcher {
 public:
  // Without a block, it only finds the writer.
  Follower(const hooks::LaunchInfo& launch, Submission submission, u64 address, std::optional<u64> block);

  void before(const hooks::Dispatch& dispatch) override;
  void after(const hooks::Dispatch& dispatch) override;
  void reached(const hooks::Dispatch& dispatch, const hooks::Reach& reach) override;

  // Once the launch has ended. Empty if nothing wrote the element.
  std::optional<records::Trail> take_trail();

 private:
  // How to read an arithmetic instruction.
  struct Form {
    records::Flop::Kind kind = records::Flop::Kind::kOther;
    records::Element in = records::Element::kF32, out = records::Element::kF32;
    u32 first_input = 1, inputs = 0, halves = 1;
    bool packs = false;  // Each half of the result comes from an operand of its own.
    u32 site = 0;
  };

  static std::optional<Form> form_of(const hooks::Effects& effects);
  u64 number_of(Dim3 block) const { return block.x + grid_.x * (block.y + u64{grid_.y} * block.z); }
  u32 word_of(const hooks::Dispatch& dispatch, const sass::Operand& operand, unsigned thread, u32 word) const;
  double read(const hooks::Dispatch& dispatch, const sass::Operand& operand, records::Element type, unsigned thread,
              u32 half) const;
  void note(const hooks::Dispatch& dispatch, const Form& form, unsigned thread, u32 half);
  void forget_writers(const hooks::Dispatch& dispatch);
  u32& writer_of(unsigned thread, u32 index, u32 half) { return writers_[(thread * 256 + index) * 2 + half]; }

  Submission submission_;
  Dim3 grid_;
  u64 address_;
  std::optional<u64> block_;
  std::unordered_map<u32, std::optional<Form>> forms_;
  std::vector<u32> writers_;
  records::Trail trail_;
  const Form* pending_form_ = nullptr;
  size_t pending_ = 0;  // The first operation that waits for its result.
  std::optional<size_t> operations_at_write_;
  bool is_full_ = false;
};

}  // namespace wg::capture

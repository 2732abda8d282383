#include "machine/gpus/driver_release.h"

#include <algorithm>
#include <array>

#include "support/diagnostic.h"

namespace wg::gpus {
namespace {

struct Branch {
  u32 number, cuda, ptx;
};

// From the release history in NVIDIA's PTX manual, and from 610 on, from posted banners of nvidia-smi.
constexpr std::array<Branch, 25> kBranches{{
    {450, 11000, 70}, {455, 11010, 71}, {460, 11020, 72}, {465, 11030, 73}, {470, 11040, 74},
    {495, 11050, 75}, {510, 11060, 76}, {515, 11070, 77}, {520, 11080, 78}, {525, 12000, 80},
    {530, 12010, 81}, {535, 12020, 82}, {545, 12030, 83}, {550, 12040, 84}, {555, 12050, 85},
    {560, 12060, 85}, {565, 12070, 86}, {570, 12080, 87}, {575, 12090, 88}, {580, 13000, 90},
    {590, 13010, 91}, {595, 13020, 92}, {610, 13030, 93}, {615, 13040, 94}, {620, 13050, 95},
}};

// A GPU comes with the first version of PTX in which ptxas takes it as a target.
constexpr auto kFirstPtx = std::to_array<std::pair<u32, u32>>({
    {80, 70},
    {86, 71},
    {87, 74},
    {88, 90},
    {89, 78},
    {90, 78},
    {100, 86},
    {101, 86},
    {103, 88},
    {107, 94},
    {110, 90},
    {120, 87},
    {121, 88},
});

DriverRelease release_of(const Branch& known) {
  return {known.number, known.cuda, known.ptx, text("{}.00", known.number)};
}

// Its branch cannot be foreseen, so it gets the next in the usual step. PTX 9.5 came with CUDA 13.5.
DriverRelease future_release(u32 major, u32 minor) {
  return release_of({kBranches.back().number + 5, major * 1000 + minor * 10, (major - 4) * 10 + minor});
}

u32 first_branch_with(u32 Branch::*figure, u32 wanted) {
  const auto* found = std::ranges::lower_bound(kBranches, wanted, {}, figure);
  return found == kBranches.end() ? 0 : found->number;
}

}  // namespace

DriverRelease DriverRelease::parse(std::string_view spelling) {
  const std::string lowered = lower_case(spelling);
  std::string_view rest = trim(lowered);
  for (const std::string_view prefix : {"cuda", "r"}) {
    if (rest.starts_with(prefix)) rest = trim(rest.substr(prefix.size()));
  }
  std::vector<u64> numbers;
  for (const std::string_view part : split(rest, '.')) numbers.push_back(parse_unsigned(part).value_or(~u64{0}));
  const bool well_formed = !numbers.empty() && numbers.size() <= 3 && std::ranges::max(numbers) < 1000;
  if (well_formed && numbers[0] >= kBranches.front().number) {
    const Branch& known = std::ranges::upper_bound(kBranches, numbers[0], {}, &Branch::number)[-1];
    return {low_word(numbers[0]), known.cuda, known.ptx, text("{}{}", rest, numbers.size() == 1 ? ".00" : "")};
  }
  if (well_formed) {
    const u32 major = low_word(numbers[0]), minor = numbers.size() > 1 ? low_word(numbers[1]) : 0;
    const u32 cuda = major * 1000 + minor * 10, newest = kBranches.back().cuda;
    const auto* known = std::ranges::find(kBranches, cuda, &Branch::cuda);
    if (minor < 10 && known != kBranches.end()) return release_of(*known);
    if (minor < 10 && cuda > newest && major <= newest / 1000 + 1) return future_release(major, minor);
  }
  throw BadInput(
      {text("unknown driver '{}'", spelling), "it is neither a driver's version nor a version of CUDA",
       text("give a driver from {} on, as 550 or 550.54.14, or its CUDA version, as 12.4", kBranches.front().number)});
}

DriverRelease DriverRelease::standard() { return release_of(kBranches.back()); }

bool DriverRelease::knows_gpu(u32 sm) const {
  const u32 needed = branch_for_gpu(sm);
  return needed != 0 ? branch >= needed : cuda > kBranches.back().cuda;
}

bool DriverRelease::has_dropped_gpu(u32 sm) const {
  const u32 last = last_branch_for_gpu(sm);
  return last != 0 && branch >= first_branch_with(&Branch::number, last + 1);
}

u32 DriverRelease::branch_for_ptx(u32 ptx) { return first_branch_with(&Branch::ptx, ptx); }

u32 DriverRelease::branch_for_runtime(u32 major) { return first_branch_with(&Branch::cuda, major * 1000); }

u32 DriverRelease::branch_for_gpu(u32 sm) {
  if (sm < kFirstPtx.front().first) return kBranches.front().number;
  const auto* known = std::ranges::find(kFirstPtx, sm, &std::pair<u32, u32>::first);
  // Driver 565 has the first PTX for Blackwell, but none of its GPUs.
  if (sm == 100 || sm == 101) return 570;
  return known == kFirstPtx.end() ? 0 : branch_for_ptx(known->second);
}

// Kepler ended with 470, and Maxwell, Pascal and Volta with 580.
u32 DriverRelease::last_branch_for_gpu(u32 sm) { return sm < 50 ? 470 : sm < 75 ? 580 : 0; }

std::string cuda_version_text(u32 cuda) { return text("{}.{}", cuda / 1000, cuda % 1000 / 10); }

std::string needed_driver_text(u32 branch) {
  if (branch != 0) return text("driver {} or later", branch);
  const u32 newest = kBranches.back().cuda;
  return text("a driver for CUDA after {}; give one by the CUDA version that nvidia-smi shows, as {}",
              cuda_version_text(newest), cuda_version_text(newest + 10));
}

}  // namespace wg::gpus

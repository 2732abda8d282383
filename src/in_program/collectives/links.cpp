#include "in_program/collectives/links.h"

#include "support/real.h"

namespace wg::collectives {
namespace {

using Kind = Call::Kind;

// Estimates: the share of a link's rate that is left for data, and the latencies of a kernel and of a hop.
constexpr double kEfficiency = 0.8, kKernelNs = 5'000, kNvlinkHopNs = 600, kPcieHopNs = 1'500;

// In one direction. NVIDIA's data sheets give twice these, for both.
double bytes_per_ns_of_nvlink(const gpus::Gpu& gpu) { return gpu.sm >= 100 ? 50 : gpu.sm == 86 ? 14.0625 : 25; }

// How many times the call's bytes cross the busiest link.
double crossings_of(Kind kind, double ranks) {
  switch (kind) {
    case Kind::kAllReduce: return 2 * (ranks - 1) / ranks;
    case Kind::kReduce:
    case Kind::kBroadcast:
    case Kind::kSend:
    case Kind::kReceive: return 1;
    default: return ranks - 1;
  }
}

double hops_of(Kind kind, double ranks) {
  if (kind == Kind::kAllReduce) return 2 * (ranks - 1);
  return kind <= Kind::kAllGather ? ranks - 1 : 1;
}

}  // namespace

Cost cost_of(const Call& call, const gpus::Card& own, const std::vector<gpus::Card>& cards) {
  const bool stays = cards.size() == 1 || (call.is_between_two() && cards[call.peer].slot == own.slot);
  if (stays) return {kKernelNs / 2, 2 * real(call.bytes()) / own.gpu.dram_bytes_per_ns()};

  const bool has_nvlink = std::ranges::all_of(
      cards, [&](const gpus::Card& card) { return card.slot == own.slot || own.nvlinks_to(card) != 0; });
  double rate = own.gpu.nvlinks * bytes_per_ns_of_nvlink(own.gpu);
  if (!has_nvlink) {
    rate = own.gpu.host_bytes_per_ns();
    for (const gpus::Card& card : cards) rate = std::min(rate, card.gpu.host_bytes_per_ns());
  }
  const double ranks = real(cards.size());
  return {kKernelNs + hops_of(call.kind, ranks) * (has_nvlink ? kNvlinkHopNs : kPcieHopNs),
          crossings_of(call.kind, ranks) * real(call.bytes()) / (rate * kEfficiency)};
}

}  // namespace wg::collectives

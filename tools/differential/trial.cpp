#include "differential/trial.h"

#include <array>
#include <map>

#include "differential/operands.h"

namespace wg::differential {
namespace {

using enum Spread;

constexpr std::array<Spread, kLaunches> kScalarSpreads{kEdges, kEdges, kEdges, kEdges,
                                                       kEdges, kEdges, kEdges, kModerate};
constexpr std::array<Spread, kLaunches> kMatrixSpreads{kModerate, kModerate,  kWide,      kWide,
                                                       kTiny,     kRareEdges, kRareEdges, kEdges};

// The values of one thread. Some are kin to an earlier one of their type.
class Values {
 public:
  explicit Values(Spread spread) : spread_(spread) {}

  u64 next(Random& random, char type) {
    const bool is_kin = spread_ == kEdges && type != 'i' && latest_.contains(type) && random.one_in(5);
    return latest_[type] = is_kin ? draw_near(random, type, latest_[type]) : draw(random, type, spread_);
  }

 private:
  Spread spread_;
  std::map<char, u64> latest_;
};

}  // namespace

Trial::Trial(const Kernel& kernel) : buffers(size_t{kLaunches} * kernel.buffer_bytes, '\0'), parameters(kLaunches) {
  const bool is_matrix = kernel.variant->opcode.ends_with("MMA");
  Random random(~kernel.seed);
  for (unsigned launch = 0; launch < kLaunches; ++launch) {
    Values shared(kernel.variant->takes_whole_numbers ? kWhole : (is_matrix ? kMatrixSpreads : kScalarSpreads)[launch]);
    for (const char type : kernel.parameters) parameters[launch].push_back(shared.next(random, type));
    for (unsigned thread = 0; thread < kernel.threads; ++thread) {
      Values own = shared;
      for (const Field& field : kernel.fields) {
        char* part = &buffers[size_t{launch} * kernel.buffer_bytes + field.at(thread)];
        for (unsigned at = 0; at < field.bytes; at += bytes_of(field.type)) {
          u64 value = field.role == Field::Role::kOutput ? thread % 2 : own.next(random, field.type);
          // Votes and branches need warps that agree.
          if (field.type == 'p' && field.role == Field::Role::kInput && launch < 2) value = launch & (thread / 32 ^ 1);
          std::memcpy(part + at, &value, bytes_of(field.type));
        }
      }
    }
  }
}

}  // namespace wg::differential

// Parses CSV sales records and runs a filtered group-by, with warp-aggregated atomics.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>

#include <string>

#include "case.h"

namespace cg = cooperative_groups;
constexpr int kRows = 2000, kShops = 13;

struct Sale {
  int shop, quantity;
  double price;
};

__global__ void parse(const char* text, const int* starts, Sale* sales) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= kRows) return;
  double fields[3];
  long long digits = 0;
  int field = 0, decimals = -1, sign = 1;
  for (const char* p = text + starts[row]; field < 3; ++p) {
    switch (*p) {
      case ' ':
      case '"': break;
      case '-': sign = -1; break;
      case '.': decimals = 0; break;
      case ',':
      case '\n':
        fields[field++] = sign * digits / exp10(double(max(decimals, 0)));
        digits = 0, decimals = -1, sign = 1;
        break;
      default:
        digits = digits * 10 + (*p - '0');
        if (decimals >= 0) ++decimals;
    }
  }
  sales[row] = {int(fields[0]), int(fields[1]), fields[2]};
}

__global__ void revenue_by_shop(const Sale* sales, unsigned long long* cents) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= kRows || sales[row].quantity <= 0) return;
  const Sale sale = sales[row];
  const auto same_shop = cg::labeled_partition(cg::coalesced_threads(), sale.shop);
  const int sum = cg::reduce(same_shop, int(llround(sale.price * 100)) * sale.quantity, cg::plus<int>());
  if (same_shop.thread_rank() == 0) atomicAdd(&cents[sale.shop], sum);
}

int main() {
  Rng rng(31);
  std::string csv;
  std::vector<int> offsets;
  for (int row = 0; row < kRows; ++row) {
    offsets.push_back(csv.size());
    csv += std::to_string(rng.below(kShops)) + (row % 3 ? "," : ", ");
    csv += std::to_string(int(rng.below(40)) - 8) + ",\"";
    csv += std::to_string(rng.below(900)) + ".";
    csv += std::to_string(rng.below(1000)) + "\"\n";
  }
  Buffer<char> text(std::vector<char>(csv.begin(), csv.end()));
  Buffer<int> starts(offsets);
  Buffer<Sale> sales(kRows);
  Buffer<unsigned long long> cents(kShops);
  cents.zero();
  parse<<<(kRows + 127) / 128, 128>>>(text, starts, sales);
  revenue_by_shop<<<(kRows + 127) / 128, 128>>>(sales, cents);
  digest("sales", sales);
  digest("revenue", cents);
}

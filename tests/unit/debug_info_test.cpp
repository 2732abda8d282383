// Source lines through libdw, held to what nvdisasm prints.
#include <gtest/gtest.h>

#include <random>

#include "code/debug_info/line_table.h"
#include "code/toolkit/tools.h"
#include "support/process.h"
#include "support/text.h"

namespace wg::debug_info {
namespace {

Path fixture(int number) { return text("{}/inlined_{}.cubin", FIXTURES, number); }

std::string_view between(std::string_view line, std::string_view start, std::string_view end) {
  line.remove_prefix(line.find(start) + start.size());
  return line.substr(0, line.find(end));
}

// Markers come before an instruction, innermost first, and hold until the next.
std::map<std::pair<std::string, u64>, InlineChain> as_nvdisasm_has_it(const Path& cubin) {
  const ToolResult listing = run_tool({toolkit::require_tool("nvdisasm"), "-c", "--print-line-info-inline", cubin});
  std::map<std::pair<std::string, u64>, InlineChain> chains;
  std::string function;
  InlineChain markers, chain;
  for (const std::string_view untrimmed : split(listing.output, '\n')) {
    const std::string_view line = trim(untrimmed);
    if (line.starts_with(".section\t")) {
      function = between(line, ".text.", ",");
      chain.clear();
    } else if (line.starts_with("//## File")) {
      const u32 number = low_word(parse_unsigned(between(line, "line ", " ")).value_or(0));
      markers.push_back({std::string(between(line, "\"", "\"")), number});
    } else if (line.starts_with("/*")) {
      if (!markers.empty()) chain = std::exchange(markers, {});
      chains[{function, parse_unsigned(between(line, "/*", "*/"), 16).value_or(0)}] = chain;
    }
  }
  return chains;
}

TEST(LineTable, EveryInstructionHasTheChainThatNvdisasmGivesIt) {
  size_t deepest = 0;
  for (const int number : {1, 2, 3}) {
    const LineTable table(as_bytes(read_file(fixture(number)).value_or("")));
    for (const auto& [place, chain] : as_nvdisasm_has_it(fixture(number))) {
      ASSERT_EQ(table.at(place.first, place.second), chain) << number << " " << place.first << " " << place.second;
      deepest = std::max(deepest, chain.size());
      if (chain.size() > 1) {
        EXPECT_TRUE(line_to_name(chain).file.ends_with("inlined.cu") || !is_own(chain.back()));
      }
    }
  }
  EXPECT_GE(deepest, 4U);
}

TEST(LineTable, ADamagedCubinGivesSomeLinesOrNone) {
  const std::string whole = read_file(fixture(1)).value_or("");
  std::mt19937 random(17);
  size_t with_lines = 0;
  for (int round = 0; round < 500; ++round) {
    std::string cubin = whole;
    for (int damage = 0; damage < 20; ++damage) cubin[random() % cubin.size()] = static_cast<char>(random());
    for (const auto language : {LineTable::Language::kSource, LineTable::Language::kPtx})
      with_lines += LineTable(as_bytes(cubin), language).at("_Z3sumILi3EEvPf", 16 * (random() % 64)).empty() ? 0 : 1;
  }
  EXPECT_GT(with_lines, 100U);
  EXPECT_LT(with_lines, 1000U);
}

TEST(OwnCode, IsToldFromNvidiasAndTheFrameworks) {
  for (const char* file : {"/src/app.cu", "/home/nvidia/cuda_demo/a.cu", "/project/cuda/include/kernels.cuh",
                           "/venv/lib/python3.12/site-packages/vllm/ops.py"})
    EXPECT_TRUE(is_own({file})) << file;
  for (const char* file :
       {"", "/usr/local/cuda-12.8/include/cuda_fp16.hpp", "/app/third_party/cutlass/include/cute/tensor.hpp",
        "/venv/lib/python3.12/site-packages/triton/language/standard.py", "/tmp/torchinductor_me/a/b.py"})
    EXPECT_FALSE(is_own({file})) << file;
}

}  // namespace
}  // namespace wg::debug_info

#include "toolkit/assembler.h"

#include <algorithm>

#include "binary/elf.h"
#include "support/cache.h"
#include "support/diagnostic.h"
#include "support/process.h"
#include "toolkit/tools.h"

namespace wg::toolkit {
namespace {

DiskCache jit_cache() {
  const std::optional<std::string> folder = environment("CUDA_CACHE_PATH");
  u64 limit = parse_unsigned(environment("CUDA_CACHE_MAXSIZE").value_or("")).value_or(DiskCache::kDefaultLimit);
  if (environment("CUDA_CACHE_DISABLE").value_or("0") != "0") limit = 0;
  return {folder ? Path(*folder) / "warpglass" : DiskCache::default_root() / "jit", limit};
}

// A tool that ran out of disk may leave the start of a cubin, which must never reach the cache.
bool is_whole(std::string_view cubin) {
  try {
    return !binary::Elf(as_bytes(cubin)).sections().empty() && binary::Elf::extent(as_bytes(cubin)) <= cubin.size();
  } catch (const BadInput&) {
    return false;
  }
}

Assembled produce(std::vector<std::string> command, binary::Target target, const ScratchFolder& scratch) {
  const Path output = scratch.path() / "output.cubin";
  command.insert(command.end(), {"-arch=sm_" + target.number(), "-o", output});
  const ToolResult result = run_tool(command);
  Assembled assembled{.cubin = read_file(output).value_or(""), .log = std::string(trim(result.errors))};
  if (!result.succeeded) assembled.cubin.clear();
  // Neither of these is a judgement of the input.
  if (result.succeeded ? !is_whole(assembled.cubin) : assembled.log.empty()) {
    throw Stop({text("{} failed", command.front()),
                result.succeeded ? "it left no whole cubin" : "it ended with neither a result nor a message",
                "check that it runs, and that the machine has memory and disk space to spare"});
  }
  const std::string folder = scratch.path().string() + "/";
  for (size_t at = 0; (at = assembled.log.find(folder, at)) != std::string::npos;)
    assembled.log.erase(at, folder.size());
  return assembled;
}

}  // namespace

Assembled assemble(std::string_view ptx, binary::Target target, const std::vector<std::string>& options) {
  const Path tool = require_tool("ptxas");
  const DiskCache cache = jit_cache();
  const std::string key = content_key({tool_identity(tool), target.number(), joined(options, " "), ptx});
  const bool wants_log = std::ranges::count(options, "--verbose") != 0;
  if (std::optional<std::string> cached = wants_log ? std::nullopt : cache.get(key)) return {*std::move(cached), ""};

  const ScratchFolder scratch;
  const Path input = scratch.path() / "input.ptx";
  write_file(input, ptx);
  std::vector<std::string> command{tool, input};
  command.insert(command.end(), options.begin(), options.end());
  Assembled assembled = produce(command, target, scratch);
  if (!assembled.cubin.empty()) cache.put(key, assembled.cubin);
  return assembled;
}

Assembled link(const std::vector<LinkInput>& inputs, binary::Target target) {
  const ScratchFolder scratch;
  std::vector<std::string> command{require_tool("nvlink")};
  for (const LinkInput& input : inputs) {
    command.push_back(scratch.path() / text("input{}.{}", command.size(), input.extension));
    write_file(command.back(), input.content);
  }
  return produce(command, target, scratch);
}

}  // namespace wg::toolkit

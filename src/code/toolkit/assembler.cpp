#include "code/toolkit/assembler.h"

#include <algorithm>

#include "code/binary/elf.h"
#include "code/toolkit/tools.h"
#include "support/cache.h"
#include "support/diagnostic.h"
#include "support/process.h"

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

// The operand of the .version directive, as a view of the text; empty if there is none.
std::string_view version_operand(std::string_view ptx) {
  constexpr std::string_view kDirective = ".version";
  for (size_t at = 0, end = 0; at < ptx.size(); at = end + 1) {
    end = std::min(ptx.find('\n', at), ptx.size());
    const std::string_view line = trim(ptx.substr(at, end - at));
    if (!line.starts_with(kDirective)) continue;
    const std::string_view rest = trim(line.substr(kDirective.size()));
    return rest.substr(0, rest.find_first_not_of("0123456789."));
  }
  return {};
}

// ptxas says "Unsupported .version 9.5; current version is '9.0'".
constexpr std::string_view kTooNew = "Unsupported .version", kOwnVersion = "current version is '";

}  // namespace

bool Assembled::is_too_new() const { return cubin.empty() && log.find(kTooNew) != std::string::npos; }

bool Assembled::lacks_target() const {
  return cubin.empty() && log.find("is not defined for option 'gpu-name'") != std::string::npos;
}

u32 ptx_version_of(std::string_view ptx) {
  const std::vector<std::string_view> parts = split(version_operand(ptx), '.');
  if (parts.size() < 2) return 0;
  return low_word(parse_unsigned(parts[0]).value_or(0) * 10 + parse_unsigned(parts[1].substr(0, 1)).value_or(0));
}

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

Assembled assemble_as_driver(std::string_view ptx, binary::Target target, u32 newest_ptx,
                             const std::vector<std::string>& options) {
  Assembled first = assemble(ptx, target, options);
  const std::string_view operand = version_operand(ptx);
  const size_t quoted = first.log.find(kOwnVersion);
  if (!first.is_too_new() || quoted == std::string::npos || operand.empty() || ptx_version_of(ptx) > newest_ptx)
    return first;
  const size_t start = quoted + kOwnVersion.size();
  const std::string own_version = first.log.substr(start, first.log.find('\'', start) - start);
  std::string relabelled(ptx);
  relabelled.replace(static_cast<size_t>(operand.data() - ptx.data()), operand.size(), own_version);
  Assembled second = assemble(relabelled, target, options);
  // Only a ptxas that knows the version can tell a mistake from something new.
  if (second.cubin.empty()) second.log = first.log + "\n" + second.log;
  return second;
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

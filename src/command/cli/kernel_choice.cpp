#include "command/cli/kernel_choice.h"

#include "code/toolkit/tools.h"
#include "command/cli/watched_run.h"
#include "machine/gpus/catalog.h"
#include "support/current_work.h"
#include "support/diagnostic.h"
#include "support/process.h"

namespace wg::cli {
namespace {

// The file to search, which lasts as long as this does.
class Binary {
 public:
  Binary(const KernelChoice& choice, std::optional<u32> sm) : path_(choice.file.value_or("")) {
    if (!choice.file) throw BadInput({"bad usage", "no file was given", "name a binary, a cubin, PTX or a .cu file"});
    if (path_.ends_with(".cu")) {
      compile(sm.value_or(gpus::find(gpus::kDefaultGpu).sm), choice.nvcc_flags.value_or(""));
    } else if (choice.nvcc_flags) {
      throw BadInput({"bad usage", text("--nvcc is for a .cu file, and {} is none", path_), "leave it out"});
    }
  }

  const std::string& path() const { return path_; }

 private:
  void compile(u32 sm, const std::string& flags) {
    const MappedFile readable(path_.c_str());
    const Path output = scratch_.emplace().path() / Path(path_).filename().replace_extension(".fatbin");
    std::vector<std::string> command{toolkit::require_tool("nvcc"),    "--fatbin", "-lineinfo",
                                     std::filesystem::absolute(path_), "-o",       output};
    if (flags.find("arch=") == std::string::npos)
      command.push_back(text("-gencode=arch=compute_{0}{1},code=sm_{0}{1}", sm, sm >= 90 ? "a" : ""));
    for (const std::string_view flag : split(flags, ' ')) command.emplace_back(flag);
    describe_work("compiling " + path_);
    const ToolResult result = run_tool(command);
    say(printable(result.output + result.errors));
    if (!result.succeeded)
      throw BadInput({text("cannot compile {}", path_), "nvcc reported the errors above",
                      "correct them, or pass flags with --nvcc"});
    path_ = output;
  }

  std::string path_;
  std::optional<ScratchFolder> scratch_;
};

std::string pattern_of(const KernelChoice& choice) {
  if (choice.kernel && choice.kernel_option) throw BadInput({"bad usage", "the kernel is named twice", "name it once"});
  return choice.kernel.value_or(choice.kernel_option.value_or("*"));
}

}  // namespace

void KernelChoice::declare(Options& options) {
  options.value("file", file, "Anything that audit reads, or a .cu file");
  options.value("name", kernel, "The kernel's name or symbol, with * for any text; by default, all");
  options.value("--kernel", kernel_option, "The same, as an option");
  options.value("--nvcc", nvcc_flags, "Flags for compiling a .cu file, as --nvcc='-DSIZE=4 -Iinclude'");
}

std::vector<listing::FoundKernel> KernelChoice::find(std::optional<u32> sm) const {
  const Binary binary(*this, sm);
  std::vector<listing::FoundKernel> kernels = audit::find_kernels(binary.path(), pattern_of(*this), sm);
  for (listing::FoundKernel& found : kernels) {
    if (binary.path() != file) found.path = file.value_or("");
  }
  return kernels;
}

std::vector<std::string> KernelChoice::list(std::optional<u32> sm) const {
  return audit::list_kernels(Binary(*this, sm).path(), pattern_of(*this));
}

}  // namespace wg::cli

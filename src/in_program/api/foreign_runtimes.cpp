#include "in_program/api/foreign_runtimes.h"

#include "in_program/api/refused_libraries.h"
#include "in_program/api/simulator.h"
#include "records/settings.h"

namespace wg::api {
namespace {

// By the address that asked.
std::map<const void*, int>& newest_lookups() {
  static auto* const all = new std::map<const void*, int>;
  return *all;
}

// 0 if the file has looked nothing up.
u32 newest_lookup_in(const Path& file) {
  int newest = 0;
  for (const auto& [caller, version] : newest_lookups()) {
    if (file_holding(caller) == file) newest = std::max(newest, version);
  }
  return static_cast<u32>(newest);
}

// From a name such as libcudart.so.11.0; 0 if it is no shared runtime's.
u32 major_in_name(std::string_view name) {
  const size_t at = name.find(".so.");
  if (!name.starts_with("libcudart") || at == std::string_view::npos) return 0;
  const std::string_view numbers = name.substr(at + 4);
  return low_word(parse_unsigned(numbers.substr(0, numbers.find('.'))).value_or(0));
}

}  // namespace

void note_lookup(int version) {
  int& newest = newest_lookups()[Call::current().caller];
  newest = std::max(newest, version);
}

void refuse_private_table(const CUuuid& table) {
  const std::string caller = file_holding(Call::current().caller);
  const std::string name = Path(caller).filename();
  // The compilers can do without. One that is linked into another file shows only in the table that it asks for.
  constexpr u64 kStartOfCompilersTable = 0x41cc'e63a'd351'91da;
  require(load<u64>(table.bytes) != kStartOfCompilersTable, cudaErrorNotSupported);
  for (const std::string_view compiler : {"libnvrtc", "libnvJitLink", "libnvvm", "libnvfatbin"})
    require(!name.starts_with(compiler), cudaErrorNotSupported);
  refuse_library(caller);

  const u32 release = newest_lookup_in(caller);
  const u32 major = major_in_name(name) != 0 ? major_in_name(name) : release / 1000;
  if (major == 0) {
    throw Stop({text("{} asks the driver for its private tables", caller),
                "only NVIDIA's closed libraries and runtimes before CUDA 11.3 do so here, and neither can be simulated",
                "if it is built for an old CUDA, use its build for CUDA 12 or 13; otherwise run it on a real GPU"});
  }
  if (major != 12 && major != 13) {
    throw Stop({text("the program uses CUDA {} ({})", major, caller), "warpglass supplies CUDA 12 and 13",
                text("use its build for CUDA 12 or 13{}", major > 13 ? ", or a newer warpglass" : "")});
  }
  throw Stop({text("cannot recognise the static CUDA runtime in {}", caller),
              text("the file is stripped, and its runtime, of CUDA {} or later, is laid out as no release that this "
                   "warpglass knows",
                   gpus::cuda_version_text(release)),
              text("upgrade warpglass; or pip install --target DIR nvidia-cuda-runtime==VERSION, for the CUDA that the "
                   "file was built with, and set {} to the libcudart_static.a in DIR",
                   records::kRuntimeArchivesVariable)});
}

}  // namespace wg::api

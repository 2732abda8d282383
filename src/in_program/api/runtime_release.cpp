#include "in_program/api/runtime_release.h"

#include "in_program/api/entry_names.h"
#include "in_program/api/simulator.h"

namespace wg::api {
namespace {

// A shared runtime's name tells only its major version. The toolkit that made the program's first cubin tells the rest.
// With none, it is the last release of that version, which has every call that we have.
u32 guessed_release(u32 major) {
  const CodeUnit* first = nullptr;
  for (const auto& [handle, unit] : simulator().units) {
    if (first == nullptr || handle < first->handle) first = unit.get();
  }
  try {
    for (const binary::Image& image :
         first != nullptr ? simulator().units.get(first->handle)->images() : std::vector<binary::Image>()) {
      const u32 version = image.kind == binary::ImageKind::kCubin ? binary::Cubin(image.unpack()).toolkit_version() : 0;
      if (version / 1000 == major) return version;
    }
  } catch (const std::exception&) {  // A corrupt one is reported when it is used.
  }
  constexpr u32 kLastOf12 = 12090;
  return major == 12 ? kLastOf12 : gpus::DriverRelease::standard().cuda;
}

constexpr u32 kUnknownMinor = ~0U, kMinors = 10;

template <u32 kMajor, u32 kMinor = kUnknownMinor>
struct Release {
  static u32 number() { return kMinor == kUnknownMinor ? guessed_release(kMajor) : kMajor * 1000 + kMinor * 10; }

  static void get_version(int* version) { out(version) = static_cast<int>(number()); }

  // A runtime may be newer than its driver, which then gives the forms that it has.
  static void get_entry_point(const char* name, void** address, unsigned long long flags,
                              cudaDriverEntryPointQueryResult* result) {
    const u32 version = chosen_driver() ? std::min(number(), chosen_driver()->cuda) : number();
    WG_BODY(cudaGetDriverEntryPointByVersion)(name, address, version, flags, result);
  }
};

struct ReleaseEntryPoints {
  void *get_version, *get_entry_point, *get_entry_point_per_thread;
};

template <class Of>
ReleaseEntryPoints entry_points_of() {
  using Version = Guarded<Of::get_version, int*>;
  using Lookup =
      Guarded<Of::get_entry_point, const char*, void**, unsigned long long, cudaDriverEntryPointQueryResult*>;
  return {reinterpret_cast<void*>(Version::template enter<Api::kRuntime, false>),
          reinterpret_cast<void*>(Lookup::template enter<Api::kRuntime, false>),
          reinterpret_cast<void*>(Lookup::template enter<Api::kRuntime, true>)};
}

// By a release's text, from "12.0" to "13.9".
template <u32... kIndex>
std::map<std::string, ReleaseEntryPoints, std::less<>> minor_releases(
    std::integer_sequence<u32, kIndex...> /*indices*/) {
  return {{text("{}.{}", 12 + kIndex / kMinors, kIndex % kMinors),
           entry_points_of<Release<12 + kIndex / kMinors, kIndex % kMinors>>()}...};
}

template <auto kBody>
Registrar registered(std::string_view symbol) noexcept {
  return Registrar::of<Api::kRuntime, kBody>(symbol, kBody);
}

[[maybe_unused]] const std::array kRegistrars{
    registered<Release<12>::get_version>("cudaRuntimeGetVersion/12"),
    registered<Release<13>::get_version>("cudaRuntimeGetVersion"),
    registered<Release<12>::get_entry_point>("cudaGetDriverEntryPoint/12"),
    registered<Release<13>::get_entry_point>("cudaGetDriverEntryPoint"),
};

}  // namespace

void* entry_point_of_minor_release(std::string_view symbol) {
  static const auto* const releases = new auto(minor_releases(std::make_integer_sequence<u32, 2 * kMinors>()));
  const std::vector<std::string_view> parts = split(symbol, '/');
  const auto release = parts.size() == 2 ? releases->find(parts[1]) : releases->end();
  if (release == releases->end()) return nullptr;
  if (parts[0] == "cudaRuntimeGetVersion") return named(parts[0], release->second.get_version);
  if (parts[0] == "cudaGetDriverEntryPoint") return named(parts[0], release->second.get_entry_point);
  if (parts[0] == "cudaGetDriverEntryPoint_ptsz") return named(parts[0], release->second.get_entry_point_per_thread);
  return nullptr;
}

}  // namespace wg::api

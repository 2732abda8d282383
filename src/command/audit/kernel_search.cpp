#include "command/audit/kernel_search.h"

#include <algorithm>
#include <map>
#include <set>

#include "code/listing/names.h"
#include "code/toolkit/assembler.h"
#include "command/audit/inventory.h"
#include "machine/gpus/catalog.h"
#include "support/names.h"

namespace wg::audit {
namespace {

using binary::Image;
using binary::ImageKind;

constexpr size_t kMostKernels = 64, kFewNames = 10;

using FileVisitor = std::function<void(const Input&, const binary::DeviceCode&, const Inventory&)>;

void visit_files(const std::string& path, const FileVisitor& visit) {
  const auto on_file = [&](const Input& input) {
    const binary::DeviceCode code = binary::find_device_code(input.file);
    visit(input, code, take_inventory(input, code));
  };
  std::optional<Diagnostic> first_problem;
  const auto on_refusal = [&](const std::string& file, Diagnostic problem) {
    if (problem.what.find(file) == std::string::npos) problem.what = text("{}: {}", file, problem.what);
    if (!first_problem) first_problem = problem;
  };
  visit_inputs(path, {on_file, on_refusal});
  if (first_problem) throw BadInput(*first_problem);
}

bool is_wanted(const std::string& pattern, const std::string& symbol) {
  return symbol != kNoKernels && listing::matches_kernel(pattern, symbol);
}

std::string some_of(const std::set<std::string>& symbols) {
  std::vector<std::string> names;
  for (const std::string& symbol : symbols) {
    if (names.size() < kFewNames) names.push_back(shortened(listing::signature_of(symbol)));
  }
  if (symbols.size() > names.size()) names.push_back(text("and {} more", symbols.size() - names.size()));
  return joined(names, "\n");
}

struct NoCode : BadInput {
  using BadInput::BadInput;
};

struct Place {
  size_t module = 0, image = 0;

  auto operator<=>(const Place&) const = default;
};

// The kernels of one file.
class Search {
 public:
  Search(const Input& input, const binary::DeviceCode& code, const Inventory& inventory)
      : input_(input), code_(code), inventory_(inventory) {}

  listing::FoundKernel find(u32 kernel, std::optional<u32> wanted_sm) {
    const std::string& symbol = inventory_.kernels[kernel];
    if (is_closed(input_, code_)) {
      throw BadInput({text("{} is one of NVIDIA's closed libraries", input_.path),
                      "their licence does not allow them to be disassembled", "'warpglass audit' lists its images"});
    }
    const std::vector<Place> places = places_of(kernel);
    const u32 sm = wanted_sm ? *wanted_sm : default_sm(places);
    // A linked image comes before the relocatable one that it was made from, and machine code before PTX.
    const auto rank = [&](Place place) {
      const ModuleContent& module = inventory_.modules[place.module];
      const bool is_chosen =
          binary::choose_image(module.images, sm, binary::JitPolicy::from_environment()).image == &image_at(place);
      return std::tuple(!is_chosen || module.is_ir, image_at(place).kind, module.use, ~image_at(place).target.sm);
    };
    const Place place = std::ranges::min(places, {}, rank);
    if (std::get<0>(rank(place))) throw no_code(symbol, places, sm);

    std::shared_ptr<const binary::Cubin>& cubin = cubins_[{place, sm}];
    if (cubin == nullptr) cubin = std::make_shared<binary::Cubin>(machine_code(place, sm));
    const auto info = std::ranges::find(cubin->kernels(), symbol, &binary::KernelInfo::name);
    if (info == cubin->kernels().end()) throw no_code(symbol, places, sm);
    return {input_.path, image_at(place).name(), image_at(place).kind == ImageKind::kPtx, sm, cubin, &*info};
  }

 private:
  const Image& image_at(Place place) const { return inventory_.modules[place.module].images[place.image]; }

  std::vector<Place> places_of(u32 kernel) const {
    std::vector<Place> places;
    for (size_t module = 0; module < inventory_.modules.size(); ++module) {
      const std::vector<ImageContent>& contents = inventory_.modules[module].contents;
      for (size_t image = 0; image < contents.size(); ++image) {
        if (contents[image].find(kernel) != nullptr) places.push_back({module, image});
      }
    }
    return places;
  }

  u32 default_sm(const std::vector<Place>& places) const {
    const u32 standard = gpus::find(gpus::kDefaultGpu).sm;
    const auto rank = [&](Place place) {
      return std::tuple(image_at(place).kind, !image_at(place).runs_on(standard), ~image_at(place).target.sm);
    };
    const Image& best = image_at(std::ranges::min(places, {}, rank));
    return best.runs_on(standard) ? standard : best.target.sm;
  }

  NoCode no_code(const std::string& symbol, const std::vector<Place>& places, u32 sm) const {
    std::set<std::string> images;
    for (const Place place : places) images.insert(inventory_.modules[place.module].contents[place.image].name);
    return NoCode({text("{} has no code of {} for sm_{}", input_.path, shortened(listing::name_of(symbol)), sm),
                   text("that kernel is only in {}", joined({images.begin(), images.end()}, ", ")),
                   text("choose another --gpu, or rebuild it with -gencode arch=compute_{0},code=sm_{0}", sm)});
  }

  std::string machine_code(Place place, u32 sm) const {
    const binary::Module& module = code_.modules[place.module];
    std::string content = module.images[place.image].unpack();
    const Image& image = image_at(place);
    if (image.kind == ImageKind::kCubin) return content;
    std::vector<std::string> options;
    if (module.use == binary::Module::Use::kRelocatable) options.emplace_back("--compile-only");
    if (content.find(".file") != std::string::npos && content.find(", debug") == std::string::npos)
      options.emplace_back("--generate-line-info");
    toolkit::Assembled result = toolkit::assemble(content, {sm, image.target.scope}, options);
    if (!result.cubin.empty()) return std::move(result.cubin);
    throw BadInput({text("ptxas refuses the {} PTX in {}", image.name(), input_.path), result.log.substr(0, 2 * kKiB),
                    "correct the PTX, or set WARPGLASS_PTXAS to a ptxas that knows it and this GPU"});
  }

  const Input& input_;
  const binary::DeviceCode& code_;
  const Inventory& inventory_;
  std::map<std::pair<Place, u32>, std::shared_ptr<const binary::Cubin>> cubins_;
};

}  // namespace

std::vector<listing::FoundKernel> find_kernels(const std::string& path, const std::string& pattern,
                                               std::optional<u32> sm) {
  std::vector<listing::FoundKernel> found;
  std::set<std::string> others;
  std::optional<Diagnostic> lack;
  visit_files(path, [&](const Input& input, const binary::DeviceCode& code, const Inventory& inventory) {
    std::map<std::string, u32> matching;
    for (u32 index = 0; index < inventory.kernels.size(); ++index) {
      const std::string& symbol = inventory.kernels[index];
      if (is_wanted(pattern, symbol)) matching.emplace(symbol, index);
      if (symbol != kNoKernels) others.insert(symbol);
    }
    if (matching.size() > kMostKernels && !is_closed(input, code)) {
      throw BadInput({text("{} kernels of {} match '{}'", matching.size(), input.path, pattern),
                      text("at most {} are shown at once", kMostKernels),
                      "name one; 'warpglass sass --list FILE PATTERN' prints their names"});
    }
    Search search(input, code, inventory);
    // A kernel that this GPU lacks does not hide the others that match.
    for (const auto& [symbol, index] : matching) {
      try {
        found.push_back(search.find(index, sm));
      } catch (const NoCode& error) {
        lack = error.diagnostic();
      }
    }
  });
  if (!found.empty()) return found;
  if (lack) throw BadInput(*lack);
  if (others.empty())
    throw BadInput({text("{} holds no kernel", path), "no cubin or PTX in it has one", "give a file that nvcc built"});
  throw BadInput({text("no kernel of {} matches '{}'", path, pattern), "it holds:\n" + some_of(others),
                  "give a name or a symbol, with * for any text"});
}

std::vector<std::string> list_kernels(const std::string& path, const std::string& pattern) {
  std::set<std::string> symbols;
  visit_files(path, [&](const Input& /*input*/, const binary::DeviceCode& /*code*/, const Inventory& inventory) {
    for (const std::string& symbol : inventory.kernels) {
      if (is_wanted(pattern, symbol)) symbols.insert(symbol);
    }
  });
  return {symbols.begin(), symbols.end()};
}

}  // namespace wg::audit

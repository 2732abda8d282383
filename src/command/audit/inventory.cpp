#include "command/audit/inventory.h"

#include <algorithm>
#include <atomic>
#include <deque>
#include <memory>
#include <mutex>
#include <thread>
#include <unordered_map>
#include <utility>

#include "code/binary/libraries.h"
#include "code/binary/unpacking.h"
#include "support/host_limits.h"

namespace wg::audit {
namespace {

using binary::Image;
using binary::ImageKind;
using Use = binary::Module::Use;

// Each thread has room for an ordinary image. Larger ones take turns, so memory does not grow with the cores.
constexpr u64 kOrdinaryImage = 32 * kMiB, kMostThreads = 6, kBytesWorthAThread = 4 * kMiB;

class Names {
 public:
  u32 index_of(std::string_view name) {
    const std::scoped_lock lock(mutex_);
    if (const auto known = indices_.find(name); known != indices_.end()) return known->second;
    return indices_.emplace(names_.emplace_back(name), low_word(indices_.size())).first->second;
  }

  bool empty() const { return names_.empty(); }
  std::vector<std::string> take() { return {std::move_iterator(names_.begin()), std::move_iterator(names_.end())}; }

 private:
  std::mutex mutex_;
  std::deque<std::string> names_;
  std::unordered_map<std::string_view, u32> indices_;
};

struct Job {
  Image* image;
  ImageContent* content;
  u64 room;
};

class ImageReader {
 public:
  ImageReader(const binary::FileView& file, binary::Bodies bodies, Names& names, std::vector<Job> jobs)
      : file_(file), bodies_(bodies), names_(names), jobs_(std::move(jobs)), failed_job_(jobs_.size()) {}

  void read_all() {
    u64 bytes = 0;
    for (const Job& job : jobs_) {
      bytes += job.image->unpacked_size;
      if (job.room <= kOrdinaryImage) own_room_ = std::max(own_room_, job.room);
    }
    static const u64 cores = usable_cores();
    const u64 threads = std::min({cores, kMostThreads, bytes / kBytesWorthAThread});
    std::vector<std::jthread> helpers;
    for (u64 i = 1; i < threads; ++i) helpers.emplace_back([this] { work(); });
    work();
    helpers.clear();
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  void work() {
    const auto own = std::make_unique_for_overwrite<char[]>(own_room_);
    for (size_t index = next_++; index < failed_job_; index = next_++) {
      const Job& job = jobs_[index];
      try {
        if (job.room <= kOrdinaryImage) {
          read(job, own.get());
        } else {
          const std::scoped_lock turn(large_turn_);
          read(job, std::make_unique_for_overwrite<char[]>(binary::room_to_unpack(*job.image)).get());
        }
      } catch (...) {
        // The first image in the file's order is the one to blame, whichever thread fails first.
        const std::scoped_lock lock(failure_mutex_);
        if (index > failed_job_) return;
        failed_job_ = index;
        failure_ = std::current_exception();
      }
    }
  }

  void read(const Job& job, char* room) {
    Image& image = *job.image;
    const Bytes bytes = binary::unpack_into(image, room);
    const binary::Outline outline = image.kind == ImageKind::kCubin ? binary::outline_cubin(bytes, bodies_)
                                                                    : binary::outline_ptx(as_text(bytes), bodies_);
    if (image.target.sm == 0) image.target = outline.target;
    if (image.target.sm != outline.target.sm && image.kind == ImageKind::kCubin)
      throw_corrupt("fat binary", text("its {} image holds code for sm_{}", image.name(), outline.target.sm));
    image.toolkit = outline.toolkit;
    *job.content = {.defines_anything = outline.defines_anything,
                    .virtual_sm = outline.virtual_sm,
                    .ptx_version = outline.ptx_version,
                    .toolkit_major = outline.toolkit / 1000};
    for (const binary::Outline::Kernel& kernel : outline.kernels)
      job.content->kernels.push_back({names_.index_of(kernel.name), kernel.body});
    release_pages(image.stored.size());
  }

  // Each release stops the other threads for a moment, so the whole file's pages go at once, now and then.
  void release_pages(u64 bytes_read) {
    constexpr u64 kStep = 16 * kMiB;
    const u64 before = bytes_read_.fetch_add(bytes_read);
    if (before / kStep != (before + bytes_read) / kStep) file_.release(file_.bytes);
  }

  const binary::FileView& file_;
  binary::Bodies bodies_;
  Names& names_;
  std::vector<Job> jobs_;
  u64 own_room_ = 0;
  std::atomic<size_t> next_ = 0, failed_job_;
  std::atomic<u64> bytes_read_ = 0;
  std::mutex large_turn_, failure_mutex_;
  std::exception_ptr failure_;
};

void list_ir_as_ptx(const binary::Module& found, ModuleContent& module, Names& names) {
  module.is_ir = true;
  module.images.front().kind = ImageKind::kPtx;
  ImageContent& content = module.contents.front();
  content = {.defines_anything = true, .virtual_sm = module.images.front().target.sm};
  for (const std::string_view name : found.kernels_in_ir) content.kernels.push_back({names.index_of(name)});
}

void finish(ModuleContent& module, bool file_has_kernels, Names& names) {
  for (size_t i = 0; i < module.images.size(); ++i) {
    Image& image = module.images[i];
    ImageContent& content = module.contents[i];
    content.name = module.is_ir ? "nvvm_" + image.target.number() : image.name();
    content.stored_bytes = std::exchange(image.stored, {}).size();
    if (!file_has_kernels && content.defines_anything) content.kernels.push_back({names.index_of(kNoKernels)});
    std::ranges::sort(content.kernels, {}, &ImageContent::Kernel::index);
  }
}

// A runtime that is linked statically comes from the toolkit that compiled the newest module.
u32 runtime_major(const binary::DeviceCode& code, const std::vector<ModuleContent>& modules) {
  if (code.shared_runtime != 0 || !code.uses_runtime) return code.shared_runtime;
  u32 newest = 0;
  for (const ModuleContent& module : modules) {
    for (const ImageContent& content : module.contents) {
      if (module.use != Use::kEmbedded) newest = std::max(newest, content.toolkit_major);
    }
  }
  return newest;
}

}  // namespace

const ImageContent::Kernel* ImageContent::find(u32 index) const {
  const auto found = std::ranges::lower_bound(kernels, index, {}, &Kernel::index);
  return found != kernels.end() && found->index == index ? &*found : nullptr;
}

bool is_closed(const Input& input, const binary::DeviceCode& code) {
  return input.is_closed || binary::is_closed_library(code.soname);
}

Inventory take_inventory(const Input& input, const binary::DeviceCode& code) {
  Inventory inventory{.modules = std::vector<ModuleContent>(code.modules.size()), .is_linked = code.is_linked};
  Names names;
  std::vector<Job> jobs;
  for (size_t index = 0; index < code.modules.size(); ++index) {
    const binary::Module& found = code.modules[index];
    ModuleContent& module = inventory.modules[index];
    module = {.use = found.use, .images = found.images, .contents = std::vector<ImageContent>(found.images.size())};
    for (size_t i = 0; i < module.images.size(); ++i) {
      Image& image = module.images[i];
      if (image.kind == ImageKind::kOther) continue;
      const u64 room = image.compression == binary::Compression::kNone ? 0 : image.unpacked_size;
      input.budget.take(room);
      jobs.push_back({&image, &module.contents[i], room});
    }
    if (!found.kernels_in_ir.empty()) list_ir_as_ptx(found, module, names);
  }
  const auto bodies = is_closed(input, code) ? binary::Bodies::kLeaveUnread : binary::Bodies::kRead;
  ImageReader(input.file, bodies, names, std::move(jobs)).read_all();

  const bool has_kernels = !names.empty();
  for (ModuleContent& module : inventory.modules) finish(module, has_kernels, names);
  inventory.kernels = names.take();
  inventory.runtime_major = runtime_major(code, inventory.modules);
  return inventory;
}

}  // namespace wg::audit

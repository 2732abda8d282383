#include "machine/driver/exports.h"

#include <fcntl.h>

#include "machine/driver/error.h"
#include "support/files.h"

namespace wg::driver {
namespace {

using memory::kPageSize;

constexpr u32 kMemoryHandle = 0x5747'4d31;

// In the list, its ranges follow it. One of no size has been withdrawn.
struct ExportEntry {
  u64 size = 0, offset_in_page = 0, ranges = 0;
};
struct ListedRange {
  FileName file;
  u64 offset = 0, size = 0;
};

// A place in it is never used again, so an old handle cannot lead to new memory.
const Descriptor& own_list() {
  static const auto* const list = new Descriptor(make_shareable_file());
  return *list;
}

template <class T>
std::string_view bytes_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

template <class T>
T read_at(const Descriptor& file, u64 offset) {
  T value{};
  return pread(file.number(), &value, sizeof value, static_cast<off_t>(offset)) == sizeof value ? value : T{};
}

struct Export {
  explicit Export(const ExportHandle& made) : handle(made) {}
  Export(const Export&) = delete;
  Export& operator=(const Export&) = delete;
  ~Export() {
    const ExportEntry withdrawn;
    std::ignore = pwrite(own_list().number(), &withdrawn, sizeof withdrawn, static_cast<off_t>(handle.entry));
  }

  ExportHandle handle;
};

Error stale_handle(const ExportHandle& handle) {
  return Error(
      cudaErrorInvalidValue,
      Diagnostic{"a handle leads to no memory",
                 is_running(handle.list.process) ? "the process that exported it has freed it, or is another user's"
                                                 : "the process that exported it has ended",
                 "keep that process, and its allocation, until every other has opened the handle"});
}

}  // namespace

bool ExportHandle::is_well_formed() const { return kind == kMemoryHandle; }

ExportHandle export_allocation(Memory& memory, Allocation& allocation, u32 slot, u64 pool) {
  if (allocation.exported != nullptr) return std::static_pointer_cast<const Export>(allocation.exported)->handle;
  const std::vector<memory::AddressSpace::FileRange> ranges = memory.space().share(allocation.address, allocation.size);
  const ExportEntry entry{allocation.size, allocation.address % kPageSize, ranges.size()};
  std::string listed(bytes_of(entry));
  for (const auto& [file, offset, size] : ranges) listed += bytes_of(ListedRange{FileName::of(*file), offset, size});

  const auto place = static_cast<u64>(lseek(own_list().number(), 0, SEEK_END));
  if (ranges.empty() || !write_all(own_list().number(), listed)) {
    throw Error(cudaErrorMemoryAllocation, Diagnostic{"the host refuses memory for an export", system_error_text(),
                                                      "raise the limits on open files and file size (ulimit -n, -f)"});
  }
  const ExportHandle handle{FileName::of(own_list()), place, pool, slot, kMemoryHandle};
  allocation.exported = std::make_shared<const Export>(handle);
  memory.instruments().tell(&hooks::DriverWatcher::exported, allocation.address);
  return handle;
}

Import::Import(memory::AddressSpace& space, const ExportHandle& from, memory::Rights rights) : space_(space) {
  const Descriptor list = from.list.open();
  const auto entry = read_at<ExportEntry>(list, from.entry);
  if (entry.size == 0 || entry.offset_in_page >= kPageSize) throw stale_handle(from);
  mapped_ = round_up(entry.offset_in_page + entry.size, kPageSize);
  first_page_ = space.reserve(mapped_).value_or(0);
  require(first_page_ != 0, cudaErrorMemoryAllocation);
  address_ = first_page_ + entry.offset_in_page;
  size_ = entry.size;

  space.note_sharing();
  for (u64 index = 0, done = 0; done < mapped_; ++index) {
    const auto range = read_at<ListedRange>(list, from.entry + sizeof entry + index * sizeof(ListedRange));
    const bool fits = index < entry.ranges && range.size != 0 && range.size <= mapped_ - done;
    if (!fits || !space.map_file(first_page_ + done, range.size, range.file.open().number(), range.offset, false)) {
      unmap();
      throw stale_handle(from);
    }
    done += range.size;
  }
  set_rights(rights);
}

Import::~Import() { unmap(); }

void Import::unmap() {
  space_.unmap(first_page_, mapped_);
  space_.release(first_page_, mapped_);
}

}  // namespace wg::driver

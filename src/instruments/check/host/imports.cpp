#include "instruments/check/host/imports.h"

#include <link.h>
#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <functional>
#include <map>

#include "instruments/check/host/page_map.h"
#include "support/frameworks.h"

namespace wg::check {
namespace {

void for_each_file(std::function<void(const dl_phdr_info&)> visit) {
  const auto call = [](dl_phdr_info* file, size_t /*size*/, void* function) {
    (*static_cast<decltype(visit)*>(function))(*file);
    return 0;
  };
  dl_iterate_phdr(call, &visit);
}

class LoadedFile {
 public:
  explicit LoadedFile(const dl_phdr_info& file) : base_(file.dlpi_addr) {
    for (const ElfW(Phdr) & segment : std::span(file.dlpi_phdr, file.dlpi_phnum)) {
      const Run run{base_ + segment.p_vaddr, base_ + segment.p_vaddr + segment.p_memsz};
      if (segment.p_type == PT_LOAD) end_ = std::max(end_, run.end);
      if (segment.p_type == PT_GNU_RELRO)
        read_only_ = {round_down(run.start, kHostPage), round_down(run.end, kHostPage)};
      if (segment.p_type != PT_DYNAMIC) continue;
      for (const auto* entry = pointer_to<ElfW(Dyn)>(run.start); entry->d_tag != DT_NULL; ++entry)
        tags_[entry->d_tag] = entry->d_un.d_val;
    }
  }

  bool holds(u64 address) const { return address >= base_ && address < end_; }

  bool redirect(std::span<const Redirection> redirections, Pointers pointers) {
    bool is_done = true;
    for (const auto& [table, bytes] : {std::pair{DT_JMPREL, DT_PLTRELSZ}, std::pair{DT_RELA, DT_RELASZ}}) {
      if (table == DT_RELA && pointers == Pointers::kKept) continue;
      for (const auto& relocation : std::span(table_at<ElfW(Rela)>(table), tags_[bytes] / sizeof(ElfW(Rela)))) {
        const u64 type = ELF64_R_TYPE(relocation.r_info);
        if (type != R_X86_64_JUMP_SLOT && type != R_X86_64_GLOB_DAT) continue;
        const ElfW(Sym)& symbol = table_at<ElfW(Sym)>(DT_SYMTAB)[ELF64_R_SYM(relocation.r_info)];
        const std::string_view name = table_at<char>(DT_STRTAB) + symbol.st_name;
        const auto found = std::ranges::find(redirections, name, &Redirection::name);
        if (found == redirections.end()) continue;
        // With a value, this file's stub is the function's address for all, so our own call could come back here.
        is_done &= symbol.st_value == 0 && write(base_ + relocation.r_offset, found->replacement);
      }
    }
    return is_done;
  }

 private:
  // The loader has made these addresses absolute, unless the section is read-only.
  template <class T>
  const T* table_at(i64 tag) {
    return pointer_to<T>(tags_[tag] < base_ ? base_ + tags_[tag] : tags_[tag]);
  }

  // Another thread may be loading this file. So a slot that is not relocated yet is left alone, and no page is made
  // read-only again.
  bool write(u64 address, u64 value) const {
    const std::atomic_ref slot(*pointer_to<u64>(address));
    if (base_ != 0 && slot < end_ - base_) return false;
    const bool is_protected = address >= read_only_.start && address < read_only_.end;
    void* page = pointer_to(round_down(address, kHostPage));
    if (is_protected && mprotect(page, kHostPage, PROT_READ | PROT_WRITE) != 0) return false;
    slot = value;
    return true;
  }

  u64 base_, end_ = 0;
  Run read_only_;
  std::map<i64, u64> tags_;
};

}  // namespace

bool redirect_imports(std::span<const Redirection> redirections, Pointers pointers) {
  bool is_done = true;
  for_each_file([&](const dl_phdr_info& info) {
    LoadedFile file(info);
    const bool is_ours = file.holds(redirections.front().replacement);
    if (!is_ours && !mentions(info.dlpi_name, {"/libc.so", "/ld-linux"}))
      is_done &= file.redirect(redirections, pointers);
  });
  return is_done;
}

u64 files_loaded() {
  u64 count = 0;
  for_each_file([&](const dl_phdr_info& file) { count = file.dlpi_adds; });
  return count;
}

bool has_loaded_any_of(std::initializer_list<std::string_view> names) {
  bool is_found = false;
  for_each_file([&](const dl_phdr_info& file) { is_found |= mentions(file.dlpi_name, names); });
  return is_found;
}

}  // namespace wg::check

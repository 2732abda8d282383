#include "code/binary/linkage.h"

#include <elf.h>

#include <algorithm>

#include "code/binary/elf.h"

namespace wg::binary {
namespace {

constexpr std::string_view kLinkedFile = "ELF file";

std::vector<Elf64_Dyn> dynamic_entries(const ByteReader& file, const Elf64_Phdr& segment) {
  constexpr u64 kMostEntries = 4096;
  const ByteReader table(file.slice(segment.p_offset, segment.p_filesz), kLinkedFile);
  std::vector<Elf64_Dyn> entries;
  for (u64 i = 0; i < std::min(table.size() / sizeof(Elf64_Dyn), kMostEntries); ++i) {
    const auto entry = table.at<Elf64_Dyn>(i * sizeof(Elf64_Dyn));
    if (entry.d_tag == DT_NULL) break;
    entries.push_back(entry);
  }
  return entries;
}

// From an address to the end of its segment.
Bytes bytes_at(const ByteReader& file, const std::vector<Elf64_Phdr>& segments, u64 address) {
  for (const Elf64_Phdr& segment : segments) {
    const u64 offset = address - segment.p_vaddr;
    if (segment.p_type == PT_LOAD && offset < segment.p_filesz)
      return file.slice(segment.p_offset, segment.p_filesz).subspan(offset);
  }
  throw_corrupt(kLinkedFile, "the names of its libraries lie in no segment");
}

}  // namespace

std::optional<Linkage> read_linkage(Bytes file) {
  constexpr size_t kLongestText = 64 * kKiB;
  if (!Elf::has_magic(file)) return std::nullopt;
  const ByteReader reader(file, kLinkedFile);
  const auto header = reader.at<Elf64_Ehdr>(0);
  if (header.e_machine == EM_CUDA || (header.e_type != ET_EXEC && header.e_type != ET_DYN)) return std::nullopt;
  std::vector<Elf64_Phdr> segments;
  for (u64 i = 0; i < header.e_phnum; ++i)
    segments.push_back(reader.at<Elf64_Phdr>(header.e_phoff + i * sizeof(Elf64_Phdr)));

  const bool has_interpreter = std::ranges::count(segments, u32{PT_INTERP}, &Elf64_Phdr::p_type) != 0;
  Linkage linkage{.machine = header.e_machine, .is_program = header.e_type == ET_EXEC || has_interpreter};
  const auto dynamic = std::ranges::find(segments, u32{PT_DYNAMIC}, &Elf64_Phdr::p_type);
  // A file of debugging information keeps the segments' headers, but not their bytes.
  if (dynamic == segments.end() || dynamic->p_filesz == 0) return linkage;
  const std::vector<Elf64_Dyn> entries = dynamic_entries(reader, *dynamic);
  const auto table = std::ranges::find(entries, i64{DT_STRTAB}, &Elf64_Dyn::d_tag);
  if (table == entries.end()) return linkage;
  const ByteReader names(bytes_at(reader, segments, table->d_un.d_ptr), kLinkedFile);
  for (const Elf64_Dyn& entry : entries) {
    const auto name = [&](size_t most) { return std::string(names.string_at(entry.d_un.d_val).substr(0, most)); };
    if (entry.d_tag == DT_NEEDED) linkage.needed.push_back(name(PATH_MAX));
    if (entry.d_tag == DT_SONAME) linkage.soname = name(PATH_MAX);
    if (entry.d_tag == DT_RPATH) linkage.rpath = name(kLongestText);
    if (entry.d_tag == DT_RUNPATH) linkage.runpath = name(kLongestText);
  }
  return linkage;
}

}  // namespace wg::binary

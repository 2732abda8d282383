#include "code/binary/device_code.h"

#include <ar.h>
#include <elf.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "code/binary/archive.h"
#include "code/binary/cubin.h"
#include "code/binary/embedded.h"
#include "code/binary/fat_binary.h"
#include "code/binary/outline.h"
#include "code/binary/oxide_bundle.h"
#include "support/diagnostic.h"

namespace wg::binary {
namespace {

constexpr std::string_view kThinArchive = "!<thin>\n";

// A program for Windows, or a 32-bit or big-endian ELF file.
bool is_foreign(Bytes head) {
  return as_text(head).starts_with("MZ") || (as_text(head).starts_with(ELFMAG) && !Elf::has_magic(head));
}

// Containers stand back to back, with zeros for padding.
void read_containers(const FileView& file, Bytes bytes, Module::Use use, std::vector<Module>& modules) {
  constexpr u64 kReleaseStep = 16 * kMiB;
  if (!bytes.empty() && as_text(bytes).find_first_not_of('\0') == std::string_view::npos)
    throw_corrupt("fat binary", "it is all zeros");
  u64 released = 0;
  for (u64 at = 0; (at = as_text(bytes).find_first_not_of('\0', at)) != std::string_view::npos;) {
    FatBinary container = read_fat_binary(bytes.subspan(at));
    const auto is_other = [](const Image& image) { return image.kind == ImageKind::kOther; };
    if (container.has_unknown_kind && std::ranges::all_of(container.images, is_other)) {
      throw BadInput({"a fat binary in it cannot be judged", "its images are neither cubins, PTX nor LTO IR",
                      "rebuild it if it is corrupt, or else use a newer warpglass"});
    }
    modules.push_back({use, std::move(container.images)});
    at += container.size;
    if (at - released < kReleaseStep) continue;
    file.release(bytes.subspan(released, at - released));
    released = at;
  }
  file.release(bytes.subspan(released));
}

// Wheels rename the libraries that they carry, as libcudart-9335f6a2.so.12.4.127.
u32 runtime_version_in(std::string_view library) {
  const size_t suffix = library.find(".so.");
  if (!library.starts_with("libcudart") || suffix == std::string_view::npos) return 0;
  const std::string_view version = library.substr(suffix + 4);
  return low_word(parse_unsigned(version.substr(0, version.find('.'))).value_or(0) % 1000);
}

void read_dynamic_section(const Elf& elf, const Section& section, DeviceCode& code) {
  constexpr u64 kMostEntries = 4096;
  const ByteReader entries(section.bytes, "ELF file"), names(elf.section(section.link).bytes, "ELF file");
  for (u64 i = 0; i < std::min(entries.size() / sizeof(Elf64_Dyn), kMostEntries); ++i) {
    const auto entry = entries.at<Elf64_Dyn>(i * sizeof(Elf64_Dyn));
    if (entry.d_tag == DT_SONAME) code.soname = names.string_at(entry.d_un.d_val);
    if (entry.d_tag == DT_NEEDED)
      code.shared_runtime = std::max(code.shared_runtime, runtime_version_in(names.string_at(entry.d_un.d_val)));
  }
}

void read_elf(const FileView& file, Bytes bytes, DeviceCode& code) {
  const Elf elf(bytes);
  Elf::extent(bytes);  // A cubin ends in its program headers, which nothing else reads.
  if (elf.machine() == EM_CUDA) {
    const Image cubin{ImageKind::kCubin, Cubin::target_of(elf), Compression::kNone, bytes, bytes.size()};
    return code.modules.push_back({.images = {cubin}});
  }
  code.is_linked = load<Elf64_Ehdr>(bytes.data()).e_type != ET_REL;
  if (elf.sections().empty()) find_embedded(file, bytes, code.modules);
  for (const Section& section : elf.sections()) {
    const bool is_relocatable = section.name == "__nv_relfatbin";
    if (is_relocatable || section.name == ".nv_fatbin") {
      code.uses_runtime = true;
      read_containers(file, section.bytes, is_relocatable ? Module::Use::kRelocatable : Module::Use::kLoaded,
                      code.modules);
    } else if (section.name == ".oxart") {
      read_oxide_section(file, section.bytes, code.modules);
    } else if (section.type == SHT_DYNAMIC) {
      read_dynamic_section(elf, section, code);
    } else if (section.type == SHT_PROGBITS && (section.flags & (SHF_ALLOC | SHF_EXECINSTR)) == SHF_ALLOC) {
      find_embedded(file, section.bytes, code.modules);
    }
  }
}

void read_single(const FileView& file, Bytes bytes, DeviceCode& code) {
  if (Elf::has_magic(bytes)) {
    read_elf(file, bytes, code);
  } else if (is_fat_binary(bytes)) {
    read_containers(file, bytes, Module::Use::kLoaded, code.modules);
  } else if (starts_as_ptx(as_text(bytes))) {
    code.modules.push_back({.images = {{ImageKind::kPtx, {}, Compression::kNone, bytes, bytes.size()}}});
  } else if (is_foreign(bytes)) {
    if (bytes.size() < sizeof(Elf64_Ehdr) && as_text(bytes).starts_with(ELFMAG))
      throw_corrupt("ELF file", "it ends inside its header");
    std::vector<Module> found;
    find_embedded(file, bytes, found);
    if (found.empty()) return;
    throw BadInput({"this kind of binary is not supported", "it holds device code, and is no little-endian ELF64 file",
                    "give its fat binaries or cubins, or the build for Linux"});
  }
}

void read_member(const FileView& file, const ArchiveMember& member, DeviceCode& code) {
  try {
    // With -flto, Clang's objects are bitcode, in which a fat binary is not whole bytes.
    const bool is_bitcode = as_text(member.bytes).starts_with("BC\xc0\xde");
    if (member.name.ends_with(".o") && !is_bitcode && !may_hold_device_code(member.bytes))
      throw_corrupt("object", "it does not start as an ELF file does");
    read_single(file, member.bytes, code);
    file.release(member.bytes);
  } catch (const BadInput& error) {
    Diagnostic diagnostic = error.diagnostic();
    diagnostic.what = text("in its member {}, {}", member.name, diagnostic.what);
    throw BadInput(diagnostic);
  }
}

}  // namespace

void FileView::release(Bytes part) const {
  if (!is_mapped || part.empty()) return;
  const u64 start = round_down(address_of(part.data()), static_cast<u64>(getpagesize()));
  madvise(pointer_to(start), address_of(part.data()) + part.size() - start, MADV_DONTNEED);
}

bool may_hold_device_code(Bytes head) {
  const std::string_view start = as_text(head);
  return Elf::has_magic(head) || is_fat_binary(head) || start.starts_with(ARMAG) || start.starts_with(kThinArchive) ||
         is_foreign(head) || starts_as_ptx(start);
}

DeviceCode find_device_code(const FileView& file) {
  DeviceCode code;
  if (as_text(file.bytes).starts_with(kThinArchive)) {
    throw BadInput({"thin archives are not supported", "it holds only the paths of its objects", "give those objects"});
  }
  if (as_text(file.bytes).starts_with(ARMAG)) {
    const std::vector<ArchiveMember> members = members_of_archive(file.bytes);
    file.release(file.bytes);
    for (const ArchiveMember& member : members) read_member(file, member, code);
  } else {
    read_single(file, file.bytes, code);
  }
  return code;
}

}  // namespace wg::binary

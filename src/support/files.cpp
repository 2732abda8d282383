#include "support/files.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>

#include "support/diagnostic.h"

namespace wg {

std::optional<std::string> read_file(const Path& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return std::nullopt;
  std::string content;
  std::array<char, 16 * kKiB> chunk{};
  ssize_t count = 0;
  do {
    count = read(descriptor, chunk.data(), chunk.size());
    if (count > 0) content.append(chunk.data(), static_cast<size_t>(count));
  } while (count > 0 || (count < 0 && errno == EINTR));
  close(descriptor);
  if (count < 0) return std::nullopt;
  return content;
}

bool write_all(int descriptor, std::string_view content) {
  while (!content.empty()) {
    const ssize_t count = write(descriptor, content.data(), content.size());
    if (count < 0 && errno != EINTR) return false;
    if (count > 0) content.remove_prefix(static_cast<size_t>(count));
  }
  return true;
}

void write_file(const Path& path, std::string_view content) {
  const int descriptor = open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
  bool written = descriptor >= 0 && write_all(descriptor, content);
  // A network's file system may report a full disk only now.
  if (descriptor >= 0 && close(descriptor) != 0) written = false;
  if (written) return;
  const std::string problem = system_error_text();
  if (descriptor >= 0) std::ignore = truncate(path.c_str(), 0);  // Half a report could pass for a whole one.
  throw Stop({text("cannot write {}", path.string()), problem, "check that the folder is writable and has room"});
}

ScratchFolder::ScratchFolder() {
  const Path parent = std::filesystem::absolute(environment("TMPDIR").value_or("/tmp"));
  std::string name = parent / "warpglass-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) {
    throw Stop(
        {text("cannot make a folder in {}", parent.string()), system_error_text(), "set TMPDIR to a writable folder"});
  }
  path_ = name;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

Path file_holding(const void* address) {
  Dl_info symbol{};
  link_map* object = nullptr;
  if (dladdr1(address, &symbol, reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP) == 0) return {};
  // The loader gives the executable no name.
  const Path name = *object->l_name == '\0' ? "/proc/self/exe" : object->l_name;
  std::error_code error;
  const Path real = std::filesystem::canonical(name, error);
  return error ? name : real;
}

}  // namespace wg

// Files that hold device code, from the packages around them to the loader.
#include "code/binary/archive.h"
#include "code/binary/cubin_records.h"
#include "code/binary/embedded.h"
#include "code/binary/fat_binary.h"
#include "code/binary/linkage.h"
#include "code/binary/oxide_bundle.h"
#include "code/binary/shared_layout.h"
#include "code/debug_info/line_table.h"
#include "command/audit/audit.h"
#include "command/report/audit_report.h"
#include "fuzz/target.h"
#include "in_program/inject/runtime_layout.h"
#include "machine/driver/context.h"
#include "machine/driver/host.h"
#include "machine/driver/launch.h"
#include "machine/gpus/catalog.h"

namespace wg::fuzz {
namespace {

void expect_within(Bytes part, Bytes whole) {
  expect(part.empty() || (part.data() >= whole.data() && part.data() + part.size() <= whole.data() + whole.size()),
         "a view lies within its file");
}

const audit::Fleet& fleet() {
  static const audit::Fleet made{
      .environments = {audit::Environment::of("t4"), audit::Environment::of("l4"), audit::Environment::of("h100")}};
  return made;
}

void judge(const binary::DeviceCode& code, Bytes input) {
  for (const binary::Module& module : code.modules) {
    for (const binary::Image& image : module.images) expect_within(image.stored, input);
  }
  audit::Budget budget(input.size());
  audit::judge("input", audit::take_inventory({"input", {input}, budget}, code), fleet());
}

void elf(Bytes input) {
  const binary::Elf file(input);
  for (const binary::Section& section : file.sections()) {
    expect_within(section.bytes, input);
    if (binary::Elf::holds_relocations(section)) binary::Elf::relocations(section);
  }
  for (const binary::Symbol& symbol : file.symbols()) expect_within(as_bytes(symbol.name), input);
  expect(binary::Elf::extent(input) <= input.size(), "a file ends within what can be read");
  judge(binary::find_device_code({input}), input);
}

void archive(Bytes input) {
  for (const binary::ArchiveMember& member : binary::members_of_archive(input)) expect_within(member.bytes, input);
  binary::objects_in_archive(input);
  judge(binary::find_device_code({input}), input);
}

void fat_binary(Bytes input) {
  const binary::FatBinary container = binary::read_fat_binary(input);
  expect(container.size <= input.size(), "a container ends within what can be read");
  for (const u32 sm : {75, 89, 120}) {
    const binary::Image* image = binary::choose_image(container.images, sm).image;
    expect(image == nullptr || image->runs_on(sm), "the chosen image runs on the GPU");
  }
  judge({.modules = {{.images = container.images}}}, input);
}

void cubin(Bytes input) {
  binary::outline_cubin(input);
  const binary::Cubin file{std::string(as_text(input))};
  file.virtual_sm();
  file.toolkit_version();
  for (const binary::KernelInfo& kernel : file.kernels()) {
    binary::spill_offsets(file.elf(), kernel.text_section);
    for (const binary::Parameter& parameter : kernel.parameters)
      expect(u64{parameter.offset} + parameter.size <= kernel.parameter_bytes, "a parameter lies within its bank");
  }
}

// Loads a cubin as the driver does, and writes each kernel's launch. Nothing runs.
void module(Bytes input) {
  const std::scoped_lock lock(driver::driver_mutex());
  static const gpus::Gpu gpu = gpus::parse_profile("base = 'h100'\nmemory_mib = 256", "small");
  static auto& memory = *new driver::Memory({gpu}, 0);
  static auto& context = *new driver::Context(gpu, memory, {});
  static const u64 launch_data = context.allocate({.size = kMiB, .kind = driver::Allocation::Kind::kPinned});
  try {
    driver::ManagedVariables managed;
    const auto loaded = driver::Module::load(context, std::string(as_text(input)), managed);
    for (const binary::Symbol& symbol : loaded->cubin().symbols()) loaded->variable(symbol.name);
    for (const binary::KernelInfo& info : loaded->cubin().kernels()) {
      driver::KernelLaunch launch{loaded->kernel(info.name), {}, {}};
      launch.parameters.resize(info.parameter_bytes);
      launch.kernel->is_loaded = true;
      driver::prepare_launch(launch);
      expect(driver::launch_data_bytes(launch) <= kMiB, "a launch's data is small");
      driver::write_launch_data(context, launch, launch_data).encode(0x40);
    }
  } catch (const driver::Error&) {  // The program gets an error code.
  }
}

// What the auditor and `audit` read of a program.
void program(Bytes input) {
  binary::read_linkage(input);
  const binary::Elf file(input);
  std::vector<inject::RuntimeLayout> candidates = inject::released_layouts();
  candidates.push_back(inject::layout_from_symbols(file));
  const std::vector<u64> starts = inject::function_starts(file);
  const inject::RuntimeLayout layout = inject::place(candidates, starts).value_or(inject::RuntimeLayout{});
  for (const inject::RuntimeFunction& function : layout.functions)
    expect(std::ranges::find(starts, function.address) != starts.end(), "an entry point starts a function");
}

void lines(Bytes input) {
  using debug_info::LineTable;
  const binary::Cubin file{std::string(as_text(input))};
  for (const LineTable::Language language : {LineTable::Language::kSource, LineTable::Language::kPtx}) {
    const LineTable table(input, language);
    for (const binary::KernelInfo& kernel : file.kernels()) {
      for (const u64 offset : table.offsets_of_rows(kernel.name))
        expect(table.at(kernel.name, offset).size() == table.named_at(kernel.name, offset).size(),
               "names add no lines");
    }
  }
  const binary::SharedLayouts layouts(file.elf());
  for (const binary::KernelInfo& kernel : file.kernels()) layouts.of(kernel.name, kKiB);
}

void ptx(Bytes input) {
  binary::starts_as_ptx(as_text(input));
  binary::ptx_image(as_text(input)).name();
  expect(binary::ptx_extent(as_text(input)) <= input.size(), "PTX ends within its text");
  for (const binary::Outline::Kernel& kernel : binary::outline_ptx(as_text(input)).kernels)
    expect_within(as_bytes(kernel.name), input);
}

void bundle(Bytes input) {
  binary::DeviceCode code;
  binary::read_oxide_section({input}, input, code.modules);
  judge(code, input);
}

void embedded(Bytes input) {
  binary::DeviceCode code;
  binary::find_embedded({input}, input, code.modules);
  judge(code, input);
}

// The whole of `audit`, with its reports.
void package(Bytes input) {
  const Path path = scratch() / "input";
  write_file(path, as_text(input));
  const audit::Audit audit{fleet(), audit::audit_release({path}, fleet())};
  expect(!audit.release.files.empty(), "every path gets a verdict or a refusal");
  const std::string words = report::render_audit(audit, report::Format::kText, true);
  expect(printable(words) == words, "a report cannot drive a terminal");
  report::audit_json(audit);
}

const bool kAdded = add_targets({{"elf", elf},
                                 {"archive", archive},
                                 {"fat_binary", fat_binary},
                                 {"cubin", cubin},
                                 {"module", module},
                                 {"program", program},
                                 {"lines", lines},
                                 {"ptx", ptx},
                                 {"bundle", bundle},
                                 {"embedded", embedded},
                                 {"package", package}});

}  // namespace
}  // namespace wg::fuzz

// The JSON of `sass` and `occupancy`. They share a file because nlohmann-json is slow to compile.
#include "code/listing/names.h"
#include "code/toolkit/disassembler.h"
#include "command/report/json.h"
#include "command/report/occupancy_report.h"
#include "command/report/sass_report.h"
#include "support/text.h"

namespace wg::report {
namespace {

using toolkit::kInstructionBytes;

Json scoreboard_json(u8 scoreboard) { return scoreboard == sass::Control::kNoScoreboard ? Json() : Json(scoreboard); }

Json offsets_json(const std::vector<u32>& places) {
  Json offsets = Json::array();
  for (const u32 at : places) offsets.push_back(at * kInstructionBytes);
  return offsets;
}

Json instruction_json(const listing::KernelListing& listing, size_t at) {
  const sass::Instruction& instruction = listing.nodes[at].instruction;
  const listing::KernelListing::Line& line = listing.lines[at];
  const sass::Control control = instruction.encoding.control();
  Json waits = Json::array();
  for (const sass::Wait& wait : listing.flow.waits[at])
    waits.push_back(
        {{"scoreboard", wait.scoreboard}, {"may_remain", wait.may_remain}, {"raised_at", offsets_json(wait.raisers)}});
  return {{"offset", at * kInstructionBytes},
          {"text", instruction.text},
          {"encoding",
           Json::array({text("{:#018x}", instruction.encoding.low), text("{:#018x}", instruction.encoding.high)})},
          {"stall", control.stall},
          {"yields", control.yields},
          {"write_scoreboard", scoreboard_json(control.write_scoreboard)},
          {"read_scoreboard", scoreboard_json(control.read_scoreboard)},
          {"waits", waits},
          {"reuse_mask", control.reuse_mask},
          {"file", line.file.empty() ? Json() : Json(line.file)},
          {"line", line.file.empty() ? Json() : Json(line.line)},
          {"notes", line.notes}};
}

Json listing_json(const listing::KernelListing& listing) {
  const binary::KernelInfo& info = *listing.kernel.info;
  Json parameters = Json::array(), loops = Json::array(), instructions = Json::array();
  for (const binary::Parameter& parameter : info.parameters)
    parameters.push_back({{"offset", info.parameter_base + parameter.offset}, {"size", parameter.size}});
  for (const sass::Loop& loop : listing.flow.loops)
    loops.push_back(
        {{"header", loop.header * kInstructionBytes}, {"depth", loop.depth}, {"body", offsets_json(loop.body)}});
  for (size_t at = 0; at < listing.nodes.size(); ++at) instructions.push_back(instruction_json(listing, at));
  return {{"name", listing::name_of(info.name)},
          {"symbol", info.name},
          {"path", listing.kernel.path},
          {"image", listing.kernel.image},
          {"jit", listing.kernel.is_from_jit},
          {"target", "sm_" + listing.kernel.cubin->target().number()},
          {"registers", info.registers},
          {"registers_allocated", gpus::allocated_registers(info.registers)},
          {"spill_store_bytes", listing.spill_stores.bytes},
          {"spill_load_bytes", listing.spill_loads.bytes},
          {"stack_bytes", info.stack_bytes},
          {"static_shared_bytes", listing.kernel.static_shared_bytes()},
          {"barriers", info.barriers},
          {"parameters", parameters},
          {"loops", loops},
          {"padding", listing.padding},
          {"instructions", std::move(instructions)}};
}

Json residency_json(const gpus::Residency& residency) {
  return {{"threads", residency.needs.threads},           {"registers", residency.needs.registers_per_thread},
          {"shared_bytes", residency.needs.shared_bytes}, {"barriers", residency.needs.barriers},
          {"blocks_per_sm", residency.blocks_per_sm},     {"warps_per_sm", residency.warps_per_sm},
          {"occupancy_percent", 100 * residency.share},   {"limiters", residency.limiters()}};
}

Json case_json(const OccupancyCase& launch) {
  const gpus::Residency residency(launch.gpu, launch.needs);
  Json entry{{"gpu", launch.gpu.id}};
  if (!launch.symbol.empty())
    entry.update({{"name", listing::name_of(launch.symbol)}, {"symbol", launch.symbol}, {"image", launch.image}});
  entry.update(residency_json(residency));
  entry["registers_allocated"] = gpus::allocated_registers(launch.needs.registers_per_thread);
  entry["resident_blocks"] = residency.resident_blocks;
  for (const gpus::Limit& limit : gpus::kLimits) {
    const u32 blocks = residency.limits.*limit.blocks;
    entry["limits"][std::string(limit.resource)] = blocks < gpus::kUnlimitedBlocks ? Json(blocks) : Json();
  }
  if (launch.grid_blocks && residency.blocks_per_sm != 0) {
    const gpus::Waves waves(residency, *launch.grid_blocks);
    entry.update({{"grid_blocks", *launch.grid_blocks}, {"waves", waves.count}, {"tail_blocks", waves.tail_blocks}});
  }
  entry.update({{"remarks", launch.remarks}, {"improvements", Json::array()}, {"sweep", Json::array()}});
  for (const gpus::Residency& better : launch.improvements())
    entry["improvements"].emplace_back(residency_json(better))["change"] = describe_change(launch.needs, better.needs);
  for (const gpus::Residency& each : launch.sweep()) entry["sweep"].push_back(residency_json(each));
  return entry;
}

Json name_json(const std::string& symbol) { return {{"name", listing::name_of(symbol)}, {"symbol", symbol}}; }

template <class Item>
std::string kernels_json(const std::vector<Item>& items, Json (*convert)(const Item&)) {
  Json kernels = Json::array();
  for (const Item& item : items) kernels.push_back(convert(item));
  return json_text({{"schema", kSchema}, {"kernels", std::move(kernels)}});
}

}  // namespace

std::string sass_json(const std::vector<listing::KernelListing>& listings) {
  return kernels_json(listings, listing_json);
}

std::string kernel_names_json(const std::vector<std::string>& symbols) { return kernels_json(symbols, name_json); }

std::string occupancy_json(const std::vector<OccupancyCase>& cases) { return kernels_json(cases, case_json); }

}  // namespace wg::report

#include <cmath>

#include "code/listing/names.h"
#include "command/report/compare_report.h"
#include "command/report/compare_verdict.h"
#include "command/report/compare_words.h"
#include "command/report/json.h"

namespace wg::report {
namespace {

using compare::Comparison;
using compare::kSides;
using Inputs = compare::InputCheck::Verdict;

constexpr compare::Both<const char*> kKeys{"a", "b"};

// JSON has no infinity and no NaN, so those are strings.
Json element_json(records::Element type, long double value) {
  if (!records::is_float(type) && std::abs(value) < 0x1p63L) return static_cast<i64>(value);
  return std::isfinite(static_cast<double>(value)) ? Json(static_cast<double>(value)) : Json(number_text(type, value));
}

Json dimensions(Dim3 value) { return {value.x, value.y, value.z}; }

Json element_json(records::Element type, const compare::Element& element) {
  Json json{{"index", element.index}};
  for (const size_t side : kSides) {
    const std::optional<u64>& bits = element.bits[side];
    json[kKeys[side]] = bits ? element_json(type, records::value_of(type, *bits)) : Json();
    json[text("{}_bits", kKeys[side])] = bits ? Json(text("{:#x}", *bits)) : Json();
  }
  return json;
}

Json difference_json(const compare::ElementType& element, const compare::Difference& difference) {
  const records::Element type = element.type;
  Json json{{"type", records::name_of(type)},
            {"type_from", element.source},
            {"elements", difference.compared},
            {"differing", difference.differing},
            {"beyond_tolerance", difference.beyond_tolerance},
            {"written_by_one", difference.written_by_one},
            {"not_finite", difference.not_finite},
            {"largest_difference", element_json(type, difference.largest)},
            {"largest_ulps", difference.largest_ulps},
            {"net", element_json(type, difference.net)}};
  if (difference.first) json["first"] = element_json(type, *difference.first);
  if (difference.largest_at.bits[0]) json["largest"] = element_json(type, difference.largest_at);
  if (const compare::Picture& picture = difference.picture; !picture.cells.empty()) {
    std::vector<std::string> rows(picture.rows);
    for (size_t at = 0; at < picture.cells.size(); ++at)
      rows[at / picture.columns] += text("{}{}", at % picture.columns == 0 ? "" : " ", picture.cells[at]);
    json["picture"] = {{"width", picture.width}, {"height", picture.height}, {"counts", rows}};
  }
  return json;
}

Json buffer_json(const compare::ComparedLaunch& launch, size_t index, const compare::ComparedBuffer& buffer) {
  Json json{{"kernel", listing::name_of(launch.launches[0]->kernel)},
            {"launch", index},
            {"name", launch.name_of(buffer)},
            {"schedule_dependent", buffer.is_schedule_dependent[0] || buffer.is_schedule_dependent[1]}};
  json.update(difference_json(buffer.element, buffer.difference));
  return json;
}

Json result_json(const Comparison& comparison, const compare::ComparedResult& result) {
  const compare::Equality& equality = comparison.equality;
  Json json{{"kernel", writers_text(comparison, result)},
            {"launch", nullptr},
            {"name", result.name()},
            {"schedule_dependent", equality.depends_on_schedule[0] || equality.depends_on_schedule[1]}};
  json.update(difference_json(result.element, result.difference));
  return json;
}

// `buffers` shows a difference only if the verdict has one, and shows one whenever the verdict counts elements.
void add_buffers_json(Json& json, const Comparison& comparison) {
  const compare::Equality& equality = comparison.equality;
  for (const char* key : {"results", "buffers", "unfetched"}) json[key] = Json::array();
  for (const compare::ComparedResult& result : equality.results.compared)
    json["results"].push_back(result_json(comparison, result));
  for (size_t index = 0; index < equality.launches.size(); ++index) {
    for (const compare::ComparedBuffer& buffer : equality.launches[index].buffers) {
      const bool is_harmless = comparison.is_identical() && buffer.difference.differing != 0;
      json[is_harmless ? "unfetched" : "buffers"].push_back(buffer_json(equality.launches[index], index, buffer));
    }
  }
  if (json["buffers"].empty()) {
    json["buffers"] = json["results"];
  } else if (equality.launch_totals().differing == 0 && equality.totals().differing != 0) {
    for (const Json& result : json["results"]) {
      if (result["differing"] != 0) json["buffers"].push_back(result);
    }
  }
}

Json compared_launch_json(const compare::ComparedLaunch& launch) {
  Json json{{"kernel", launch.kernel_name()},
            {"inputs", launch.inputs.verdict == Inputs::kEqual    ? "equal"
                       : launch.inputs.verdict == Inputs::kDiffer ? "different"
                                                                  : "unknown"},
            {"inputs_detail", launch.inputs.detail}};
  for (const size_t side : kSides) {
    const compare::Launch& own = *launch.launches[side];
    json[kKeys[side]] = {{"symbol", own.kernel},
                         {"number", own.number},
                         {"repeats", own.repeats.size()},
                         {"grid", dimensions(own.grid)},
                         {"block", dimensions(own.block)}};
  }
  return json;
}

Json step_json(const compare::Step& step) {
  Json inputs = Json::array();
  for (const double input : step.inputs) inputs.push_back(element_json(step.type, input));
  return {{"instruction", step.instruction},
          {"offset", step.offset},
          {"thread", step.thread},
          {"file", step.source.file},
          {"line", step.source.line},
          {"source", step.source.text},
          {"type", records::name_of(step.type)},
          {"inputs", inputs},
          {"result", element_json(step.type, step.result)}};
}

Json cause_json(const Comparison& comparison, const compare::Explanation& explanation) {
  const compare::ComparedBuffer& buffer = comparison.equality.launches[explanation.launch].buffers[explanation.buffer];
  Json json{{"kind", explanation.kind},
            {"summary", explanation.summary},
            {"remedy", remedy_sentence(explanation)},
            {"flags", explanation.flags},
            {"launch", explanation.launch},
            {"where", element_sentence(comparison, explanation)},
            {"element", element_json(buffer.element.type, explanation.element)}};
  if (!explanation.fused_by.empty()) json.update({{"fused_by", explanation.fused_by}, {"ptx", explanation.ptx}});
  if (explanation.differing_with_flags) json["differing_with_flags"] = *explanation.differing_with_flags;
  for (size_t side = 0; side < explanation.routes.size(); ++side) {
    const compare::Explanation::Route& route = explanation.routes[side];
    Json& own = json[kKeys[side]] = {{"block", dimensions(route.block)},
                                     {"thread", dimensions(route.thread)},
                                     {"earlier_steps", route.earlier_steps},
                                     {"steps", Json::array()}};
    for (const compare::Step& step : route.steps) own["steps"].push_back(step_json(step));
  }
  return json;
}

Json result_cause_json(const Comparison& comparison, const compare::ResultCause& cause) {
  Json json{{"kind", cause.kind},
            {"summary", cause.summary},
            {"remedy", cause.remedy},
            {"flags", Json::array()},
            {"where", ""}};
  if (!cause.result) return json;
  const compare::ComparedResult& result = comparison.equality.results.compared[*cause.result];
  json.update({{"result", *cause.result},
               {"where", element_sentence(result)},
               {"element", element_json(result.element.type, result.difference.first.value_or(compare::Element{}))}});
  return json;
}

Json printed_json(const compare::PrintCheck& printed) {
  Json json{{"lines", printed.lines}, {"equal", printed.verdict == compare::PrintCheck::Verdict::kEqual}};
  if (printed.line == 0) return json;
  json["first"] = {{"line", printed.line}};
  for (const size_t side : kSides)
    json["first"][kKeys[side]] = printed.texts[side] ? Json(printed.texts[side].value_or("")) : Json();
  return json;
}

Json code_json(const Comparison::Code& code) {
  Json json{{"kernel", code.kernel}, {"rows", Json::array()}};
  for (const size_t side : kSides) {
    const compare::HotLoop& loop = code.loops[side];
    json[kKeys[side]] = {{"is_loop", loop.is_loop}, {"share", loop.share}, {"mix", loop.mix}};
  }
  for (const auto& row : compare::side_by_side(code.loops)) {
    const auto line = [&](size_t side) {
      return row[side] ? code.loops[side].lines[row[side].value_or(0)] : compare::HotLoop::Line{};
    };
    json["rows"].push_back(
        {{"a", line(0).text}, {"b", line(1).text}, {"same_opcode", line(0).opcode == line(1).opcode}});
  }
  return json;
}

Json gap_json(const compare::Gap& gap) {
  return {{"verdict", verdict_text(gap)}, {"gap", gap.value}, {"low", gap.low}, {"high", gap.high}};
}

Json kernel_speed_json(const compare::KernelSpeed& kernel) {
  Json json = gap_json(kernel.gap);
  json["launches"] = kernel.launches;
  for (const size_t side : kSides) {
    const compare::KernelSpeed::Work& work = kernel.work[side];
    json[kKeys[side]] = {{"nanoseconds", work.nanoseconds}};
    if (kernel.rounds.empty())
      json[kKeys[side]].update({{"warp_instructions", work.instructions},
                                {"sectors", work.sectors},
                                {"shared_wavefronts", work.wavefronts},
                                {"registers", work.registers}});
  }
  if (kernel.rounds.empty()) {
    json["model_error"] = kernel.error;
    return json;
  }
  json.update({{"confidence", kernel.measured.confidence},
               {"control", gap_json(kernel.measured.control)},
               {"a_wins", kernel.measured.a_wins},
               {"b_wins", kernel.measured.b_wins}});
  for (const compare::Round& round : kernel.rounds)
    json["rounds"].push_back({{"a", round.a}, {"b", round.b}, {"control", round.control}});
  return json;
}

Json conditions_json(const records::Conditions& conditions) {
  const auto range = [](const records::Conditions::Range& each) {
    return each.is_known() ? Json::array({each.least, each.most}) : Json();
  };
  return {{"gpu", conditions.gpu},
          {"driver", conditions.driver},
          {"warm_up_ms", conditions.warm_up_milliseconds},
          {"sm_mhz", range(conditions.sm_mhz)},
          {"memory_mhz", range(conditions.memory_mhz)},
          {"celsius", range(conditions.celsius)},
          {"watts", range(conditions.watts)},
          {"other_processes", range(conditions.other_processes)},
          {"throttling", conditions.throttling},
          {"jit_nanoseconds", conditions.jit_nanoseconds},
          {"summary", conditions_text(conditions)}};
}

Json speed_json(const Comparison& comparison) {
  const compare::Speed& speed = comparison.speed;
  Json json{{"source", speed.conditions ? "measured" : "predicted"},
            {"summary", speed_sentence(comparison)},
            {"outputs_differ", !comparison.is_identical()},
            {"kernels", Json::array()}};
  json.update(kernel_speed_json(speed.total));
  for (const compare::KernelSpeed& kernel : speed.kernels) {
    Json& entry =
        json["kernels"].emplace_back(Json{{"kernel", kernel.name}, {"summary", kernel_verdict(comparison, kernel)}});
    entry.update(kernel_speed_json(kernel));
  }
  if (speed.conditions) json["conditions"] = conditions_json(*speed.conditions);
  return json;
}

// What the frame of every page reads.
Json page_header(const std::vector<std::string>& title, const Json& messages) {
  return {{"program", title}, {"gpus", Json::array()}, {"exit_status", 0}, {"messages", messages}};
}

}  // namespace

std::string compare_json(const Comparison& comparison, bool for_page) {
  const compare::Equality& equality = comparison.equality;
  Json json{{"schema", kSchema},
            {"report", "compare"},
            {"identical", comparison.is_identical()},
            {"verdict", equality_verdict(comparison)},
            {"summary", equality_sentence(comparison)},
            {"caveats", caveats(comparison)},
            {"printed", printed_json(equality.results.printed)},
            {"launches", Json::array()}};
  for (const size_t side : kSides) {
    const compare::Run& run = *equality.runs[side];
    json[kKeys[side]] = {{"program", comparison.programs[side]},
                         {"gpu", gpu_name(run)},
                         {"launches", run.count},
                         {"left_out", equality.left_out[side]},
                         {"unpaired", equality.unpaired[side].size()},
                         {"gaps", run.gaps}};
  }
  for (const compare::ComparedLaunch& launch : equality.launches)
    json["launches"].push_back(compared_launch_json(launch));
  add_buffers_json(json, comparison);
  if (comparison.result_cause) json["cause"] = result_cause_json(comparison, *comparison.result_cause);
  if (comparison.explanation) json["cause"] = cause_json(comparison, *comparison.explanation);
  if (comparison.code) json["hot_loops"] = code_json(*comparison.code);
  json["speed"] = speed_json(comparison);
  if (for_page) json.update(page_header({comparison.programs[0], "against", comparison.programs[1]}, Json::array()));
  return json_text(json);
}

std::string compare_error_json(const Diagnostic& diagnostic, bool for_page) {
  const Json error{{"what", diagnostic.what}, {"cause", diagnostic.cause}, {"remedy", diagnostic.remedy}};
  Json json{{"schema", kSchema},  {"report", "compare"},      {"identical", false},
            {"verdict", "error"}, {"buffers", Json::array()}, {"error", error}};
  if (for_page) json.update(page_header({"No comparison was made"}, Json::array({error})));
  return json_text(json);
}

}  // namespace wg::report

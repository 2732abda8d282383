// Stands in for nvidia-smi, which builds and scripts run to learn what GPUs there are.
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <thread>

#include "command/cli/smi/details.h"
#include "command/cli/smi/fields.h"
#include "command/cli/smi/tables.h"
#include "records/spool.h"

namespace wg::cli::smi {
namespace {

using gpus::Card;
using gpus::Machine;

// nvidia-smi's own statuses.
constexpr int kBadArgument = 2, kNotSupported = 3, kNotFound = 6;

constexpr std::string_view kHelp =
    "warpglass's stand-in for nvidia-smi.\n"
    "  nvidia-smi [-L | --version | -q [-d SECTION,...] [-x]]\n"
    "  nvidia-smi --query-gpu=FIELD,... | --query-compute-apps=FIELD,... [--format=csv,noheader,nounits]\n"
    "  nvidia-smi topo -m | topo -p2p r|w|n|a|p | nvlink -s | --help-query-gpu\n"
    "Options: -i ID,... chooses GPUs; -l [SECONDS] and -lms MILLISECONDS repeat; -f FILE writes there.\n";

// Scripts read nvidia-smi's complaints from standard output.
struct Answer {
  std::string words;
  int status = 0;
};

struct Request {
  std::string action, operand;  // "topo -p2p" and "n", or "--query-gpu" and its fields.
  std::string format, devices, sections, file;
  bool as_xml = false;
  std::optional<u64> period_ms;
  std::string unsupported;  // The first argument that is.
};

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::count(words, word) != 0;
}

Request parse(const std::vector<std::string_view>& arguments) {
  Request request;
  for (size_t at = 0; at < arguments.size() && request.unsupported.empty(); ++at) {
    const std::string_view argument = arguments[at], name = argument.substr(0, argument.find('='));
    const auto value = [&]() -> std::string_view {
      if (name != argument) return argument.substr(name.size() + 1);
      const bool follows = at + 1 < arguments.size() && !arguments[at + 1].starts_with('-');
      return follows ? arguments[++at] : "";
    };
    if (name == "--format") {
      request.format = value();
    } else if (is_one_of(name, {"-i", "--id"})) {
      request.devices = value();
    } else if (is_one_of(name, {"-f", "--filename"})) {
      request.file = value();
    } else if (is_one_of(name, {"-d", "--display"})) {
      request.sections = value();
    } else if (is_one_of(name, {"-x", "--xml-format"})) {
      request.as_xml = true;
    } else if (is_one_of(name, {"-l", "--loop"})) {
      request.period_ms = 1000 * parse_unsigned(value()).value_or(5);
    } else if (is_one_of(name, {"-lms", "--loop-ms"})) {
      request.period_ms = parse_unsigned(value()).value_or(5000);
    } else if (name == "--query-gpu" || !fields_of_list(name).empty()) {
      request.action = name;
      request.operand = value();
    } else if (is_one_of(request.action, {"topo", "nvlink"})) {
      request.action += text(" {}", name);
      request.operand = value();
    } else if (is_one_of(name, {"-q", "--query", "-a", "-L", "--list-gpus", "--version", "--help-query-gpu", "-h",
                                "--help", "topo", "nvlink"})) {
      request.action = name;
    } else {
      request.unsupported = name;
    }
  }
  return request;
}

std::vector<Card> chosen_cards(const Machine& machine, const std::string& devices) {
  if (devices.empty()) return machine.cards;
  std::vector<Card> cards;
  for (const std::string_view name : split(devices, ',')) {
    std::ranges::copy_if(machine.cards, std::back_inserter(cards), [&](const Card& card) {
      return parse_unsigned(name) == card.slot || name == card.uuid_text() || card.is_at(name).value_or(false);
    });
  }
  return cards;
}

// A row for each card, of the fields that the request names.
Answer query(const Machine& machine, const std::vector<Card>& cards, std::span<const Field> known,
             const Request& request, bool is_first) {
  bool header = is_first, units = true;
  for (const std::string_view option : split(request.format, ',')) {
    header = header && trim(option) != "noheader";
    units = units && trim(option) != "nounits";
    if (!is_one_of(trim(option), {"csv", "noheader", "nounits"}))
      return {"Format modifier is not recognized.\n", kBadArgument};
  }
  std::vector<std::vector<std::string>> rows(cards.size() + 1);
  for (const std::string_view name : split(request.operand, ',')) {
    const Field* field = find_field(known, trim(name));
    if (field == nullptr)
      return {text("Field \"{}\" is not a valid field to query.\n\n", printable(name)), kBadArgument};
    const std::string unit = field->unit.empty() ? "" : text(" [{}]", field->unit);
    rows[0].push_back(text("{}{}", split(field->names, ' ')[0], unit));
    for (size_t i = 0; i < cards.size(); ++i) {
      const std::string value = field->read(machine, cards[i], units);
      rows[i + 1].push_back(value.empty() ? "[N/A]" : value);
    }
  }
  if (rows[0].empty()) return {text("Missing value for {} argument.\n", request.action), kBadArgument};
  Answer answer;
  for (size_t i = header ? 0 : 1; i < rows.size(); ++i) answer.words += joined(rows[i], ", ") + "\n";
  return answer;
}

Answer not_supported(std::string_view what) {
  return {text("'{}' is not supported on a simulated GPU. 'nvidia-smi -h' lists what is.\n", printable(what)),
          kNotSupported};
}

Answer or_complaint(const std::optional<std::string>& words, const char* complaint) {
  return words ? Answer{*words} : Answer{complaint, kBadArgument};
}

Answer answer(const Request& request, bool is_first) {
  if (!request.unsupported.empty()) return not_supported(request.unsupported);
  const gpus::MachineChoices choices = gpus::MachineChoices().or_environment();
  const Machine machine = Machine::from(choices);
  const std::vector<Card> cards = chosen_cards(machine, request.devices);
  if (cards.empty()) return {"No devices were found\n", kNotFound};
  const std::string& action = request.action;
  // Every script knows the older names, so the newer are only for someone who asks for such a driver.
  if (action.empty()) return {summary(machine, cards, choices.driver && machine.driver.branch >= 610)};
  if (action == "--query-gpu") return query(machine, cards, fields(), request, is_first);
  if (const std::vector<Field> list = fields_of_list(action); !list.empty())
    return query(machine, {}, list, request, is_first);
  if (is_one_of(action, {"-q", "--query", "-a"})) {
    if (request.as_xml) return {details_as_xml(machine, cards)};
    return or_complaint(details(machine, cards, request.sections), "Failed to parse --display/-d flags\n");
  }
  if (is_one_of(action, {"topo -m", "topo --matrix"})) return {link_matrix(cards)};
  if (is_one_of(action, {"topo -p2p", "topo --p2pstatus"}))
    return or_complaint(peer_matrix(cards, request.operand), "Give one of r, w, n, a and p after -p2p.\n");
  if (is_one_of(action, {"nvlink -s", "nvlink --status"})) return {nvlink_status(machine, cards)};
  if (is_one_of(action, {"-h", "--help"})) return {std::string(kHelp)};
  std::string words;
  if (is_one_of(action, {"-L", "--list-gpus"})) {
    for (const Card& card : cards) words += card_line(card);
  } else if (action == "--help-query-gpu") {
    for (const Field& field : fields()) words += text("{}\n", field.names);
  } else if (action == "--version") {
    words = text(
        "NVIDIA-SMI version  : {0}\nNVML version        : {0}\nDRIVER version      : {0}\nCUDA Version        : {1}\n",
        machine.driver.version, gpus::cuda_version_text(machine.driver.cuda));
  } else {
    return not_supported(action);
  }
  return {words};
}

int serve(const Request& request) {
  const int output =
      request.file.empty() ? STDOUT_FILENO : open(request.file.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
  if (output < 0) {
    const std::string complaint = text("Cannot write {}: {}\n", printable(request.file), system_error_text());
    std::ignore = write_all(STDOUT_FILENO, complaint);
    return kBadArgument;
  }
  for (bool is_first = true;; is_first = false) {
    const auto [words, status] = answer(request, is_first);
    if (!write_all(status == 0 ? output : STDOUT_FILENO, words)) return 1;
    if (status != 0 || !request.period_ms) return status;
    std::this_thread::sleep_for(std::chrono::milliseconds(*request.period_ms));
  }
}

}  // namespace
}  // namespace wg::cli::smi

int main(int argc, char** argv) {
  try {
    return wg::cli::smi::serve(wg::cli::smi::parse({argv + 1, argv + argc}));
  } catch (const wg::Failure& failure) {
    wg::records::stop_process(failure.diagnostic());
  }
}

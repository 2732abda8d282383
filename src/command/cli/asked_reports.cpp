#include "command/cli/asked_reports.h"

#include <algorithm>
#include <array>

#include "command/cli/command.h"
#include "command/cli/output_file.h"
#include "command/report/coverage_report.h"
#include "command/report/error_report.h"

namespace wg::cli {
namespace {

// A name that is left out makes an option take the next word, which may be the user's program or data. So a file is
// written over only if it holds a report, or has the name of one.
struct ReportForm {
  std::string_view option, extension;
  std::array<std::string_view, 2> marks;  // A report of ours has one of these.
};

constexpr auto kForms = std::to_array<ReportForm>({
    {"--json", ".json", {"{\n  \"schema\": ", "\"traceEvents\""}},
    {"--sarif", ".sarif", {"\"name\": \"warpglass\""}},
    {"--html", ".html", {"<title>warpglass</title>"}},
    {"--lcov", ".info", {"TN:warpglass\n"}},
    {"--markdown", ".md", {"### warpglass ", "\nAudit "}},
    {"--log-file", ".log", {"warpglass: "}},
});

const ReportForm* form_of(std::string_view option) {
  const auto* found = std::ranges::find(kForms, option, &ReportForm::option);
  return found != kForms.end() ? found : nullptr;
}

bool holds_report(const Path& path, const ReportForm& form) {
  std::error_code error;
  if (!std::filesystem::is_regular_file(path, error)) return false;
  try {
    const MappedFile file(path.c_str());
    const std::string_view content = as_text(file.bytes());
    if (content.find('\0') != std::string_view::npos) return false;
    const auto is_there = [&](std::string_view mark) {
      return !mark.empty() && content.find(mark) != std::string_view::npos;
    };
    return std::ranges::any_of(form.marks, is_there);
  } catch (const BadInput&) {
    return false;
  }
}

// An empty file is no report, and may be what a failed write has left.
bool is_meant_for_report(const Path& path, const ReportForm& form) {
  std::error_code error;
  if (!std::filesystem::exists(path, error)) return true;
  return path.extension() == form.extension && std::filesystem::is_regular_file(path, error) &&
         !std::filesystem::is_empty(path, error);
}

std::string_view value_in(std::string_view argument) {
  return argument.starts_with("--") ? argument.substr(argument.find('=') + 1) : argument;
}

}  // namespace

AskedReports::AskedReports(const std::vector<std::string>& arguments) {
  const auto command = arguments.empty() ? commands().end() : commands().find(arguments.front());
  if (command == commands().end()) return;
  command_ = command->first;
  std::vector<Path> inputs;
  bool wants_help = false;
  inspect(command->second, [&](const Options& options) {
    const size_t end = options.takes_program() ? options.end_of_options(arguments) : arguments.size();
    for (size_t at = 1; at < arguments.size(); ++at) {
      const std::string& argument = arguments[at];
      const std::string name = argument.substr(0, argument.find('='));
      wants_help = wants_help || (at < end && (name == "-h" || name == "--help"));
      if (at >= end || form_of(name) == nullptr || options.find(name) == nullptr) {
        inputs.emplace_back(value_in(argument));
      } else if (name != argument) {
        files_.push_back({name, value_in(argument)});
      } else if (at + 1 < end) {
        ++at;
        files_.push_back({name, arguments[at]});
      }
    }
  });
  for (File& file : files_) {
    if (file.option == "--log-file") file.path = expand_log_name(file.path.string());
  }
  std::erase_if(files_, [&](const File& file) {
    std::error_code error;
    const auto is_it = [&](const Path& input) { return std::filesystem::equivalent(input, file.path, error); };
    return wants_help || file.path == "-" || std::ranges::any_of(inputs, is_it);
  });
}

void AskedReports::withdraw() const {
  for (const File& file : files_) {
    if (!holds_report(file.path, *form_of(file.option))) continue;
    write(file, {"the command has not finished", "it is still running, or it was killed", "run it to its end"},
          Stop::kExitStatus);
  }
}

void AskedReports::fail(const Diagnostic& diagnostic, int status) const {
  const bool are_names_in_doubt = diagnostic.what == "bad usage";
  for (const File& file : files_) {
    const ReportForm& form = *form_of(file.option);
    if (holds_report(file.path, form) || (!are_names_in_doubt && is_meant_for_report(file.path, form)))
      write(file, diagnostic, status);
  }
}

void AskedReports::write(const File& file, const Diagnostic& diagnostic, int status) const {
  const report::CommandError error{command_, diagnostic, status};
  const std::string content = file.option == "--json"       ? report::error_json(error)
                              : file.option == "--sarif"    ? report::error_sarif(error, WARPGLASS_VERSION)
                              : file.option == "--html"     ? report::error_page(error)
                              : file.option == "--lcov"     ? report::coverage_lcov({})
                              : file.option == "--markdown" ? report::error_markdown(error)
                                                            : render(diagnostic);
  try {
    write_file(file.path, content);
  } catch (const Stop&) {  // The command has its own failure to tell, or meets this one when it writes its report.
  }
}

}  // namespace wg::cli

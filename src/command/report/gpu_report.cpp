#include "command/report/gpu_report.h"

#include "command/report/json.h"
#include "support/text.h"

namespace wg::report {

std::string render_gpus(const std::vector<gpus::Gpu>& gpus) {
  size_t name_width = 33;
  for (const gpus::Gpu& gpu : gpus) name_width = std::max(name_width, gpu.name.size());
  const auto row = [&](const std::string& id, const std::string& name, const auto&... cells) {
    return text("{:<15} {:<{}} {:>4} {:>4} {:>10} {:>10} {:>6} {:>10} {:>5} {:>5}\n", id, name, name_width, cells...);
  };
  std::string table =
      row("GPU", "Name", "CC", "SMs", "Threads/SM", "Shared KiB", "L2 MiB", "Memory MiB", "GB/s", "MHz");
  for (const gpus::Gpu& gpu : gpus) {
    table += row(printable(gpu.id), printable(gpu.name), text("{}.{}", gpu.major(), gpu.minor()), gpu.sm_count,
                 gpu.threads_per_sm, gpu.shared_kib_per_sm, text("{:g}", gpu.l2_kib / 1024.0), gpu.memory_mib,
                 text("{:.0f}", gpu.dram_bytes_per_ns()), gpu.sm_clock_mhz);
  }
  return table;
}

std::string gpus_json(const std::vector<gpus::Gpu>& gpus) {
  Json list = Json::array();
  for (const gpus::Gpu& gpu : gpus) {
    Json entry{{"id", gpu.id},
               {"name", gpu.name},
               {"aliases", gpu.aliases},
               {"source", gpu.source},
               {"compute_capability", text("{}.{}", gpu.major(), gpu.minor())}};
    for (const gpus::Flag& flag : gpus::kFlags) entry[std::string(flag.key)] = gpu.*flag.member;
    for (const gpus::Figure& figure : gpus::kFigures) entry[std::string(figure.key)] = gpu.*figure.member;
    list.push_back(entry);
  }
  return json_text({{"schema", kSchema}, {"gpus", list}});
}

}  // namespace wg::report

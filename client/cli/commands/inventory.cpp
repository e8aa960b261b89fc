// The commands that say what there is: devices, kernels, stored trials and configs.

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "client/cli/commands/commands.h"
#include "client/cli/json.h"
#include "client/cli/layout.h"
#include "client/cli/target.h"
#include "client/cli/terminal.h"
#include "kernels/base/backend.h"
#include "kernels/base/records.h"
#include "kernels/space/space.h"

namespace shortlist::cli {
namespace {

constexpr auto kRight = Table::Align::kRight;

// What a device cannot tell reads as 0 here.
std::string amount(double value, std::string_view unit) {
  return value > 0 ? fmt::format("{:.0f}{}", value, unit) : "-";
}

kernels::Task task_without_device(const v1::Spec& spec, const kernels::Problem& problem) {
  v1::Group group;
  *group.mutable_spec() = spec;
  *group.mutable_problem() = kernels::to_proto(problem);
  return kernels::Task(std::move(group));
}

}  // namespace

void list_devices(const Options& options, Daemon& daemon) {
  const v1::ListDevicesResponse response = daemon.connect().list_devices(/*skip_probe=*/false);
  print_notes(response.notes());
  if (options.json) {
    Json profiles = Json::array();
    for (const v1::Device& device : response.devices())
      profiles.push_back(kernels::to_json(device));
    print_json(profiles);
    return;
  }
  Table table({{"back end"},
               {"index", kRight},
               {"type"},
               {"name"},
               {"units", kRight},
               {"memory", kRight},
               {"bandwidth", kRight},
               {"peak", kRight},
               {"driver"}});
  for (const v1::Device& device : response.devices()) {
    table.add({kernels::backend_title(kernels::backend_of(device)), std::to_string(device.index()),
               device.type(), device.name(), amount(device.compute_units(), ""),
               amount(device.global_memory_bytes() / 0x1p20, " MiB"),
               amount(device.memory_bandwidth_gbps(), " GB/s"),
               amount(device.peak_gflops(), " GFLOP/s"), device.driver()});
  }
  table.print();
}

void list_kernels(const Options& options, Daemon& /*daemon*/) {
  Json list = Json::array();
  Table table({{"name"}, {"default problem"}, {"description"}});
  for (const std::string& name : kernels::built_in_names()) {
    const v1::Spec& spec = kernels::built_in(name);
    const kernels::Problem problem = task_without_device(spec, {}).problem();
    list.push_back({{"name", name},
                    {"description", spec.description()},
                    {"problem", kernels::to_json(problem)}});
    table.add({name, kernels::to_string(problem), spec.description()});
  }
  if (options.json) {
    print_json(list);
  } else {
    table.print();
  }
}

void show_status(const Options& options, Daemon& daemon) {
  const v1::GetStatusResponse status = daemon.connect().get_status();
  print_notes(status.notes());
  const Layout layout(status, options.server);
  if (options.json) {
    Json fields = record_to_json(status);
    fields["layout"] = layout.store;
    if (!layout.node_folder.empty()) fields["node_folder"] = printable(layout.node_folder);
    print_json(fields);
    return;
  }
  print_line(
      fmt::format("version  {}\nhome     {}\nstore    {}\nlayout   {}\n"
                  "trials   {}\nchoices  {}\nqueued   {}",
                  status.version(), status.home(), status.store(), layout.description,
                  status.trials(), status.choices(), status.queued()));
  const v1::ModelInfo& model = status.model();
  print_line(status.has_model()
                 ? fmt::format("model    version {}{}, trained on {} trials", model.version(),
                               model.version() == 0 ? " (shipped)" : "", model.trials())
                 : "model    none");
}

void show_space(const Options& options, Daemon& /*daemon*/) {
  const kernels::SpaceCount count =
      kernels::count_space(task_without_device(load_spec(options).spec, merged_problem(options)));
  if (options.json) {
    // The JSON library has no integers past 64 bits.
    print_line(fmt::format(R"({{"cartesian":{},"valid":{},"exact":{}}})", count.cartesian,
                           count.valid, count.exact));
  } else {
    print_line(fmt::format("{}{} valid configs of {}", count.exact ? "" : "about ", count.valid,
                           count.cartesian));
  }
}

}  // namespace shortlist::cli

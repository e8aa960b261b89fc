#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "client/cli/commands/commands.h"
#include "client/cli/json.h"
#include "client/cli/target.h"
#include "client/cli/terminal.h"
#include "kernels/base/records.h"
#include "kernels/spec/loading/target.h"

namespace shortlist::cli {
namespace {

void print_routine(const v1::PadAdvice::Routine& routine) {
  constexpr auto kRight = Table::Align::kRight;
  print_heading(fmt::format("{} on {}", routine.kernel(), routine.device()));
  Table table({{"padding", kRight}, {"time", kRight}, {"loss", kRight}, {""}, {"allocate with"}});
  for (const v1::PadAdvice::Measurement& measurement : routine.measurements()) {
    const char* mark = measurement.is_cliff() ? "cliff" : "";
    table.add({std::to_string(measurement.padding()), format_time(measurement.time_ms()),
               fmt::format("{:.0f}%", 100 * measurement.loss()),
               measurement.padding() == routine.advised().padding() ? "advised" : mark,
               kernels::to_string(kernels::leading_dimensions(measurement))});
  }
  table.print();
  print_line();
}

}  // namespace

void pad(const Options& options, Daemon& daemon) {
  v1::PadRequest request;
  *request.mutable_problem() = kernels::to_proto(merged_problem(options));
  *request.mutable_search() = options.search;
  *request.mutable_limits() = options.limits;
  client::Blobs blobs;
  Options one = options;
  for (const std::string& kernel : options.kernels) {
    one.kernel = kernel;
    Subject subject = load_subject(one, {});
    blobs.merge(subject.blobs);
    if (options.devices.empty()) *request.add_targets() = subject.target;
    for (const std::string& device : options.devices) {
      subject.target.set_device_selector(device);
      *request.add_targets() = subject.target;
    }
  }
  daemon.connect().send_blobs(blobs);
  v1::PadAdvice advice;
  {
    ProgressBar bar;
    advice = daemon.connect().pad(request, [&](const v1::PadResponse& event) {
      if (event.has_progress()) bar.show(event.progress());
      if (event.has_note()) bar.note(event.note());
    });
  }
  if (options.json) return print_json(record_to_json(advice));
  for (const v1::PadAdvice::Routine& routine : advice.routines()) print_routine(routine);
  print_line(advice.padding() == 1
                 ? "Leave the leading dimensions unpadded."
                 : fmt::format("Round each leading dimension up to a multiple of {} elements.",
                               advice.padding()));
  for (const std::string& warning : advice.warnings()) print_line("warning: " + warning);
}

}  // namespace shortlist::cli

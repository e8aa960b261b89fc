// The commands that read and write users' files.

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <iostream>
#include <nlohmann/json.hpp>
#include <sstream>

#include "client/cli/commands/commands.h"
#include "client/cli/json.h"
#include "client/cli/target.h"
#include "client/cli/terminal.h"
#include "datasets/formats/header/header_writer.h"
#include "datasets/formats/timing_files.h"
#include "kernels/analysis/draft/draft.h"
#include "kernels/base/error.h"
#include "shortlist/error.h"

namespace shortlist::cli {
namespace {

namespace fs = std::filesystem;

void write_new_file(const fs::path& path, std::string_view text) {
  std::FILE* file = std::fopen(path.c_str(), "wx");
  if (file == nullptr) {
    throw kernels::BadInput(
        errno == EEXIST
            ? fmt::format("{} exists already: remove it, or name another with -o", path.string())
            : fmt::format("cannot create {}: {}", path.string(), std::strerror(errno)));
  }
  const bool written = std::fwrite(text.data(), 1, text.size(), file) == text.size();
  if (std::fclose(file) != 0 || !written) {
    const int error = errno;
    fs::remove(path);
    throw std::system_error(error, std::generic_category(), "cannot write " + path.string());
  }
}

// A draft names its source as if it lay beside it, which need not be so.
std::string point_at_source(std::string draft, const fs::path& source, const fs::path& spec) {
  const fs::path folder = relative(absolute(source).parent_path(), absolute(spec).parent_path());
  if (folder == ".") return draft;
  constexpr std::string_view kKey = "\nsource = ";
  const size_t start = draft.find(kKey) + kKey.size();
  // A JSON string is a TOML string too.
  return draft.replace(start, draft.find('\n', start) - start,
                       Json((folder / source.filename()).string()).dump());
}

// A kernel's name may be that of a program in the folder, so the ending counts too.
bool is_spec_file(const fs::path& path) {
  std::error_code ignored;
  return (path.extension() == ".toml" || path.extension() == ".json") &&
         fs::is_regular_file(path, ignored);
}

// A header can be exported on a machine without OpenCL.
std::vector<v1::Device> devices_if_any(const client::Connection& connection) {
  try {
    const v1::ListDevicesResponse listed = connection.list_devices(/*skip_probe=*/true);
    return {listed.devices().begin(), listed.devices().end()};
  } catch (const Error& error) {
    if (error.code() == Error::Code::kUnavailable) throw;
    print_note("the daemon lists no device, so the choices' drivers were not checked");
    return {};
  }
}

void export_header(std::ostream& out, const Options& options,
                   const client::Connection& connection) {
  datasets::Present present;
  if (is_spec_file(options.kernel)) present.spec = load_spec(options).spec;
  const std::vector<v1::ListChoicesResponse> stored =
      connection.list_choices_with_groups(present.spec ? present.spec->name() : options.kernel);
  if (stored.empty()) {
    print_note("no choice is stored" + (options.kernel.empty() ? "" : " for " + options.kernel));
  } else {
    present.devices = devices_if_any(connection);
  }
  print_notes(datasets::write_header(out, stored, present));
}

void write_export(std::ostream& out, const Options& options, const client::Connection& connection) {
  if (options.format == "header") {
    export_header(out, options, connection);
    return;
  }
  const std::vector<v1::Timings> timings = connection.export_timings(options.kernel);
  if (timings.empty())
    print_note("no trial is stored" + (options.kernel.empty() ? "" : " for " + options.kernel));
  (options.format == "t4" ? datasets::write_t4 : datasets::write_csv)(out, timings);
}

}  // namespace

void draft_spec(const Options& options, Daemon& /*daemon*/) {
  const fs::path source = options.file;
  const fs::path spec = options.output.empty() ? fs::path(source).replace_extension(".toml")
                                               : fs::path(options.output);
  write_new_file(spec, point_at_source(kernels::draft_spec(source, options.kernel), source, spec));
  if (options.json) {
    print_json({{"spec", spec.string()}});
  } else {
    print_line(fmt::format(
        "Wrote {0}. Check its sizes and parameters, then run: shortlist tune {0}", spec.string()));
  }
}

void import_timings(const Options& options, Daemon& daemon) {
  datasets::Overrides overrides{.problem = merged_problem(options)};
  if (!options.kernel.empty()) overrides.spec = load_spec(options).spec;
  if (!options.device_file.empty())
    overrides.device = kernels::load_device_file(options.device_file);
  const datasets::Imported file = datasets::read_timings(options.file, overrides);
  print_notes(file.notes);
  const uint64_t added = daemon.connect().import_timings(file.timings);

  size_t rows = 0;
  size_t failed = 0;
  std::optional<double> best_ms;
  for (const v1::Timings& timings : file.timings) {
    for (const v1::Trial& trial : timings.trials()) {
      ++rows;
      if (trial.status() != v1::Trial::OK) {
        ++failed;
      } else if (!best_ms || trial.time_ms() < *best_ms) {
        best_ms = trial.time_ms();
      }
    }
  }
  if (options.json) {
    print_json({{"imported", added},
                {"failed", failed},
                {"best_ms", best_ms ? Json(*best_ms) : Json()},
                {"rows", rows}});
    return;
  }
  print_line(fmt::format("rows      {}\nfailed    {}\nbest      {}\nimported  {}{}", rows, failed,
                         best_ms ? format_time(*best_ms) : "none", added,
                         added < rows ? " (the others were stored already)" : ""));
}

void export_timings(const Options& options, Daemon& daemon) {
  if (isatty(STDOUT_FILENO) == 0) {
    write_export(std::cout, options, daemon.connect());
    return;
  }
  std::ostringstream text;
  write_export(text, options, daemon.connect());
  std::cout << printable(text.view());
}

}  // namespace shortlist::cli

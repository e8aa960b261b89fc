// The commands that read and write users' files.

#include <fmt/core.h>
#include <unistd.h>

#include <boost/locale/encoding_utf.hpp>
#include <iostream>
#include <nlohmann/json.hpp>
#include <sstream>

#include "client/cli/commands/commands.h"
#include "client/cli/json.h"
#include "client/cli/new_file.h"
#include "client/cli/target.h"
#include "client/cli/terminal.h"
#include "datasets/formats/header/header_writer.h"
#include "datasets/formats/import.h"
#include "kernels/analysis/draft/draft.h"
#include "kernels/base/error.h"
#include "shortlist/error.h"

namespace shortlist::cli {
namespace {

namespace fs = std::filesystem;

void write_new_file(const fs::path& path, std::string_view text) {
  std::error_code ignored;
  if (exists(fs::symlink_status(path, ignored))) {
    throw kernels::BadInput(
        fmt::format("{} exists already: remove it, or name another with -o", path.string()));
  }
  NewFile file(path, static_cast<fs::perms>(0666));
  file.write(text);
  file.finish();
}

// /tmp is often in memory, and /var/tmp is not.
fs::path scratch_folder() {
  if (const std::string named = kernels::environment_variable("TMPDIR"); !named.empty())
    return named;
  return access("/var/tmp", W_OK) == 0 ? "/var/tmp" : "/tmp";
}

// A draft names its source as if it lay beside it, which need not be so.
std::string point_at_source(std::string draft, const fs::path& source, const fs::path& spec) {
  const fs::path folder = relative(absolute(source).parent_path(), absolute(spec).parent_path());
  if (folder == ".") return draft;
  constexpr std::string_view kKey = "\nsource = ";
  const size_t start = draft.find(kKey) + kKey.size();
  const std::string path = folder / source.filename();
  if (boost::locale::conv::utf_to_utf<char>(path) != path) {
    throw kernels::BadInput(fmt::format(
        "a spec cannot name {}, since that name is not UTF-8; write the spec beside the source",
        path));
  }
  // A JSON string is a TOML string too.
  return draft.replace(start, draft.find('\n', start) - start, Json(path).dump());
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
  std::vector<v1::ListChoicesResponse> stored =
      connection.list_choices_with_groups(present.spec ? present.spec->name() : options.kernel);
  // One that its caller built, such as a Triton kernel's, has nothing for a C program to launch.
  std::erase_if(stored, [](const v1::ListChoicesResponse& one) {
    return one.choice().plan().launches().empty() && one.choice().plan().arguments().empty();
  });
  const size_t others = std::erase_if(stored, [&](const v1::ListChoicesResponse& one) {
    return one.choice().cache() != options.cache ||
           one.choice().objective() != options.search.objective();
  });
  if (others > 0) {
    print_note(
        fmt::format("choices that are left out for their --cache or --objective: {}", others));
  }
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
  if (options.cache != v1::WARM || options.search.objective() != v1::TIME) {
    throw kernels::BadInput(
        "--cache and --objective pick a header's choices. Trials all go as one");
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
    print_json({{"spec", printable(spec.string())}});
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
  const datasets::TimingsFile file(options.file, overrides, scratch_folder());
  print_notes(file.notes);
  const uint64_t added =
      daemon.connect().import_timings([&](const auto& send) { file.for_each_part(send); });
  if (options.json) {
    print_json({{"imported", added},
                {"failed", file.failed},
                {"best_ms", file.best_ms ? Json(*file.best_ms) : Json()},
                {"rows", file.rows}});
    return;
  }
  print_line(fmt::format("rows      {}\nfailed    {}\nbest      {}\nimported  {}{}", file.rows,
                         file.failed, file.best_ms ? format_time(*file.best_ms) : "none", added,
                         added < file.rows ? " (the others were stored already)" : ""));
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

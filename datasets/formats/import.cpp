#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "datasets/formats/cell_values.h"
#include "datasets/formats/parsed_file.h"
#include "datasets/formats/row_converter.h"
#include "datasets/formats/text_file.h"
#include "datasets/formats/timing_files.h"
#include "kernels/base/error.h"
#include "kernels/base/identity.h"
#include "kernels/spec/task.h"

namespace shortlist::datasets {
namespace {

using kernels::BadInput;
using kernels::Problem;

// These do not come from the file's name, so that a renamed copy adds nothing.
constexpr const char* kUnnamedKernel = "unnamed";
constexpr const char* kUnnamedDevice = "unknown device";

// For the trials that did not come from an export. An id depends only on what every format keeps,
// so a run that was saved in two formats counts once.
void identify(v1::Timings& timings) {
  std::unordered_map<std::string, int> repeats;
  for (v1::Trial& trial : *timings.mutable_trials()) {
    if (!trial.id().empty()) continue;
    const std::string content = fmt::format("{} {} {}", kernels::status_name(trial.status()),
                                            trial.time_ms(), trial.unix_ms());
    const std::string id =
        kernels::hash_parts({kernels::to_string(kernels::from_proto(trial.config())), content})
            .substr(0, 16);
    const int repeat = ++repeats[id];
    trial.set_id(repeat == 1 ? id : fmt::format("{}-{}", id, repeat));
    trial.set_source(v1::Trial::IMPORTED);
    auto& times = *trial.mutable_times_ms();
    const auto is_impossible = [](double time) { return !(time > 0 && std::isfinite(time)); };
    times.erase(std::remove_if(times.begin(), times.end(), is_impossible), times.end());
    if (!(trial.compile_ms() > 0 && std::isfinite(trial.compile_ms()))) trial.clear_compile_ms();
  }
}

// Gives each section a spec and a device, and files its rows under the groups that result.
class Binder {
 public:
  Binder(const Overrides& overrides, std::vector<std::string> notes)
      : overrides_(overrides), imported_{.notes = std::move(notes)} {}

  void add(Section& section) {
    if (section.timings.trials().empty()) return;
    v1::Group& group = *section.timings.mutable_group();
    const std::string label = fmt::format("{} {} on {}", quote(group.spec().name()),
                                          kernels::to_string(kernels::from_proto(group.problem())),
                                          quote(group.device().name()));
    if (overrides_.device) *group.mutable_device() = *overrides_.device;
    if (section.has_spec && !overrides_.spec && overrides_.problem.empty()) {
      claim(kernels::group_id(group), label);
      imported_.timings.push_back(std::move(section.timings));
      return;
    }
    if (group.device().name().empty() && !section.has_spec) {
      group.mutable_device()->set_name(kUnnamedDevice);
      note(
          fmt::format("rows that name no device are filed under '{}'; give --device-file to keep "
                      "them apart from other devices' timings",
                      kUnnamedDevice));
    }
    if (overrides_.spec) {
      *group.mutable_spec() = *overrides_.spec;
    } else if (!section.has_spec) {
      infer(section);
    }
    add_rows(section, label);
  }

  Imported finish() {
    if (imported_.timings.empty()) note("the file holds no timings");
    for (v1::Timings& timings : imported_.timings) identify(timings);
    return std::move(imported_);
  }

 private:
  void note(const std::string& text) {
    if (std::ranges::count(imported_.notes, text) == 0) imported_.notes.push_back(text);
  }

  void claim(const std::string& group_id, const std::string& label) {
    const std::string& first = labels_.try_emplace(group_id, label).first->second;
    if (first == label) return;
    note(fmt::format("the rows of {} and of {} become one group, whose times are compared", first,
                     label));
  }

  void infer(Section& section) {
    v1::Group& group = *section.timings.mutable_group();
    if (group.spec().name().empty()) {
      group.mutable_spec()->set_name(kUnnamedKernel);
      note(
          fmt::format("rows that name no kernel are filed under '{}'; give --spec so that they "
                      "guide that kernel's searches",
                      kUnnamedKernel));
    }
    Problem problem = kernels::from_proto(group.problem());
    for (const auto& [name, value] : overrides_.problem) problem[name] = parse_value(value.str());
    *group.mutable_spec() = infer_spec(section, problem);
  }

  void add_rows(Section& section, const std::string& label) {
    const v1::Group& group = section.timings.group();
    RowConverter converter(group.spec(), kernels::from_proto(group.problem()));
    std::map<Problem, size_t> targets;
    for (int row = 0; row < section.timings.trials_size(); ++row) {
      v1::Trial& trial = *section.timings.mutable_trials(row);
      try {
        const auto [target, is_new] = targets.try_emplace(converter.fit(*trial.mutable_config()));
        if (is_new) target->second = open_group(group, target->first, converter.unused(), label);
        *imported_.timings[target->second].add_trials() = std::move(trial);
      } catch (const BadInput& error) {
        throw BadInput(section.places[row] + ": " + error.what());
      }
    }
    if (!converter.unlisted().empty()) {
      note(fmt::format("some rows have values that the spec does not list for: {}",
                       fmt::join(converter.unlisted(), ", ")));
    }
  }

  // Returns the group's place among the timings.
  size_t open_group(v1::Group group, Problem problem, const Problem& unused,
                    const std::string& label) {
    const std::string stated = kernels::to_string(problem);
    for (const auto& [name, value] : overrides_.problem) problem[name] = value;
    *group.mutable_problem() = kernels::to_proto(problem);
    const kernels::Task task(std::move(group));
    if (task.problem().size() > problem.size()) {
      note(fmt::format(
          "the spec's defaults complete the problem as {}{}; give --problem if the "
          "timings are of another",
          kernels::to_string(task.problem()),
          unused.empty() ? ""
                         : ", since it has no key for the file's " + kernels::to_string(unused)));
    }
    const std::string id = kernels::group_id(task.group());
    claim(id, label.find(stated) != std::string::npos ? label : label + " with " + stated);
    const auto [place, is_new] = places_.try_emplace(id, imported_.timings.size());
    if (is_new) *imported_.timings.emplace_back().mutable_group() = task.group();
    return place->second;
  }

  const Overrides& overrides_;
  Imported imported_;
  // By group id: what the file calls the group, and its place among the timings.
  std::map<std::string, std::string> labels_;
  std::map<std::string, size_t> places_;
};

ParsedFile read_contents(const std::filesystem::path& file, const Overrides& overrides) {
  std::string text = read_text(file);
  const size_t start = text.find_first_not_of(" \t\r\n");
  if (start == std::string::npos) throw BadInput("it is empty");
  if (text[start] == '<') throw BadInput("it is XML or HTML; save the results as JSON or CSV");
  if (text[start] == '{' || text[start] == '[') return read_json(std::move(text));
  return read_csv(text, overrides.spec);
}

}  // namespace

Imported read_timings(const std::filesystem::path& file, const Overrides& overrides) {
  try {
    ParsedFile contents = read_contents(file, overrides);
    Binder binder(overrides, std::move(contents.notes));
    for (Section& section : contents.sections) binder.add(section);
    return binder.finish();
  } catch (const BadInput& error) {
    throw BadInput(file.string() + ": " + error.what());
  }
}

}  // namespace shortlist::datasets

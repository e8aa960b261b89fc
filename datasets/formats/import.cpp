#include "datasets/formats/import.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "datasets/formats/cell_values.h"
#include "datasets/formats/parsed_file.h"
#include "datasets/formats/row_converter.h"
#include "datasets/formats/trial_ids.h"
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

// Well within the limit of a message.
constexpr size_t kPartBytes = 256 << 10;

void read_contents(const std::filesystem::path& file, const Overrides& overrides,
                   ParsedFile& contents) {
  TextFile text(file);
  const size_t start = text.head().find_first_not_of(" \t\r\n");
  if (start == std::string::npos) throw BadInput("it is empty");
  const char first = text.head()[start];
  if (first == '<') return read_xml(text, contents);
  if (first == '{' || first == '[') return read_json(text, contents);
  read_csv(text, overrides.spec, contents);
}

void drop_impossible_times(v1::Trial& trial) {
  auto& times = *trial.mutable_times_ms();
  const auto is_impossible = [](double time) { return !(time > 0 && std::isfinite(time)); };
  times.erase(std::remove_if(times.begin(), times.end(), is_impossible), times.end());
  if (is_impossible(trial.compile_ms())) trial.clear_compile_ms();
}

}  // namespace

// Gives each section a spec and a device, and files its rows under the groups that result.
class TimingsFile::Binder {
 public:
  Binder(const Overrides& overrides, TrialIds ids, TimingsFile& file)
      : overrides_(overrides), ids_(std::move(ids)), file_(file) {
    if (overrides.spec) given_spec_ = std::make_shared<const v1::Spec>(*overrides.spec);
  }

  void add(Section& section) {
    if (section.rows() == 0) return;
    v1::Group& group = section.group;
    const std::string label = fmt::format("{} {} on {}", quote(group.spec().name()),
                                          kernels::to_string(kernels::from_proto(group.problem())),
                                          quote(group.device().name()));
    if (overrides_.device) *group.mutable_device() = *overrides_.device;
    if (section.spec && !overrides_.spec && overrides_.problem.empty()) {
      claim(kernels::group_id(kernels::spec_id(*section.spec), kernels::from_proto(group.problem()),
                              kernels::device_id(group.device()), group.cache()),
            label);
      const size_t target = add_group(group, section.spec);
      section.for_each_row([&](v1::Trial& trial) { add_trial(target, trial); });
      return;
    }
    if (group.device().name().empty() && !section.spec) {
      group.mutable_device()->set_name(kUnnamedDevice);
      note(
          fmt::format("rows that name no device are filed under '{}'; give --device-file to keep "
                      "them apart from other devices' timings",
                      kUnnamedDevice));
    }
    if (given_spec_) section.spec = given_spec_;
    if (!section.spec) infer(section);
    add_rows(section, label);
  }

 private:
  void note(const std::string& text) {
    if (std::ranges::count(file_.notes, text) == 0) file_.notes.push_back(text);
  }

  size_t add_group(v1::Group group, std::shared_ptr<const v1::Spec> spec) {
    group.clear_spec();
    file_.groups_.push_back({std::move(group), std::move(spec)});
    return file_.trials_.add_list();
  }

  void add_trial(size_t group, v1::Trial& trial) {
    if (trial.id().empty()) {
      trial.set_id(ids_.next(group, trial));
      trial.set_source(v1::Trial::IMPORTED);
      drop_impossible_times(trial);
    }
    file_.trials_.add(group, trial.SerializeAsString());
    ++file_.rows;
    if (trial.status() != v1::Trial::OK) {
      ++file_.failed;
    } else if (!file_.best_ms || trial.time_ms() < *file_.best_ms) {
      file_.best_ms = trial.time_ms();
    }
  }

  void claim(const std::string& group_id, const std::string& label) {
    const std::string& first = labels_.try_emplace(group_id, label).first->second;
    if (first == label) return;
    note(fmt::format("the rows of {} and of {} become one group, whose times are compared", first,
                     label));
  }

  void infer(Section& section) {
    v1::Group& group = section.group;
    if (group.spec().name().empty()) {
      group.mutable_spec()->set_name(kUnnamedKernel);
      note(
          fmt::format("rows that name no kernel are filed under '{}'; give --spec so that they "
                      "guide that kernel's searches",
                      kUnnamedKernel));
    }
    Problem problem = kernels::from_proto(group.problem());
    for (const auto& [name, value] : overrides_.problem) problem[name] = parse_value(value.str());
    section.spec = std::make_shared<const v1::Spec>(infer_spec(section, problem));
  }

  void add_rows(Section& section, const std::string& label) {
    RowConverter converter(*section.spec, kernels::from_proto(section.group.problem()));
    std::map<Problem, size_t> targets;
    section.for_each_row([&](v1::Trial& trial) {
      const auto [target, is_new] = targets.try_emplace(converter.fit(*trial.mutable_config()));
      if (is_new) target->second = open_group(section, target->first, converter.unused(), label);
      add_trial(target->second, trial);
    });
    if (!converter.unlisted().empty()) {
      note(fmt::format("some rows have values that the spec does not list for: {}",
                       fmt::join(converter.unlisted(), ", ")));
    }
  }

  // Returns the group's place among the timings.
  size_t open_group(const Section& section, Problem problem, const Problem& unused,
                    const std::string& label) {
    const std::string stated = kernels::to_string(problem);
    for (const auto& [name, value] : overrides_.problem) problem[name] = value;
    v1::Group group = section.group;
    *group.mutable_spec() = *section.spec;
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
    const auto [place, is_new] = places_.try_emplace(id);
    if (is_new) place->second = add_group(task.group(), section.spec);
    return place->second;
  }

  const Overrides& overrides_;
  std::shared_ptr<const v1::Spec> given_spec_;
  TrialIds ids_;
  TimingsFile& file_;
  // By group id: what the file calls the group, and its place among the timings.
  std::map<std::string, std::string> labels_;
  std::map<std::string, size_t> places_;
};

TimingsFile::TimingsFile(const std::filesystem::path& file, const Overrides& overrides,
                         const std::filesystem::path& scratch_folder)
    : trials_(scratch_folder) {
  try {
    ParsedFile contents(scratch_folder);
    read_contents(file, overrides, contents);
    notes = std::move(contents.notes);
    uint64_t all_rows = 0;
    for (const Section& section : contents.sections) all_rows += section.rows();
    Binder binder(overrides, TrialIds(all_rows, scratch_folder), *this);
    for (Section& section : contents.sections) binder.add(section);
    if (rows == 0) notes.emplace_back("the file holds no timings");
  } catch (const BadInput& error) {
    throw BadInput(file.string() + ": " + error.what());
  }
}

void TimingsFile::for_each_part(const std::function<void(const v1::Timings&)>& take) const {
  for (size_t i = 0; i < groups_.size(); ++i) {
    v1::Timings part;
    *part.mutable_group() = groups_[i].rest;
    *part.mutable_group()->mutable_spec() = *groups_[i].spec;
    size_t bytes = 0;
    trials_.for_each(i, [&](std::string_view record) {
      if (bytes >= kPartBytes) {
        take(part);
        part.Clear();
        bytes = 0;
      }
      if (!part.add_trials()->ParseFromArray(record.data(), static_cast<int>(record.size()))) {
        throw BadInput("a row has text that is not UTF-8");
      }
      bytes += record.size();
    });
    take(part);
  }
}

Imported read_timings(const std::filesystem::path& file, const Overrides& overrides) {
  const TimingsFile read(file, overrides, {});
  Imported imported{.notes = read.notes};
  read.for_each_part([&](const v1::Timings& part) {
    (part.has_group() ? imported.timings.emplace_back() : imported.timings.back()).MergeFrom(part);
  });
  return imported;
}

}  // namespace shortlist::datasets

// Model::load and Model::save. model_file.proto describes the format.

#include <fmt/core.h>
#include <google/protobuf/io/gzip_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include <array>
#include <cmath>
#include <random>
#include <stdexcept>

#include "kernels/base/identity.h"
#include "model/cost_model/model_file.pb.h"
#include "model/cost_model/model_state.h"
#include "model/features/features.h"

namespace shortlist::model {
namespace {

namespace io = google::protobuf::io;

constexpr std::string_view kMagic = "shortlist model ";
constexpr std::string_view kFirstLine = "shortlist model 2\n";
constexpr std::string_view kFirstLineOfVersion1 = "shortlist model 1\n";
// A booster that is misread gets nearly every row wrong, so a few are enough.
constexpr size_t kProbeRows = 8;
// Far above the rounding of a sum of floats, and far below a leaf's value.
constexpr double kProbeTolerance = 1e-4;

// The columns of version 1's general booster, and those that its families had besides.
constexpr std::array kGeneralOfVersion1{"rule_of_thumb",   "is_cpu",
                                        "group_size",      "group_width",
                                        "subgroup_fill",   "row_fill",
                                        "scheduler_fill",  "coarsening",
                                        "groups_per_unit", "work_items_per_unit",
                                        "balance",         "launches",
                                        "registers",       "register_pressure",
                                        "local_bytes",     "resident_groups",
                                        "occupancy",       "waves",
                                        "idle_tail",       "excess_operations",
                                        "excess_traffic",  "vector_width",
                                        "barriers",        "unrolled_operations",
                                        "roofline_share",  "compute_bound",
                                        "memory_bound",    "local_bound",
                                        "pattern",         "coalesced_share",
                                        "atomics",         "private_array_bytes"};
constexpr std::array kFamilyOfVersion1{"grid_width",
                                       "grid_height",
                                       "operations_per_item",
                                       "operations_per_byte",
                                       "operations_per_local_byte",
                                       "scratch_share",
                                       "footprint_over_cache",
                                       "least_roofline_us",
                                       "compute_units",
                                       "subgroup_size",
                                       "local_bytes_per_unit",
                                       "bytes_per_cycle"};

[[noreturn]] void refuse(std::string_view reason) {
  throw std::runtime_error(fmt::format("the model {}; `shortlist train` makes a new one", reason));
}

std::string checksum_line(std::string_view bytes) {
  kernels::Sha256 hash;
  hash.add(bytes);
  return hash.hex() + '\n';
}

file::Trees write_trees(const Booster& booster, const FeatureList& features) {
  // Values over the range that features take, so that the rows end in different leaves.
  std::mt19937 random(1);
  Table probe{.columns = booster.columns()};
  for (size_t cell = 0; cell < kProbeRows * probe.columns; ++cell) {
    probe.cells.push_back(std::ldexp(1.0F, static_cast<int>(random() % 12) - 3));
  }
  const std::vector<float> outputs = booster.predict(probe);
  file::Trees trees;
  trees.set_booster(booster.save());
  trees.mutable_probe_rows()->Add(probe.cells.begin(), probe.cells.end());
  trees.mutable_probe_outputs()->Add(outputs.begin(), outputs.end());
  for (const Feature* feature : features) {
    file::Column& column = *trees.add_features();
    column.set_name(std::string(feature->name));
    column.set_revision(feature->revision);
  }
  return trees;
}

FeatureList read_features(const file::Trees& trees) {
  FeatureList features;
  for (const file::Column& column : trees.features()) {
    const Feature* feature = find_feature(column.name());
    if (feature == nullptr || feature->revision != column.revision()) {
      throw OutdatedModel(fmt::format(
          "the model's feature '{}' is not the same in this version of Shortlist", column.name()));
    }
    features.push_back(feature);
  }
  return features;
}

void name_columns_of_version_1(file::Contents& contents) {
  const auto add = [](file::Trees& trees, std::span<const char* const> names) {
    for (const char* name : names) {
      file::Column& column = *trees.add_features();
      column.set_name(name);
      column.set_revision(1);
    }
  };
  if (contents.has_general()) add(*contents.mutable_general(), kGeneralOfVersion1);
  for (file::Family& family : *contents.mutable_families()) {
    add(*family.mutable_trees(), kGeneralOfVersion1);
    add(*family.mutable_trees(), kFamilyOfVersion1);
  }
}

Booster read_trees(const file::Trees& trees, size_t columns) {
  Booster booster = Booster::load(trees.booster());
  const Table probe{columns, {trees.probe_rows().begin(), trees.probe_rows().end()}};
  if (booster.columns() != columns || probe.cells.size() != kProbeRows * columns ||
      trees.probe_outputs_size() != kProbeRows) {
    refuse("is damaged: its trees have other columns than it names");
  }
  const std::vector<float> outputs = booster.predict(probe);
  for (size_t row = 0; row < kProbeRows; ++row) {
    if (!(std::abs(outputs[row] - trees.probe_outputs(row)) < kProbeTolerance)) {
      refuse("predicts differently with this version of XGBoost");
    }
  }
  return booster;
}

General read_general(const file::Trees& trees, double weight, uint32_t pairs,
                     const google::protobuf::RepeatedPtrField<std::string>& devices) {
  const FeatureList features = read_features(trees);
  return {read_trees(trees, features.size()),
          features,
          weight,
          pairs,
          {devices.begin(), devices.end()}};
}

file::Contents unwrap(std::string_view bytes) {
  if (!bytes.starts_with(kMagic)) refuse("is not a Shortlist model file");
  const bool is_version_1 = bytes.starts_with(kFirstLineOfVersion1);
  if (!is_version_1 && !bytes.starts_with(kFirstLine)) {
    refuse("is in the format of another version of Shortlist");
  }
  bytes.remove_prefix(kFirstLine.size());
  const std::string_view body = bytes.substr(bytes.find('\n') + 1);
  if (!bytes.starts_with(checksum_line(body))) refuse("is damaged: its checksum is wrong");
  io::ArrayInputStream packed(body.data(), static_cast<int>(body.size()));
  io::GzipInputStream unpacked(&packed);
  file::Contents contents;
  if (!contents.ParseFromZeroCopyStream(&unpacked)) refuse("is damaged: it cannot be parsed");
  if (is_version_1) name_columns_of_version_1(contents);
  return contents;
}

std::string wrap(const file::Contents& contents) {
  std::string body;
  {
    io::StringOutputStream packed(&body);
    io::GzipOutputStream unpacked(&packed);
    if (!contents.SerializeToZeroCopyStream(&unpacked) || !unpacked.Close()) {
      throw std::runtime_error("the model is too large to save");
    }
  }
  return std::string(kFirstLine) + checksum_line(body) + body;
}

}  // namespace

Model Model::load(std::string_view bytes) {
  const file::Contents contents = unwrap(bytes);
  auto state = std::make_shared<State>();
  state->info = contents.info();
  if (contents.has_general()) {
    state->general = read_general(contents.general(), contents.general_weight(),
                                  contents.general_pairs(), contents.general_devices());
  }
  if (contents.has_counted()) {
    state->counted = read_general(contents.counted(), contents.counted_weight(),
                                  contents.counted_pairs(), contents.counted_devices());
  }
  if (contents.has_tiled()) {
    state->tiled = read_general(contents.tiled(), contents.tiled_weight(), contents.tiled_pairs(),
                                contents.tiled_devices());
  }
  for (const file::Family& family : contents.families()) {
    const FamilyColumns columns{read_features(family.trees()),
                                {family.axes().begin(), family.axes().end()},
                                {family.problem_keys().begin(), family.problem_keys().end()}};
    std::map<std::string, std::set<std::string>> variants;
    for (const file::TriedVariants& tried : family.variants()) {
      variants[tried.device()] = {tried.names().begin(), tried.names().end()};
    }
    state->families.emplace(family.id(),
                            Family{.booster = read_trees(family.trees(), columns.size()),
                                   .columns = columns,
                                   .devices = {family.devices().begin(), family.devices().end()},
                                   .groups = {family.groups().begin(), family.groups().end()},
                                   .prior_weight = family.prior_weight(),
                                   .variants = variants});
  }
  return Model(std::move(state));
}

std::string Model::save() const {
  file::Contents contents;
  *contents.mutable_info() = state_->info;
  if (state_->general) {
    *contents.mutable_general() = write_trees(state_->general->booster, state_->general->features);
    contents.set_general_weight(state_->general->weight);
    contents.set_general_pairs(state_->general->pairs);
    for (const std::string& name : state_->general->devices) contents.add_general_devices(name);
  }
  if (const std::optional<General>& counted = state_->counted) {
    *contents.mutable_counted() = write_trees(counted->booster, counted->features);
    contents.set_counted_weight(counted->weight);
    contents.set_counted_pairs(counted->pairs);
    contents.mutable_counted_devices()->Assign(counted->devices.begin(), counted->devices.end());
  }
  if (const std::optional<General>& tiled = state_->tiled) {
    *contents.mutable_tiled() = write_trees(tiled->booster, tiled->features);
    contents.set_tiled_weight(tiled->weight);
    contents.set_tiled_pairs(tiled->pairs);
    contents.mutable_tiled_devices()->Assign(tiled->devices.begin(), tiled->devices.end());
  }
  for (const auto& [id, family] : state_->families) {
    file::Family& saved = *contents.add_families();
    saved.set_id(id);
    *saved.mutable_trees() = write_trees(family.booster, family.columns.features);
    for (const std::string& axis : family.columns.axes) saved.add_axes(axis);
    for (const std::string& key : family.columns.problem_keys) saved.add_problem_keys(key);
    for (const v1::Device& device : family.devices) *saved.add_devices() = device;
    saved.mutable_groups()->Add(family.groups.begin(), family.groups.end());
    saved.set_prior_weight(family.prior_weight);
    for (const auto& [device, names] : family.variants) {
      file::TriedVariants& tried = *saved.add_variants();
      tried.set_device(device);
      tried.mutable_names()->Assign(names.begin(), names.end());
    }
  }
  return wrap(contents);
}

}  // namespace shortlist::model

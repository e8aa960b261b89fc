// Model::load and Model::save. file.proto describes the format.

#include <fmt/core.h>
#include <google/protobuf/io/gzip_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include <cmath>
#include <random>
#include <stdexcept>

#include "kernels/base/identity.h"
#include "model/features/features.h"
#include "model/cost_model/model_file.pb.h"
#include "model/cost_model/model_state.h"

namespace shortlist::model {
namespace {

namespace io = google::protobuf::io;

constexpr std::string_view kMagic = "shortlist model ";
constexpr std::string_view kFirstLine = "shortlist model 1\n";
constexpr size_t kProbeRows = 8;

[[noreturn]] void refuse(std::string_view reason) {
  throw std::runtime_error(fmt::format("the model {}; `shortlist train` makes a new one", reason));
}

std::string checksum_line(std::string_view bytes) {
  kernels::Sha256 hash;
  hash.add(bytes);
  return hash.hex() + '\n';
}

file::Trees write_trees(const Booster& booster) {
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
  return trees;
}

Booster read_trees(const file::Trees& trees, size_t columns) {
  Booster booster = Booster::load(trees.booster());
  const Table probe{columns, {trees.probe_rows().begin(), trees.probe_rows().end()}};
  if (booster.columns() != columns || probe.cells.size() != kProbeRows * columns ||
      trees.probe_outputs_size() != kProbeRows) {
    refuse("has other features than this version of Shortlist");
  }
  const std::vector<float> outputs = booster.predict(probe);
  for (size_t row = 0; row < kProbeRows; ++row) {
    if (!(std::abs(outputs[row] - trees.probe_outputs(row)) < 1e-4)) {
      refuse("predicts differently with this version of XGBoost");
    }
  }
  return booster;
}

file::Contents unwrap(std::string_view bytes) {
  if (!bytes.starts_with(kMagic)) refuse("is not a Shortlist model file");
  if (!bytes.starts_with(kFirstLine)) refuse("is in the format of another version of Shortlist");
  bytes.remove_prefix(kFirstLine.size());
  const std::string_view body = bytes.substr(bytes.find('\n') + 1);
  if (!bytes.starts_with(checksum_line(body))) refuse("is damaged: its checksum is wrong");
  io::ArrayInputStream packed(body.data(), static_cast<int>(body.size()));
  io::GzipInputStream unpacked(&packed);
  file::Contents contents;
  if (!contents.ParseFromZeroCopyStream(&unpacked)) refuse("is damaged: it cannot be parsed");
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
  if (contents.feature_set() != kFeatureSet) {
    refuse(fmt::format("has feature set {}, and this version of Shortlist needs {}",
                       contents.feature_set(), kFeatureSet));
  }
  auto state = std::make_shared<State>();
  state->info = contents.info();
  if (contents.has_general()) {
    state->general = read_trees(contents.general(), general_features().size());
    state->general_weight = contents.general_weight();
    state->general_pairs = contents.general_pairs();
    state->general_devices.insert(contents.general_devices().begin(),
                                  contents.general_devices().end());
  }
  for (const file::Family& family : contents.families()) {
    const FamilyColumns columns{{family.axes().begin(), family.axes().end()},
                                {family.problem_keys().begin(), family.problem_keys().end()}};
    state->families.emplace(family.id(),
                            Family{.booster = read_trees(family.trees(), columns.size()),
                                   .columns = columns,
                                   .devices = {family.devices().begin(), family.devices().end()},
                                   .groups = {family.groups().begin(), family.groups().end()},
                                   .prior_weight = family.prior_weight()});
  }
  return Model(std::move(state));
}

std::string Model::save() const {
  file::Contents contents;
  contents.set_feature_set(kFeatureSet);
  *contents.mutable_info() = state_->info;
  if (state_->general) {
    *contents.mutable_general() = write_trees(*state_->general);
    contents.set_general_weight(state_->general_weight);
    contents.set_general_pairs(state_->general_pairs);
    for (const std::string& name : state_->general_devices) contents.add_general_devices(name);
  }
  for (const auto& [id, family] : state_->families) {
    file::Family& saved = *contents.add_families();
    saved.set_id(id);
    *saved.mutable_trees() = write_trees(family.booster);
    for (const std::string& axis : family.columns.axes) saved.add_axes(axis);
    for (const std::string& key : family.columns.problem_keys) saved.add_problem_keys(key);
    for (const v1::Device& device : family.devices) *saved.add_devices() = device;
    saved.mutable_groups()->Add(family.groups.begin(), family.groups.end());
    saved.set_prior_weight(family.prior_weight);
  }
  return wrap(contents);
}

}  // namespace shortlist::model

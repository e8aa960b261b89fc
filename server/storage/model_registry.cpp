#include "server/storage/model_registry.h"

#include <fmt/core.h>
#include <malloc.h>

#include <algorithm>
#include <fstream>
#include <map>
#include <set>
#include <sstream>

#include "datasets/formats/timing_files.h"
#include "kernels/base/error.h"
#include "kernels/base/identity.h"
#include "kernels/spec/loading/load.h"
#include "server/base/request_context.h"

namespace shortlist::server {
namespace {

// Retraining is due once groups that changed since the last one hold this many trials, and this
// share of the store.
constexpr uint64_t kStaleTrials = 100;
constexpr double kStaleShare = 0.05;

v1::ModelInfo described(const model::Model& model, uint32_t version, bool is_active) {
  v1::ModelInfo info = model.info();
  info.set_version(version);
  info.set_active(is_active);
  return info;
}

}  // namespace

std::vector<model::GroupSource> shipped_groups(const std::filesystem::path& share) {
  std::set<std::filesystem::path> files;
  std::error_code no_folder;
  for (const auto& entry :
       std::filesystem::recursive_directory_iterator(share / "timings", no_folder)) {
    if (entry.path().extension() == ".gz") files.insert(entry.path());
  }
  // Serialised, they take a tenth of the memory, and appending one to another merges them.
  std::map<std::pair<bool, std::string>, std::string> by_group;
  for (const std::filesystem::path& file : files) {
    for (v1::Timings& timings : datasets::read_timings(file).timings) {
      v1::Spec& spec = *timings.mutable_group()->mutable_spec();
      if (kernels::is_built_in(spec.name()) &&
          kernels::family_id(spec) == kernels::family_id(kernels::built_in(spec.name()))) {
        spec = kernels::built_in(spec.name());
      }
      std::string& bytes =
          by_group[{file.parent_path().filename() == "corpus", kernels::group_id(timings.group())}];
      if (!bytes.empty()) timings.clear_group();
      bytes += timings.SerializeAsString();
    }
  }
  std::vector<model::GroupSource> groups;
  for (auto& entry : by_group) {
    const auto load = [bytes = std::make_shared<const std::string>(std::move(entry.second))] {
      v1::Timings parsed;
      if (!parsed.ParseFromString(*bytes)) throw std::length_error("a shipped group is too large");
      return parsed;
    };
    groups.push_back({.load = load, .shipped = true, .is_corpus = entry.first.first});
  }
  return groups;
}

model::Model ModelRegistry::load(uint32_t version) {
  if (version > 0) {
    const std::optional<std::string> bytes = store_.model_bytes(version);
    if (!bytes) throw std::runtime_error("the store does not have it");
    return model::Model::load(*bytes);
  }
  const std::ifstream file(share_ / "shipped.model", std::ios::binary);
  if (!file) throw std::runtime_error(fmt::format("it is missing from {}", share_.string()));
  std::ostringstream bytes;
  bytes << file.rdbuf();
  return model::Model::load(bytes.view());
}

model::Model ModelRegistry::shipped_or_empty() {
  try {
    return load(0);
  } catch (const std::runtime_error&) {
    return {};
  }
}

ModelRegistry::Active ModelRegistry::active() {
  const std::scoped_lock lock(mutex_);
  uint32_t wanted = store_.active_model();
  if (wanted == loaded_version_) return active_;
  Active loaded;
  for (const uint32_t version : std::set<uint32_t, std::greater<>>{wanted, 0}) {
    try {
      loaded.model = load(version);
      if (version > 0) loaded.model = loaded.model.updated_from([&] { return shipped_or_empty(); });
      loaded.info = described(loaded.model, version, true);
      break;
    } catch (const datasets::StoreError& error) {
      if (error.cause != datasets::StoreError::Cause::kUnreachable) throw;
      if (active_.info) return active_;
      wanted = 0;
    } catch (const model::OutdatedModel& error) {
      loaded.notes.push_back(
          fmt::format("model {} is set aside until the daemon, or `shortlist train`, has trained a "
                      "new one from the stored trials: {}",
                      version, error.what()));
    } catch (const std::runtime_error& error) {
      loaded.notes.push_back(fmt::format(
          "{} is refused, and {}; `shortlist train` makes a new one. The reason: {}",
          version > 0 ? fmt::format("model {}", version) : "the shipped model",
          version > 0 ? "the shipped one stands in" : "rules of thumb stand in", error.what()));
    }
  }
  loaded_version_ = wanted;
  return active_ = std::move(loaded);
}

std::vector<v1::ModelInfo> ModelRegistry::list() {
  std::vector<v1::ModelInfo> models = store_.models();
  v1::ModelInfo shipped;
  try {
    shipped = load(0).info();
  } catch (const std::runtime_error& error) {
    shipped.set_verdict(fmt::format("refused: {}", error.what()));
  }
  shipped.set_active(store_.active_model() == 0);
  models.insert(models.begin(), shipped);
  return models;
}

v1::ModelInfo ModelRegistry::activate(std::optional<uint32_t> version) {
  std::vector<uint32_t> earlier;
  const bool is_rollback = !version;
  if (is_rollback) {
    earlier = store_.activations();
    if (earlier.empty()) {
      throw kernels::BadInput("the shipped model is active, and none was before it");
    }
    earlier.pop_back();
    version = earlier.empty() ? 0 : earlier.back();
  }
  model::Model model;
  try {
    model = load(*version);
  } catch (const datasets::StoreError&) {
    throw;
  } catch (const std::runtime_error& error) {
    throw kernels::BadInput(fmt::format(
        "cannot activate model {}: {}. `shortlist models` lists them", *version, error.what()));
  }
  if (is_rollback) {
    store_.set_activations(earlier);
  } else {
    store_.activate_model(*version);
  }
  return described(model, *version, true);
}

std::vector<model::GroupSource> ModelRegistry::all_groups() {
  std::vector<model::GroupSource> groups = shipped_groups(share_);
  for (const datasets::GroupSummary& group : store_.groups(std::nullopt)) {
    groups.push_back({.load = [this, id = group.id] { return store_.timings(id); }});
  }
  return groups;
}

v1::ModelInfo ModelRegistry::train(const model::TrainingOptions& options) {
  const std::scoped_lock lock(training_);
  const std::shared_ptr<void> claim = store_.try_claim("training");
  if (!claim) throw Busy("another node is training, and this one will use its model");
  const model::Retrained result = model::retrain(active().model, all_groups(), options);
  const uint32_t version = store_.add_model(result.model.info(), result.model.save());
  if (result.promote) store_.activate_model(version);
  // Training's tables are far larger than all else that the daemon holds.
  malloc_trim(0);
  return described(result.model, version, result.promote);
}

v1::Evaluation ModelRegistry::evaluate(const v1::EvaluateRequest& request,
                                       const model::TrainingOptions& options) {
  const std::scoped_lock lock(training_);
  return model::evaluate(request, all_groups(), options);
}

bool ModelRegistry::is_outdated(uint32_t version) {
  if (version == checked_version_) return false;
  bool lacks_features = false;
  try {
    lacks_features = !load(version).has_every_feature();
  } catch (const model::OutdatedModel&) {
    lacks_features = true;
  } catch (const std::runtime_error&) {
    // It may be from a later version of Shortlist, on another node.
    lacks_features = false;
  }
  if (!lacks_features) checked_version_ = version;
  return lacks_features;
}

bool ModelRegistry::is_stale() {
  const std::vector<v1::ModelInfo> models = store_.models();
  if (!models.empty() && is_outdated(models.back().version())) return true;
  const int64_t trained_unix_ms = models.empty() ? 0 : models.back().unix_ms();
  uint64_t changed = 0;
  for (const datasets::GroupSummary& group : store_.groups(std::nullopt)) {
    if (group.changed_unix_ms > trained_unix_ms) changed += group.trials;
  }
  return changed >= kStaleTrials && changed >= kStaleShare * store_.trial_count();
}

}  // namespace shortlist::server

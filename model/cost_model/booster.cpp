#include "model/cost_model/booster.h"

#include <fmt/core.h>
#include <xgboost/c_api.h>
#include <xgboost/version_config.h>

#include <algorithm>
#include <cstdint>
#include <limits>
#include <stdexcept>

#include "model/features/parallel.h"

namespace shortlist::model {
namespace {

using Handle = std::shared_ptr<void>;

void check(int status) {
  if (status == 0) return;
  const std::string_view message = XGBGetLastError();
  // A stack trace follows the first line.
  throw std::runtime_error(fmt::format("XGBoost: {}", message.substr(0, message.find('\n'))));
}

void set(const Handle& booster, const char* name, const auto& value) {
  check(XGBoosterSetParam(booster.get(), name, fmt::format("{}", value).c_str()));
}

Handle make_matrix(const Table& table) {
  DMatrixHandle matrix = nullptr;
  check(XGDMatrixCreateFromMat(table.cells.data(), table.rows(), table.columns,
                               std::numeric_limits<float>::quiet_NaN(), &matrix));
  return {matrix, XGDMatrixFree};
}

Handle make_booster(DMatrixHandle cached) {
  BoosterHandle booster = nullptr;
  check(XGBoosterCreate(&cached, cached != nullptr ? 1 : 0, &booster));
  return {booster, XGBoosterFree};
}

// In NumPy's array interface.
std::string describe_array(const float* cells, size_t rows, size_t columns) {
  return fmt::format(R"({{"data":[{},true],"shape":[{},{}],"typestr":"<f4","version":3}})",
                     reinterpret_cast<uintptr_t>(cells), rows, columns);
}

void add_tree(const Handle& booster, const Handle& matrix, [[maybe_unused]] int tree,
              std::span<float> gradients, std::span<float> curvatures) {
#if XGBOOST_VER_MAJOR * 100 + XGBOOST_VER_MINOR >= 201
  check(XGBoosterTrainOneIter(booster.get(), matrix.get(), tree,
                              describe_array(gradients.data(), gradients.size(), 1).c_str(),
                              describe_array(curvatures.data(), curvatures.size(), 1).c_str()));
#else
  check(XGBoosterBoostOneIter(booster.get(), matrix.get(), gradients.data(), curvatures.data(),
                              gradients.size()));
#endif
}

enum class Output { kMargin = 1, kContributions = 2 };

// The result lasts until this thread's next call.
const float* predict_matrix(const Handle& booster, const Handle& matrix, Output output) {
  const std::string config = fmt::format(
      R"({{"type":{},"training":false,"iteration_begin":0,"iteration_end":0,"strict_shape":false}})",
      static_cast<int>(output));
  const bst_ulong* shape = nullptr;
  bst_ulong dimensions = 0;
  const float* result = nullptr;
  check(XGBoosterPredictFromDMatrix(booster.get(), matrix.get(), config.c_str(), &shape,
                                    &dimensions, &result));
  return result;
}

}  // namespace

Booster::Booster(Handle handle) : handle_(std::move(handle)) {
  set(handle_, "nthread", 1);
  // These also configure the booster, which must not happen on several threads at once.
  bst_ulong columns = 0;
  check(XGBoosterGetNumFeature(handle_.get(), &columns));
  columns_ = columns;
  check(XGBoosterBoostedRounds(handle_.get(), &trees_));
}

Booster Booster::fit(const Table& table, const Settings& settings, const Objective& objective) {
  const HelperThreads helpers;
  const Handle matrix = make_matrix(table);
  const Handle booster = make_booster(matrix.get());
  set(booster, "validate_parameters", 1);
  set(booster, "seed", 1);
  set(booster, "base_score", 0);
  set(booster, "nthread", settings.threads);
  set(booster, "tree_method", "hist");
  // Tuning parameters have few values, so more bins would only cost time.
  set(booster, "max_bin", 64);
  set(booster, "grow_policy", "lossguide");
  // It bounds the time of a prediction.
  set(booster, "max_depth", 9);
  set(booster, "max_leaves", settings.leaves);
  set(booster, "eta", settings.learning_rate);
  set(booster, "min_child_weight", settings.least_leaf_weight);
  set(booster, "colsample_bytree", settings.column_share);

  std::vector<float> gradients(table.rows());
  std::vector<float> curvatures(table.rows());
  for (int tree = 0; tree < settings.trees; ++tree) {
    objective({predict_matrix(booster, matrix, Output::kMargin), table.rows()}, gradients,
              curvatures);
    add_tree(booster, matrix, tree, gradients, curvatures);
  }
  // A copy holds none of the memory that training took.
  return load(Booster(booster).save());
}

Booster Booster::load(std::string_view bytes) {
  Handle booster = make_booster(nullptr);
  set(booster, "nthread", 1);
  check(XGBoosterLoadModelFromBuffer(booster.get(), bytes.data(), bytes.size()));
  // Every booster is fitted from 0. XGBoost 3 saves that as a list, which 1.7 silently reads as
  // 0.5.
  set(booster, "base_score", 0);
  return Booster(std::move(booster));
}

std::string Booster::save() const {
  bst_ulong size = 0;
  const char* bytes = nullptr;
  check(XGBoosterSaveModelToBuffer(handle_.get(), R"({"format":"ubj"})", &size, &bytes));
  return {bytes, size};
}

std::vector<float> Booster::predict(const Table& table, int most_trees) const {
  if (table.rows() == 0) return {};
  const std::string array = describe_array(table.cells.data(), table.rows(), table.columns);
  const std::string config =
      fmt::format(R"({{"type":1,"training":false,"iteration_begin":0,"iteration_end":{},)"
                  R"("strict_shape":false,"missing":NaN,"cache_id":0}})",
                  std::min(most_trees, trees_));
  const bst_ulong* shape = nullptr;
  bst_ulong dimensions = 0;
  const float* result = nullptr;
  check(XGBoosterPredictFromDense(handle_.get(), array.c_str(), config.c_str(), nullptr, &shape,
                                  &dimensions, &result));
  return {result, result + table.rows()};
}

Table Booster::contributions(const Table& table) const {
  const Handle matrix = make_matrix(table);
  const float* result = predict_matrix(handle_, matrix, Output::kContributions);
  Table parts{.columns = table.columns};
  // Each of XGBoost's rows ends with the bias.
  for (size_t row = 0; row < table.rows(); ++row, result += table.columns + 1) {
    parts.cells.insert(parts.cells.end(), result, result + table.columns);
  }
  return parts;
}

}  // namespace shortlist::model

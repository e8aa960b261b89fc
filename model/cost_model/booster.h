#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace shortlist::model {

// Rows of features, one after another. NaN is a missing value.
struct Table {
  size_t columns = 0;
  std::vector<float> cells;

  size_t rows() const { return columns == 0 ? 0 : cells.size() / columns; }
  std::span<const float> row(size_t index) const { return {&cells[index * columns], columns}; }
};

// XGBoost's trees. It is immutable, cheap to copy and safe to share among threads. XGBoost's
// failures become std::runtime_error.
class Booster {
 public:
  struct Settings {
    int trees = 100;
    int leaves = 32;
    double learning_rate = 0.1;
    double least_leaf_weight = 1;
    // That each tree sees, so that it cannot lean on one column alone.
    double column_share = 0.6;
    int threads = 1;
  };
  // Given each row's output so far, it fills in the loss's first and second derivatives.
  using Objective = std::function<void(std::span<const float> outputs, std::span<float> gradients,
                                       std::span<float> curvatures)>;

  static Booster fit(const Table& table, const Settings& settings, const Objective& objective);
  static Booster load(std::string_view bytes);
  std::string save() const;

  size_t columns() const { return columns_; }

  // It runs on the calling thread. With `most_trees` above 0 it is quicker and rougher.
  std::vector<float> predict(const Table& table, int most_trees = 0) const;
  // What each cell adds to its row's output.
  Table contributions(const Table& table) const;

 private:
  explicit Booster(std::shared_ptr<void> handle);

  std::shared_ptr<void> handle_;
  size_t columns_ = 0;
  int trees_ = 0;
};

}  // namespace shortlist::model

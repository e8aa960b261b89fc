#include "model/search/leading_features.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <functional>

namespace shortlist::model {
namespace {

using kernels::Value;

// As many as a reader takes in at a glance.
constexpr size_t kMostLeaders = 4;
// Beside the strongest effect, one under this share of it decides little.
constexpr double kLeastShare = 0.1;
// The table shows a smaller effect as 0.
constexpr double kLeastEffect = 0.0005;

// The median of numbers and the commonest of texts, among the configs that have a value.
Value typical(std::vector<Value> sample) {
  std::erase_if(sample, std::mem_fn(&Value::is_none));
  if (sample.empty()) return {};
  std::ranges::sort(sample);
  if (sample.back().is_number()) return sample[sample.size() / 2];
  return *std::ranges::max_element(sample, {}, [&](const Value& value) {
    return std::ranges::equal_range(sample, value).size();
  });
}

std::string spelled(const Value& value) {
  if (value.is_none()) return "missing";
  if (value.type() != Value::Type::kReal) return value.str();
  return std::abs(value.real()) >= 100 ? fmt::format("{:.0f}", value.real())
                                       : fmt::format("{:.3g}", value.real());
}

std::string sentence(const v1::FeatureEffect& feature, const std::vector<Value>& values) {
  const std::string own = spelled(values[0]);
  const std::string usual = spelled(typical({values.begin() + 1, values.end()}));
  // The meaning of a parameter whose values are text ends with its value.
  std::string meaning = feature.meaning().substr(0, feature.meaning().find(", here "));
  meaning[0] = static_cast<char>(std::tolower(static_cast<unsigned char>(meaning[0])));
  constexpr auto kUnspoken = std::to_array<std::string_view>({"", "share", "ratio", "code"});
  if (std::ranges::count(kUnspoken, feature.unit()) == 0 &&
      meaning.find(feature.unit()) == std::string::npos) {
    meaning += ", in " + feature.unit();
  }
  return fmt::format("{} ({}) is {}, against a typical {}, which {}.", feature.name(), meaning, own,
                     usual, feature.effect() > 0 ? "helps" : "hurts");
}

}  // namespace

std::vector<std::string> describe_leading_features(const v1::Explanation& explanation,
                                                   const FeatureValues& values) {
  const auto strength = [&](int place) { return std::abs(explanation.features(place).effect()); };
  std::vector<int> places;
  for (const auto& [place, column] : values) {
    // A typical value does not set the config apart.
    if (spelled(column[0]) != spelled(typical({column.begin() + 1, column.end()})))
      places.push_back(place);
  }
  std::ranges::stable_sort(places, std::greater(), strength);
  std::vector<std::string> sentences;
  for (const int place : places) {
    if (sentences.size() == kMostLeaders ||
        strength(place) < std::max(kLeastEffect, kLeastShare * strength(places[0]))) {
      break;
    }
    sentences.push_back(sentence(explanation.features(place), values.at(place)));
  }
  return sentences;
}

}  // namespace shortlist::model

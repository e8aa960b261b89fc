#pragma once

// JSON whose faults are reported with their path.

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <utility>
#include <vector>

#include "kernels/base/error.h"
#include "kernels/base/value.h"

namespace shortlist::datasets {

// A place in a document, which must outlive it. An absent member is null. Each accessor throws
// BadInput for a value of another kind.
class JsonNode {
 public:
  JsonNode(const nlohmann::json& json, std::string path) : json_(&json), path_(std::move(path)) {}
  static JsonNode absent(std::string path);

  const std::string& path() const { return path_; }
  // Whether it is present and not null.
  explicit operator bool() const;
  bool is_text() const;
  bool is_number() const;
  bool is_list() const;
  bool is_object() const;

  JsonNode operator[](const std::string& key) const;
  bool has(const std::string& key) const;
  // By key. These two are empty for null.
  std::vector<std::pair<std::string, JsonNode>> members() const;
  std::vector<JsonNode> items() const;

  std::string text() const;
  std::string text_or_empty() const { return *this ? text() : ""; }
  // NaN for null.
  double number() const;
  uint64_t count() const;
  // A list or an object becomes text.
  kernels::Value value() const;
  std::string dump() const;

  [[noreturn]] void fail(const std::string& cause) const;

  // Calls the job, and adds the path to what it throws.
  template <typename Job>
  auto blame(const Job& job) const {
    try {
      return job();
    } catch (const kernels::BadInput& error) {
      fail(error.what());
    }
  }

 private:
  void require(bool is_right_kind, const char* wanted) const;

  const nlohmann::json* json_;
  std::string path_;
};

}  // namespace shortlist::datasets

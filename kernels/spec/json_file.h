#pragma once

#include <memory>
#include <string>
#include <unordered_map>

#include "kernels/spec/json.h"

namespace shortlist::kernels {

// JSON that a person wrote, which remembers the line of each key.
class JsonFile {
 public:
  // Throws BadInput for bad syntax, a repeated key, or JSON past the limits below.
  JsonFile(const std::string& text, std::string name);

  const Json& root() const { return *root_; }
  // "name:line" of a part of root().
  std::string place(const Json& json) const;

 private:
  static constexpr int kMaxDepth = 32;
  static constexpr size_t kMaxKeys = 1000;

  std::string name_;
  std::shared_ptr<const Json> root_;
  std::unordered_map<const Json*, int> lines_;
};

}  // namespace shortlist::kernels

#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "shortlist/spec.h"

namespace shortlist {

// What to tune. It is immutable, cheap to copy and safe to share among threads. Making one reads
// its files and hashes its data, and throws Error if they are wrong.
class Kernel {
 public:
  // A built-in's name, or else a spec file.
  Kernel(const std::string& name_or_file);
  Kernel(const char* name_or_file) : Kernel(std::string(name_or_file)) {}
  Kernel(const std::filesystem::path& spec_file);
  Kernel(const Spec& spec);
  // A native spec as text. `source` comes before any files that it names.
  static Kernel from_toml(const std::string& toml, const std::string& source);

  // The same kernel, tuned on other contents of an argument. Other contents get another choice.
  [[nodiscard]] Kernel with_fill(const std::string& argument, const Fill& fill) const;
  // The same kernel, with what an output must hold afterwards.
  [[nodiscard]] Kernel with_expected(const std::string& argument, const Fill& expected) const;

 private:
  friend class Client;
  explicit Kernel(client::Definition definition);

  std::shared_ptr<const client::Definition> definition_;
};

}  // namespace shortlist

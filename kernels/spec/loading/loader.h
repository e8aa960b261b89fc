#pragma once

// What the readers of both spec formats share.

#include "kernels/base/value.h"
#include "kernels/spec/includes.h"
#include "kernels/spec/loading/load.h"

namespace shortlist::kernels {

// A spec on its way from a file. A `place` is "file:line".
class Loader {
 public:
  // The files that the spec names are relative to `folder`.
  Loader(std::string name, std::filesystem::path folder, FileReader read = read_if_present);

  const std::string& name() const { return name_; }
  v1::Spec& spec() { return loaded_.spec; }

  // Where a name or expression was written, for any later error about it.
  const std::string& remember(const std::string& text, const std::string& place);
  void note(const std::string& text);
  // The first reason is kept.
  void cannot_run(const std::string& reason);

  // Call it before any source is read.
  void set_backend(v1::Backend backend);
  void add_include_folder(const std::string& folder);
  // With its headers written out.
  std::string source_file(const std::string& file, const std::string& place);
  std::string source_text(std::string_view text);
  bool has_file(const std::string& file) const;
  // Returns the file's size in bytes, or 0 if it is missing.
  uint64_t fill_from_file(const std::string& file, const std::string& place, v1::Fill& fill);

  // Throws BadInput, with the place, for a mistake in the spec's names or expressions.
  void check() const;
  LoadedSpec take() { return std::move(loaded_); }

 private:
  std::filesystem::path locate(std::string file) const;

  std::string name_;
  std::filesystem::path folder_;
  Includes includes_;
  std::map<std::string, std::string> places_;
  LoadedSpec loaded_;
};

// `source` comes before the files that the spec names.
void read_native(const std::string& toml, std::string_view source, Loader& loader);
void read_t1(const std::string& json, Loader& loader);

// Gives a parameter the items of a list. Throws BadInput for anything else.
void set_values(const Value& list, v1::Parameter& parameter);

}  // namespace shortlist::kernels

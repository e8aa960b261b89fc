#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "shortlist/v1/spec.pb.h"

namespace shortlist::kernels {

struct LoadedSpec {
  v1::Spec spec;
  // The file behind each blob that the spec's fills name.
  std::map<std::string, std::filesystem::path> blobs;
  // What the user should be told, such as T1 fields that are not honoured.
  std::vector<std::string> notes;
};

// Reads a native or T1 spec file, with the sources, headers and data that it names. If one of those
// is missing, the spec's `cannot_run` says so. Throws BadInput with the file and line of a mistake.
LoadedSpec load_spec_file(const std::filesystem::path& file);

// A native spec given as text. `source` comes before any files that the spec names. Those and the
// headers are looked for in the current folder.
LoadedSpec load_spec_text(std::string_view toml, std::string_view source);

// Gives a launch that names no arguments the spec's, then those of its own section.
void complete_launches(v1::Spec& spec);

// In alphabetical order.
std::vector<std::string> built_in_names();
bool is_built_in(std::string_view name);
// Throws BadInput, with the nearest name, if there is none.
const v1::Spec& built_in(std::string_view name);

// A KERNEL as users give it: a built-in's name, or else a spec file.
LoadedSpec load_kernel(const std::string& name_or_file);

// Writes out a source's #includes, with #line directives so that the compiler's messages name the
// right file and line. Headers are looked for beside the file that names them, then in `folders`.
// In CUDA, one that is in neither is left for the compiler to find in the toolkit.
std::string expand_includes(std::string_view source, const std::filesystem::path& file,
                            const std::vector<std::filesystem::path>& folders,
                            v1::Backend backend = v1::OPENCL);

}  // namespace shortlist::kernels

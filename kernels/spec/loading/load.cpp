#include "kernels/spec/loading/load.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>
#include <mutex>

#include "kernels/base/did_you_mean.h"
#include "kernels/base/error.h"
#include "kernels/base/files.h"
#include "kernels/spec/loading/loader.h"

namespace shortlist::kernels {

// The files of kernels/library/, which the build embeds.
const std::map<std::string_view, std::string_view>& library_files();

namespace {

namespace fs = std::filesystem;

std::optional<std::string> read_library_file(const fs::path& file) {
  const auto found = library_files().find(file.lexically_normal().string());
  if (found == library_files().end()) return std::nullopt;
  return std::string(found->second);
}

void name_arguments(google::protobuf::RepeatedPtrField<v1::Launch>& launches,
                    const std::vector<std::string>& names) {
  for (v1::Launch& launch : launches) {
    if (launch.has_loop()) {
      name_arguments(*launch.mutable_loop()->mutable_launches(), names);
    } else if (launch.arguments().empty()) {
      launch.mutable_arguments()->Assign(names.begin(), names.end());
    }
  }
}

}  // namespace

LoadedSpec load_spec_file(const fs::path& file) {
  if (const std::string kind = file.extension().string();
      boost::iequals(kind, ".cl") || boost::iequals(kind, ".cu")) {
    throw BadInput(fmt::format("{0} is source, not a spec; `shortlist init {0}` drafts one for it",
                               file.string()));
  }
  const std::string text = read_text_file(file);
  Loader loader(file.string(), file.parent_path());
  const size_t first = text.find_first_not_of(" \t\n");
  if (boost::iequals(file.extension().string(), ".json") ||
      (first != std::string::npos && text[first] == '{')) {
    read_t1(text, loader);
  } else {
    read_native(text, "", loader);
  }
  loader.check();
  return loader.take();
}

LoadedSpec load_spec_text(std::string_view toml, std::string_view source) {
  Loader loader("spec", "");
  read_native(clean_text(toml, loader.name()), source, loader);
  loader.check();
  return loader.take();
}

void complete_launches(v1::Spec& spec) {
  const auto complete = [&](auto& part) {
    std::vector<std::string> names;
    for (const auto* arguments : {&spec.arguments(), &part.arguments()}) {
      for (const v1::Argument& argument : *arguments) {
        if (!argument.symbol().empty()) continue;
        if (std::ranges::count(names, argument.name()) == 0) names.push_back(argument.name());
      }
    }
    name_arguments(*part.mutable_launches(), names);
  };
  for (v1::Variant& variant : *spec.mutable_variants()) complete(variant);
  if (spec.has_reference()) complete(*spec.mutable_reference());
  if (spec.has_setup()) complete(*spec.mutable_setup());
  if (spec.has_check()) complete(*spec.mutable_check());
}

std::vector<std::string> built_in_names() {
  std::vector<std::string> names;
  for (const auto& entry : library_files()) {
    const fs::path file = entry.first;
    if (file.filename() == "spec.toml") names.push_back(file.parent_path().string());
  }
  return names;
}

bool is_built_in(std::string_view name) {
  return library_files().contains(std::string(name) + "/spec.toml");
}

const v1::Spec& built_in(std::string_view name) {
  if (!is_built_in(name)) {
    throw BadInput(fmt::format("there is no built-in kernel or spec file '{:.200}'; {}", name,
                               suggest_spelling(name, built_in_names())));
  }
  static std::mutex mutex;
  static std::map<std::string, v1::Spec, std::less<>> specs;
  const std::lock_guard lock(mutex);
  if (const auto found = specs.find(name); found != specs.end()) return found->second;
  const std::string file = std::string(name) + "/spec.toml";
  Loader loader(file, name, read_library_file);
  read_native(std::string(library_files().at(file)), "", loader);
  return specs.emplace(name, loader.take().spec).first->second;
}

LoadedSpec load_kernel(const std::string& name_or_file) {
  std::error_code ignored;
  const bool is_file = name_or_file.find_first_of("./") != std::string::npos ||
                       fs::is_regular_file(name_or_file, ignored);
  if (is_file && !is_built_in(name_or_file)) return load_spec_file(name_or_file);
  return {built_in(name_or_file)};
}

std::string expand_includes(std::string_view source, const fs::path& file,
                            const std::vector<fs::path>& folders, v1::Backend backend) {
  return Includes{.folders = folders, .has_toolkit = backend == v1::CUDA}.expand(
      source, file, file.filename().string());
}

}  // namespace shortlist::kernels

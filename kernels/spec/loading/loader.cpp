#include "kernels/spec/loading/loader.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/locale/encoding_utf.hpp>

#include "kernels/base/files.h"
#include "kernels/base/records.h"
#include "kernels/spec/compiled_task.h"

namespace shortlist::kernels {

Loader::Loader(std::string name, std::filesystem::path folder, FileReader read)
    : name_(std::move(name)), folder_(std::move(folder)), includes_{.read = std::move(read)} {}

const std::string& Loader::remember(const std::string& text, const std::string& place) {
  return places_.try_emplace(text, place).first->first;
}

void Loader::note(const std::string& text) {
  const std::string line = fmt::format("{}: {}", name_, text);
  if (std::ranges::count(loaded_.notes, line) == 0) loaded_.notes.push_back(line);
}

void Loader::cannot_run(const std::string& reason) {
  // A path in it may have bytes that are not UTF-8, which cannot travel in a spec.
  if (spec().cannot_run().empty())
    spec().set_cannot_run(boost::locale::conv::utf_to_utf<char>(reason));
}

std::filesystem::path Loader::locate(std::string file) const {
  std::ranges::replace(file, '\\', '/');
  return folder_ / file;
}

void Loader::set_backend(v1::Backend backend) {
  spec().set_backend(backend);
  includes_.has_toolkit = backend == v1::CUDA;
}

void Loader::add_include_folder(const std::string& folder) {
  includes_.folders.push_back(locate(folder));
}

std::string Loader::source_file(const std::string& file, const std::string& place) {
  const std::filesystem::path path = locate(file);
  if (const std::optional<std::string> text = includes_.read(path)) {
    return includes_.expand(*text, path, path.filename().string());
  }
  cannot_run(fmt::format("{}: the source file {} does not exist", place, path.string()));
  return "";
}

std::string Loader::source_text(std::string_view text) {
  if (text.empty()) return "";
  return includes_.expand(clean_text(text, "the source"), folder_ / "source", "source");
}

bool Loader::has_file(const std::string& file) const {
  std::error_code ignored;
  return std::filesystem::is_regular_file(locate(file), ignored);
}

uint64_t Loader::fill_from_file(const std::string& file, const std::string& place, v1::Fill& fill) {
  const std::filesystem::path path = std::filesystem::absolute(locate(file));
  if (!has_file(file)) {
    cannot_run(fmt::format("{}: the data file {} does not exist", place, path.string()));
    return 0;
  }
  fill.set_blob(hash_file(path));
  loaded_.blobs[fill.blob()] = path;
  return std::filesystem::file_size(path);
}

void Loader::check() const {
  v1::Group group;
  *group.mutable_spec() = loaded_.spec;
  try {
    const Task task(std::move(group));
  } catch (const SpecError& error) {
    const auto found = places_.find(error.subject());
    throw BadInput(
        fmt::format("{}: {}", found == places_.end() ? name_ : found->second, error.what()));
  } catch (const BadInput& error) {
    throw BadInput(fmt::format("{}: {}", name_, error.what()));
  }
}

void set_values(const Value& list, v1::Parameter& parameter) {
  if (list.type() != Value::Type::kList) {
    throw BadInput(fmt::format("its values must be a list, such as [{:.80}]", list.repr()));
  }
  for (const Value& value : list.list()) *parameter.add_values() = to_proto(value);
}

}  // namespace shortlist::kernels

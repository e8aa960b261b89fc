#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>

#include "datasets/formats/json/json_node.h"
#include "datasets/formats/text_file.h"
#include "datasets/store/spool.h"

namespace shortlist::datasets {

// A file of results, of any size. The entries of its top-level "cache", "results" or "Results" are
// set aside as they are read, since what they mean may be written after them.
class JsonDocument {
 public:
  explicit JsonDocument(const std::filesystem::path& scratch_folder);

  // JSON as Python writes it, with NaN and Infinity read as null. A Kernel Tuner cache that was cut
  // off is read up to its last whole entry. Throws BadInput with the line and column.
  void read_json(TextFile& text);
  // KTT's XML, as the JSON that KTT would have written. Throws BadInput with the line.
  void read_ktt_xml(TextFile& text);

  // All but the entries.
  JsonNode root() const { return {*root_, ""}; }
  void for_each_entry(const std::string& key,
                      const std::function<void(const JsonNode&)>& take) const;
  bool was_cut_off() const { return was_cut_off_; }

 private:
  class JsonReader;
  class XmlReader;

  void add_entry(const std::string& key, const std::string& path, const nlohmann::json& entry);

  std::shared_ptr<nlohmann::json> root_;
  Spool entries_;
  // By top-level key.
  std::map<std::string, size_t> lists_;
  bool was_cut_off_ = false;
};

}  // namespace shortlist::datasets

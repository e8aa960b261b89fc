#pragma once

// What the two lossless formats share: a version, and specs and devices that are written once.

#include <cstdint>
#include <map>
#include <set>
#include <span>
#include <string>
#include <string_view>

#include "shortlist/v1/trial.pb.h"

namespace shortlist::datasets {

// Version 2 adds cold caches and energies. An export that has neither is version 1, which every
// release reads.
int format_version(std::span<const v1::Timings> timings);

// Throws BadInput unless this release reads that version.
void require_format(std::string_view version);

// Protobuf's JSON mapping, on one line.
std::string record_to_json(const google::protobuf::Message& record);
// Throws BadInput.
void record_from_json(std::string_view json, google::protobuf::Message& record);

// Labels for specs, or for devices. A label is the record's name, with "#2" and so on for later
// records of the same name.
class Catalog {
 public:
  struct Entry {
    std::string label;
    // The record, the first time that it is added. After that it is empty.
    std::string json;
  };

  Entry add(const std::string& name, const google::protobuf::Message& record);

 private:
  std::map<std::string, std::string> labels_by_record_;
  std::set<std::string> labels_;
};

}  // namespace shortlist::datasets

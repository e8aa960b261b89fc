#pragma once

// The keys that things are stored under. Each is a SHA-256 in hex, and stays the same across
// releases and machines.

#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>

#include "kernels/base/value.h"
#include "shortlist/v1/trial.pb.h"

namespace shortlist::kernels {

class Sha256 {
 public:
  Sha256();
  void add(std::string_view bytes);
  // Ends the hash.
  std::string hex();

 private:
  std::shared_ptr<void> context_;
};

// The hash of a sequence, in which the ends of the parts count.
std::string hash_parts(std::initializer_list<std::string_view> parts);

// Everything in the spec that can change a result.
std::string spec_id(const v1::Spec& spec);
// The kernel's name and its parameters' names. It survives edits and new values.
std::string family_id(const v1::Spec& spec);
// The name, the compute units, the driver and any back end but OpenCL. Identical cards share it.
std::string device_id(const v1::Device& device);
std::string group_id(std::string_view spec, const Problem& problem, std::string_view device,
                     v1::Cache cache = v1::WARM);
std::string group_id(const v1::Group& group);

}  // namespace shortlist::kernels

#pragma once

// Records as every kind of store keeps them.

#include <string>

#include "kernels/base/error.h"
#include "shortlist/v1/choice.pb.h"

namespace shortlist::datasets {

// Protobuf writes text that is not UTF-8 but refuses to read it, which would pass for damage.
template <typename Record>
std::string encode(const Record& record) {
  std::string bytes = record.SerializeAsString();
  if (!Record().ParseFromString(bytes)) {
    throw kernels::BadInput("cannot store a " + std::string(record.GetTypeName()) +
                            " whose text is not UTF-8");
  }
  return bytes;
}

// These throw BadInput for what cannot be stored.
std::string encode_trial(const v1::Trial& trial);
// Without its id, source and binary.
std::string encode_choice(v1::Choice choice);
// Without its spec.
std::string encode_group(v1::Group group);

}  // namespace shortlist::datasets

#pragma once

// The few features that mattered to an explanation, in words.

#include <map>
#include <string>
#include <vector>

#include "kernels/base/value.h"
#include "shortlist/v1/model.pb.h"

namespace shortlist::model {

// By a feature's place in the explanation: its value in the config that is explained, then in each
// of a sample of the space. A missing value is None.
using FeatureValues = std::map<int, std::vector<kernels::Value>>;

// A sentence for each, the strongest first. It starts "NAME (", by which the CLI tells it from
// other notes. A feature that is the same in every config is never among them.
std::vector<std::string> describe_leading_features(const v1::Explanation& explanation,
                                                   const FeatureValues& values);

}  // namespace shortlist::model

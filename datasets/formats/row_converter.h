#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "kernels/base/records.h"

namespace shortlist::datasets {

// Puts rows into a spec's names and types.
class RowConverter {
 public:
  // `stated` is the problem that the file gives for all of the rows.
  RowConverter(const v1::Spec& spec, const kernels::Problem& stated);

  // Rewrites the config. Returns the problem keys that the file and the row give between them,
  // since one tuner's parameter can be another's problem key. Throws BadInput for a name that the
  // spec lacks, a parameter that the row lacks, or a value of the wrong type.
  kernels::Problem fit(kernels::SettingsProto& config);

  // The part of the stated problem that the spec has no name for.
  const kernels::Problem& unused() const { return unused_; }
  // Parameters for which a row had a value that the spec does not list.
  const std::set<std::string>& unlisted() const { return unlisted_; }

 private:
  using Parameters = std::map<std::string, std::set<kernels::Value>>;

  // Null if the spec has no such name, whatever the case and punctuation.
  const std::string* spec_name(const std::string& name) const;
  const Parameters& take_variant(kernels::Settings& given, kernels::SettingsProto& config) const;
  kernels::Value convert(const std::string& name, const kernels::Value& value,
                         const std::set<kernels::Value>& listed);

  std::map<std::string, Parameters> variants_;
  std::set<std::string> problem_keys_;
  // Of parameters and problem keys.
  std::set<std::string> names_;
  kernels::Settings stated_;
  kernels::Problem unused_;
  std::set<std::string> unlisted_;
};

}  // namespace shortlist::datasets

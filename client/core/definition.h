#pragma once

// From the library's public types to the project's own.

#include <string>
#include <vector>

#include "client/transport/connection.h"
#include "kernels/base/error.h"
#include "kernels/base/value.h"
#include "kernels/spec/loading/load.h"
#include "shortlist/error.h"
#include "shortlist/spec.h"

namespace shortlist::client {

// What a Kernel holds.
struct Definition {
  // If this is set, the spec is left empty and the name is sent in its place.
  std::string built_in;
  v1::Spec spec;
  Blobs blobs;
  // Copies of the app's data, if the blobs have to outlast it.
  std::vector<std::shared_ptr<const std::string>> copies;
  std::vector<std::string> notes;
  // Differs between kernels that can get different choices.
  std::string id;
};

Definition define(kernels::LoadedSpec loaded);
// A built-in's name, or else a spec file.
Definition define_named(const std::string& name_or_file);
// With other contents for an argument. `field` is mutable_fill or mutable_expected.
Definition with_data(Definition definition, const std::string& name, const Fill& fill,
                     v1::Fill* (v1::Argument::*field)());
// Gives it its id.
std::shared_ptr<const Definition> seal(Definition definition);

kernels::Value to_internal(const Value& value);
Value to_public(const v1::Value& value);

// Data that has to be uploaded is added to `blobs`.
v1::Fill to_record(const Fill& fill, v1::Argument::Kind kind, Blobs& blobs);

[[noreturn]] inline void refuse(const std::string& message) {
  throw Error(Error::Code::kBadInput, message);
}

// Runs `work`, so that no exception type of another module leaves the library.
template <typename Work>
decltype(auto) at_boundary(const Work& work) {
  try {
    return work();
  } catch (const Error&) {
    throw;
  } catch (const kernels::BadInput& error) {
    throw Error(Error::Code::kBadInput, error.what());
  } catch (const std::runtime_error& error) {
    throw Error(Error::Code::kFailed, error.what());
  }
}

}  // namespace shortlist::client

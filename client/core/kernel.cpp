#include "shortlist/kernel.h"

#include <fmt/core.h>

#include <set>

#include "client/core/definition.h"
#include "kernels/base/did_you_mean.h"
#include "kernels/base/identity.h"
#include "kernels/base/records.h"

namespace shortlist {
namespace client {

Definition define(kernels::LoadedSpec loaded) {
  return {.spec = std::move(loaded.spec),
          .blobs = {loaded.blobs.begin(), loaded.blobs.end()},
          .notes = std::move(loaded.notes)};
}

Definition define_named(const std::string& name_or_file) {
  if (kernels::is_built_in(name_or_file)) return {.built_in = name_or_file};
  return define(kernels::load_kernel(name_or_file));
}

Definition with_data(Definition definition, const std::string& name, const Fill& fill,
                     v1::Fill* (v1::Argument::*field)()) {
  if (!definition.built_in.empty()) {
    definition.spec = kernels::built_in(std::exchange(definition.built_in, ""));
  }
  std::vector<std::string> known;
  for (v1::Argument& argument : *definition.spec.mutable_arguments()) {
    known.push_back(argument.name());
    if (argument.name() != name) continue;
    *(argument.*field)() = to_record(fill, argument.kind(), definition.blobs);
    // Data that has been replaced is not sent, and its owner may free it.
    std::set<std::string> used;
    const auto mark = [&used](const auto& arguments) {
      for (const v1::Argument& other : arguments) {
        used.insert({other.fill().blob(), other.expected().blob()});
      }
    };
    mark(definition.spec.arguments());
    mark(definition.spec.reference().arguments());
    for (const v1::Variant& variant : definition.spec.variants()) mark(variant.arguments());
    std::erase_if(definition.blobs,
                  [&used](const auto& blob) { return !used.contains(blob.first); });
    return definition;
  }
  throw kernels::BadInput(fmt::format("{} has no argument '{}': {}", definition.spec.name(), name,
                                      kernels::suggest_spelling(name, known)));
}

std::shared_ptr<const Definition> seal(Definition definition) {
  definition.id =
      definition.built_in.empty() ? kernels::spec_id(definition.spec) : definition.built_in;
  return std::make_shared<const Definition>(std::move(definition));
}

kernels::Value to_internal(const Value& value) {
  return std::visit([](const auto& held) { return kernels::Value(held); }, value.data());
}

Value to_public(const v1::Value& value) {
  if (value.has_integer()) return value.integer();
  if (value.has_real()) return value.real();
  if (value.has_boolean()) return value.boolean();
  return value.text();
}

v1::Fill to_record(const Fill& fill, v1::Argument::Kind kind, Blobs& blobs) {
  v1::Fill record;
  if (const auto* expression = std::get_if<Expression>(&fill)) {
    record.set_expression(expression->str());
    return record;
  }
  if (const auto* random = std::get_if<Random>(&fill)) {
    record.mutable_random()->set_low(random->low.str());
    record.mutable_random()->set_high(random->high.str());
    record.mutable_random()->set_seed(random->seed);
    return record;
  }
  BlobSource source;
  if (const auto* bytes = std::get_if<Bytes>(&fill)) {
    if (bytes->data == nullptr || bytes->size == 0) {
      throw kernels::BadInput("an argument's Bytes are empty: give their address and size");
    }
    source = std::string_view(static_cast<const char*>(bytes->data), bytes->size);
  } else {
    source = absolute(std::get<File>(fill).path);
  }
  kernels::Sha256 hash;
  for_each_chunk(source, [&](std::string_view chunk) {
    if (kind == v1::Argument::SCALAR) {
      record.mutable_raw()->append(chunk);
    } else {
      hash.add(chunk);
    }
    return true;
  });
  if (kind != v1::Argument::SCALAR) {
    record.set_blob(hash.hex());
    blobs.insert_or_assign(record.blob(), source);
  }
  return record;
}

}  // namespace client

using client::at_boundary;

std::string Value::str() const { return client::to_internal(*this).str(); }

Kernel::Kernel(client::Definition definition) : definition_(client::seal(std::move(definition))) {}

Kernel::Kernel(const std::string& name_or_file)
    : Kernel(at_boundary([&] { return client::define_named(name_or_file); })) {}

Kernel::Kernel(const std::filesystem::path& spec_file)
    : Kernel(at_boundary([&] { return client::define(kernels::load_spec_file(spec_file)); })) {}

Kernel::Kernel(const Spec& spec) : Kernel(spec.finish()) {}

Kernel Kernel::from_toml(const std::string& toml, const std::string& source) {
  return Kernel(at_boundary([&] { return client::define(kernels::load_spec_text(toml, source)); }));
}

Kernel Kernel::with_fill(const std::string& argument, const Fill& fill) const {
  return Kernel(at_boundary([&] {
    return client::with_data(*definition_, argument, fill, &v1::Argument::mutable_fill);
  }));
}

Kernel Kernel::with_expected(const std::string& argument, const Fill& expected) const {
  return Kernel(at_boundary([&] {
    return client::with_data(*definition_, argument, expected, &v1::Argument::mutable_expected);
  }));
}

}  // namespace shortlist

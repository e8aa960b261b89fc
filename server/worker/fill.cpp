#include "server/worker/fill.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <exception>
#include <filesystem>
#include <fstream>
#include <regex>

#include "kernels/base/error.h"
#include "server/worker/transform.h"

namespace shortlist::worker {
namespace {

using kernels::BadInput;
using kernels::ElementType;

void fill_random(const ElementType& type, const kernels::Value& low, const kernels::Value& high,
                 uint64_t seed, std::span<std::byte> bytes) {
  if (high < low) throw BadInput("its random range ends below its start");
  // Bounds that fit the type make every value between them fit, so the loops cannot throw.
  kernels::encode(type, low, bytes.data());
  kernels::encode(type, high, bytes.data());
  const size_t size = type.component_bytes;
  const size_t count = bytes.size() / size;
  const auto bits = [seed](size_t i) { return random_bits(seed, i); };

  if (type.kind != ElementType::Kind::kFloat) {
    const auto first = static_cast<uint64_t>(low.integer());
    const uint64_t last_offset = static_cast<uint64_t>(high.integer()) - first;
#pragma omp parallel for
    for (size_t i = 0; i < count; ++i) {
      const uint64_t offset = last_offset == UINT64_MAX ? bits(i) : bits(i) % (last_offset + 1);
      const uint64_t value = first + offset;
      static_assert(std::endian::native == std::endian::little);
      std::memcpy(&bytes[i * size], &value, size);
    }
    return;
  }
  const double start = low.real();
  const double scale = (high.real() - start) * 0x1p-53;
#pragma omp parallel for
  for (size_t i = 0; i < count; ++i) {
    const double value = start + scale * static_cast<int64_t>(bits(i) >> 11);
    if (size == sizeof(float)) {
      reinterpret_cast<float*>(bytes.data())[i] = static_cast<float>(value);
    } else if (size == sizeof(double)) {
      reinterpret_cast<double*>(bytes.data())[i] = value;
    } else {
      kernels::encode(type, value, &bytes[i * size]);
    }
  }
}

void repeat_start(size_t period, std::span<std::byte> bytes) {
  for (; period < bytes.size(); period *= 2) {
    std::memcpy(&bytes[period], bytes.data(), std::min(period, bytes.size() - period));
  }
}

bool uses_index(const std::string& expression) {
  return std::regex_search(expression, std::regex(R"(\bi\b)"));
}

// Calls `take(i, value)` for each i below `count`, from several threads.
template <typename Take>
void generate(const kernels::Task& task, const std::string& expression, size_t count, Take take) {
  // Compiling the expression again for each is then a small part of the work.
  constexpr size_t kBatch = 1 << 16;
  std::vector<std::exception_ptr> errors((count + kBatch - 1) / kBatch);
#pragma omp parallel for if (count > kBatch)
  for (size_t begin = 0; begin < count; begin += kBatch) {
    try {
      const auto value = task.generator(expression);
      for (size_t i = begin; i < std::min(begin + kBatch, count); ++i) {
        take(i, value(static_cast<int64_t>(i)));
      }
    } catch (...) {
      errors[begin / kBatch] = std::current_exception();
    }
  }
  for (const std::exception_ptr& error : errors) {
    if (error) std::rethrow_exception(error);
  }
}

void fill_expression(const kernels::Task& task, const ElementType& type,
                     const std::string& expression, std::span<std::byte> bytes) {
  const size_t size = type.component_bytes;
  const size_t count = uses_index(expression) ? bytes.size() / size : 1;
  generate(task, expression, count, [&](size_t i, const kernels::Value& value) {
    kernels::encode(type, value, &bytes[i * size]);
  });
  repeat_start(count * size, bytes);
}

void fill_copy(const ElementType& type, const v1::Fill& contents, const Components& source,
               std::span<std::byte> bytes) {
  const size_t count = bytes.size() / type.component_bytes;
  const bool is_sum = contents.transform() == v1::Fill::PREFIX_SUM;
  if (count != source.size() && !(is_sum && count == source.size() + type.components)) {
    throw BadInput(fmt::format("it has {} components and '{}' has {}; a copy must have as many{}",
                               count, contents.copy_of(), source.size(),
                               is_sum ? ", or one element more for a prefix sum" : ""));
  }
  std::ranges::fill(bytes.subspan(source.size() * type.component_bytes), std::byte{0});
  if (type.component_name() == source.type.component_name()) {
    std::ranges::copy(source.bytes, bytes.begin());
    return;
  }
  for (size_t i = 0; i < source.size(); ++i) {
    kernels::encode(type, source.value(i), &bytes[i * type.component_bytes]);
  }
}

void fill_raw(const std::string& raw, std::span<std::byte> bytes) {
  if (raw.empty() || bytes.size() % raw.size() != 0) {
    throw BadInput(fmt::format("{} bytes do not repeat to fill its {}", raw.size(), bytes.size()));
  }
  std::memcpy(bytes.data(), raw.data(), raw.size());
  repeat_start(raw.size(), bytes);
}

void fill_from_file(const std::string& file, std::span<std::byte> bytes) {
  if (const auto size = std::filesystem::file_size(file); size != bytes.size()) {
    throw BadInput(fmt::format("it takes {} bytes, but its data has {}", bytes.size(), size));
  }
  std::ifstream stream(file, std::ios::binary);
  if (!stream.read(reinterpret_cast<char*>(bytes.data()), std::ssize(bytes))) {
    throw std::runtime_error("cannot read " + file);
  }
}

}  // namespace

std::optional<v1::Fill> initial_fill(const kernels::Memory& memory) {
  v1::Fill contents = memory.argument->fill();
  if (contents.kind_case() != v1::Fill::KIND_NOT_SET) return contents;
  if (memory.layout.access() == v1::Argument::OUT) return std::nullopt;
  // Small and not negative, which suits roots, logarithms and indexes.
  const bool is_float = element_type(memory.layout).kind == ElementType::Kind::kFloat;
  contents.mutable_random()->set_low("0");
  contents.mutable_random()->set_high(is_float ? "1" : "15");
  return contents;
}

void fill(const kernels::Task& task, const kernels::Memory& memory, const v1::Fill& contents,
          const BlobFiles& blobs, const Components& source, std::span<std::byte> bytes) {
  const ElementType type = element_type(memory.layout);
  uint64_t seed = contents.random().seed();
  for (const unsigned char letter : memory.layout.name()) seed = mix(seed + letter);
  try {
    if (contents.has_random()) {
      fill_random(type, task.evaluate(contents.random().low()),
                  task.evaluate(contents.random().high()), seed, bytes);
    } else if (contents.has_blob()) {
      fill_from_file(blobs.at(contents.blob()), bytes);
    } else if (contents.has_raw()) {
      fill_raw(contents.raw(), bytes);
    } else if (contents.has_copy_of()) {
      fill_copy(type, contents, source, bytes);
    } else {
      fill_expression(task, type, contents.expression(), bytes);
    }
    // With the same seed, a shuffle would follow the random values that it moves.
    transform(contents.transform(), type, mix(seed), bytes);
  } catch (const BadInput& error) {
    throw BadInput(
        fmt::format("cannot fill argument '{}': {}", memory.layout.name(), error.what()));
  }
}

std::vector<Role> compared_components(const kernels::Task& task, const kernels::Memory& memory) {
  const std::string& expression = memory.argument->compare();
  const size_t count = memory.layout.size_bytes() / element_type(memory.layout).component_bytes;
  std::vector<Role> roles;
  try {
    if (uses_index(expression)) {
      roles.resize(count);
      generate(task, expression, count, [&](size_t i, const kernels::Value& value) {
        roles[i] = value.truth() ? Role::kCompared : Role::kIgnored;
      });
    } else if (!expression.empty() && !task.evaluate(expression).truth()) {
      roles.assign(count, Role::kIgnored);
    }
  } catch (const BadInput& error) {
    throw BadInput(
        fmt::format("`compare` of argument '{}': {}", memory.layout.name(), error.what()));
  }
  // A vector of 3 is stored as one of 4, and its last component is undefined.
  if (memory.layout.type().ends_with('3') && element_type(memory.layout).components == 4) {
    roles.resize(count, Role::kCompared);
    for (size_t i = 3; i < count; i += 4) roles[i] = Role::kIgnored;
  }
  return roles;
}

}  // namespace shortlist::worker

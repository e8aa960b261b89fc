#include "server/worker/fill.h"

#include <fmt/core.h>
#include <omp.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <concepts>
#include <cstring>
#include <exception>
#include <filesystem>
#include <fstream>
#include <numeric>
#include <regex>
#include <utility>

#include "kernels/base/error.h"
#include "kernels/expression/batch.h"
#include "kernels/spec/indexed_expression.h"
#include "server/worker/transform.h"

namespace shortlist::worker {
namespace {

using kernels::BadInput;
using kernels::ElementType;

uint64_t seed_of(const kernels::Memory& memory, const v1::Fill& contents) {
  uint64_t seed = contents.random().seed();
  for (const unsigned char letter : memory.layout.name()) seed = mix(seed + letter);
  return seed;
}

// The kernels in profiling/buffers.cl give the same bytes.
void fill_random(const ElementType& type, const RandomFill& random, std::span<std::byte> bytes) {
  const size_t size = type.component_bytes;
  const size_t count = bytes.size() / size;
  const auto bits = [seed = random.seed](size_t i) { return random_bits(seed, i); };

  if (type.kind != ElementType::Kind::kFloat) {
    const uint64_t first = random.first();
    const uint64_t choices = random.choices();
#pragma omp parallel for if (count > kParallelComponents)
    for (size_t i = 0; i < count; ++i) {
      const uint64_t value = first + (choices == 0 ? bits(i) : bits(i) % choices);
      static_assert(std::endian::native == std::endian::little);
      std::memcpy(&bytes[i * size], &value, size);
    }
    return;
  }
  const double start = random.low.real();
  const double step = random.step();
#pragma omp parallel for if (count > kParallelComponents)
  for (size_t i = 0; i < count; ++i) {
    const double value = start + step * static_cast<int64_t>(bits(i) >> 11);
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

// Calls `take(first, values)` for batches of the indexes below `count`, from several threads. The
// error that it throws is that of the lowest index.
template <typename Take>
void generate(const kernels::Task& task, const std::string& expression, size_t count, Take take) {
  // The columns of a batch then stay in the first cache.
  constexpr size_t kBatch = 512;
  // What a thread takes at a time. Compiling the expression again is a small part of that work.
  constexpr size_t kShare = 1 << 16;
  // Unlike the worker's other loops, this one is bound by the cores. No more than this many
  // compile.
  constexpr int kMostThreads = 16;
  const kernels::Expression compiled = kernels::compile_indexed(task, expression);
  const int threads = count > kShare ? std::min(kMostThreads, omp_get_num_procs()) : 1;
  std::vector<std::exception_ptr> errors((count + kShare - 1) / kShare);
#pragma omp parallel for schedule(dynamic) num_threads(threads)
  for (size_t begin = 0; begin < count; begin += kShare) {
    try {
      std::function<kernels::Value(int64_t)> plain;
      kernels::Integers indexes;
      for (size_t first = begin; first < std::min(begin + kShare, count); first += kBatch) {
        indexes.resize(std::min(kBatch, count - first));
        std::iota(indexes.begin(), indexes.end(), first);
        if (const auto column = kernels::evaluate_batch(compiled, indexes)) {
          std::visit([&](const auto& values) { take(first, std::span(values)); }, *column);
          continue;
        }
        if (!plain) plain = task.generator(expression);
        for (const int64_t i : indexes) {
          const kernels::Value value = plain(i);
          take(i, std::span<const kernels::Value>(&value, 1));
        }
      }
    } catch (...) {
      errors[begin / kShare] = std::current_exception();
    }
  }
  for (const std::exception_ptr& error : errors) {
    if (error) std::rethrow_exception(error);
  }
}

// Returns whether they all surely fit.
template <typename Component, typename Number>
bool store(std::span<const Number> values, std::byte* bytes) {
  bool fit = true;
  for (size_t i = 0; i < values.size(); ++i) {
    if constexpr (std::is_integral_v<Component>) {
      fit &= std::in_range<Component>(values[i]);
      reinterpret_cast<Component*>(bytes)[i] = static_cast<Component>(values[i]);
    } else {
      const auto rounded = static_cast<Component>(static_cast<double>(values[i]));
      fit &= std::isfinite(rounded);
      reinterpret_cast<Component*>(bytes)[i] = rounded;
    }
  }
  return fit;
}

// As kernels::encode does, for the usual types. Returns false if that has to do it.
template <typename Number>
bool store_quickly(const ElementType& type, std::span<const Number> values, std::byte* bytes) {
  const size_t size = type.component_bytes;
  if constexpr (std::is_arithmetic_v<Number>) {
    if (type.kind == ElementType::Kind::kFloat) {
      return size == 4 ? store<float>(values, bytes) : size == 8 && store<double>(values, bytes);
    }
  }
  if constexpr (std::is_integral_v<Number>) {
    if (type.kind == ElementType::Kind::kSigned) {
      return size == 4 ? store<int32_t>(values, bytes) : size == 8 && store<int64_t>(values, bytes);
    }
    return size == 4 ? store<uint32_t>(values, bytes) : size == 1 && store<uint8_t>(values, bytes);
  }
  return false;
}

void fill_expression(const kernels::Task& task, const ElementType& type,
                     const std::string& expression, std::span<std::byte> bytes) {
  const size_t size = type.component_bytes;
  const size_t count = uses_index(expression) ? bytes.size() / size : 1;
  generate(task, expression, count, [&](size_t i, auto values) {
    if (store_quickly<typename decltype(values)::value_type>(type, values, &bytes[i * size]))
      return;
    for (const auto& value : values) kernels::encode(type, value, &bytes[i++ * size]);
  });
  repeat_start(count * size, bytes);
}

bool is_true(const kernels::Value& value) { return value.truth(); }
bool is_true(std::integral auto value) { return value != 0; }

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

RandomFill::RandomFill(const kernels::Task& task, const kernels::Memory& memory,
                       const v1::Fill& contents)
    : low(task.evaluate(contents.random().low())),
      high(task.evaluate(contents.random().high())),
      seed(seed_of(memory, contents)) {
  if (high < low) throw BadInput("its random range ends below its start");
  // Bounds that fit the type make every value between them fit, so the loops cannot throw.
  uint64_t component = 0;
  kernels::encode(element_type(memory.layout), low, &component);
  kernels::encode(element_type(memory.layout), high, &component);
}

bool uses_index(const std::string& expression) {
  return std::regex_search(expression, std::regex(R"(\bi\b)"));
}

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
  try {
    if (contents.has_random()) {
      fill_random(type, RandomFill(task, memory, contents), bytes);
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
    transform(contents.transform(), type, mix(seed_of(memory, contents)), bytes);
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
      generate(task, expression, count, [&](size_t i, auto values) {
        for (const auto& value : values) {
          roles[i++] = is_true(value) ? Role::kCompared : Role::kIgnored;
        }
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

#include "server/worker/fill.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "kernels/base/error.h"

namespace shortlist::worker {
namespace {

using kernels::BadInput;
using kernels::ElementType;

// SplitMix64's finaliser, so that any component's random bits follow from its index alone.
uint64_t mix(uint64_t bits) {
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

void fill_random(const ElementType& type, const kernels::Value& low, const kernels::Value& high,
                 uint64_t seed, std::span<std::byte> bytes) {
  if (high < low) throw BadInput("its random range ends below its start");
  // Bounds that fit the type make every value between them fit, so the loops cannot throw.
  kernels::encode(type, low, bytes.data());
  kernels::encode(type, high, bytes.data());
  const size_t size = type.component_bytes;
  const size_t count = bytes.size() / size;
  const auto bits = [seed](size_t i) { return mix(seed + i * 0x9e3779b97f4a7c15); };

  if (type.kind != ElementType::Kind::kFloat) {
    const auto first = static_cast<uint64_t>(low.integer());
    const uint64_t last_offset = static_cast<uint64_t>(high.integer()) - first;
#pragma omp parallel for
    for (size_t i = 0; i < count; ++i) {
      const uint64_t offset = last_offset == UINT64_MAX ? bits(i) : bits(i) % (last_offset + 1);
      kernels::encode(type, static_cast<int64_t>(first + offset), &bytes[i * size]);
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

void fill_expression(const kernels::Task& task, const ElementType& type,
                     const std::string& expression, std::span<std::byte> bytes) {
  const auto generate = task.generator(expression);
  // An expression without the letter cannot use the index.
  const size_t period =
      expression.find('i') == std::string::npos ? type.component_bytes : bytes.size();
  for (size_t i = 0; i * type.component_bytes < period; ++i) {
    kernels::encode(type, generate(static_cast<int64_t>(i)), &bytes[i * type.component_bytes]);
  }
  repeat_start(period, bytes);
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

void fill(const kernels::Task& task, const kernels::Memory& memory, const v1::Fill& contents,
          const BlobFiles& blobs, std::span<std::byte> bytes) {
  const ElementType type = kernels::parse_type(memory.layout.type()).value();
  try {
    if (contents.has_random()) {
      uint64_t seed = contents.random().seed();
      for (const unsigned char letter : memory.layout.name()) seed = mix(seed + letter);
      fill_random(type, task.evaluate(contents.random().low()),
                  task.evaluate(contents.random().high()), seed, bytes);
    } else if (contents.has_blob()) {
      fill_from_file(blobs.at(contents.blob()), bytes);
    } else if (contents.has_raw()) {
      fill_raw(contents.raw(), bytes);
    } else {
      fill_expression(task, type, contents.expression(), bytes);
    }
  } catch (const BadInput& error) {
    throw BadInput(
        fmt::format("cannot fill argument '{}': {}", memory.layout.name(), error.what()));
  }
}

void fill_initial(const kernels::Task& task, const kernels::Memory& memory, const BlobFiles& blobs,
                  std::span<std::byte> bytes) {
  v1::Fill contents = memory.argument->fill();
  if (contents.kind_case() == v1::Fill::KIND_NOT_SET) {
    if (memory.layout.access() == v1::Argument::OUT) {
      std::memset(bytes.data(), kPoison, bytes.size());
      return;
    }
    // Small and not negative, which suits roots, logarithms and indexes.
    const bool is_float =
        kernels::parse_type(memory.layout.type())->kind == ElementType::Kind::kFloat;
    contents.mutable_random()->set_low("0");
    contents.mutable_random()->set_high(is_float ? "1" : "15");
  }
  fill(task, memory, contents, blobs, bytes);
}

}  // namespace shortlist::worker

// The device's fills and searches against the host's. They run on PoCL and the stand-in driver or,
// with SHORTLIST_TEST_GPU=1, on a GPU.

#include "server/worker/profiling/device_contents.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "server/worker/buffer_comparator.h"
#include "server/worker/cuda/context.h"
#include "server/worker/fill.h"
#include "server/worker/opencl/context.h"
#include "server/worker/profiling/buffer_kernels.h"
#include "server/worker/profiling/device_fill.h"
#include "tests/server/worker/watched_context.h"
#include "tests/support/cpu_device.h"
#include "tests/support/cuda_stand_in.h"
#include "tests/support/tasks.h"

namespace shortlist::worker {
namespace {

using Bytes = std::vector<std::byte>;
using kernels::ElementType;

// Two blocks and a part of a third.
constexpr size_t kCount = 2 * kBlockComponents + 100;
constexpr auto kTypes = std::to_array(
    {"float", "double", "half", "bfloat16", "int", "uchar", "short", "long", "uint", "ulong"});

bool is_on_gpu() { return std::getenv("SHORTLIST_TEST_GPU") != nullptr; }

std::unique_ptr<Context> make_context(const std::string& name) {
  if (name == "cuda") {
    if (!is_on_gpu()) testing::use_cuda_stand_in();
    int device = 0;
    kernels::cuda::driver().device_get(&device, 0);
    return std::make_unique<CudaContext>(device);
  }
  const auto is_gpu = [](const cl::Device& device) {
    return (device.getInfo<CL_DEVICE_TYPE>() & CL_DEVICE_TYPE_GPU) != 0;
  };
  const std::vector<cl::Device> all = all_devices();
  auto context = std::make_unique<testing::Watched<OpenClContext>>(
      is_on_gpu() ? all.at(std::ranges::find_if(all, is_gpu) - all.begin())
                  : testing::cpu_device());
  if (name == "opencl_without_doubles") context->described.set_has_double(false);
  return context;
}

class OnDevice : public ::testing::TestWithParam<std::string> {
 protected:
  std::unique_ptr<Contents> upload(const char* type, const Bytes& bytes, Staging& staging) const {
    v1::PlanArgument layout;
    layout.set_type(type);
    layout.set_size_bytes(bytes.size());
    const Buffer buffer = context_->allocate(bytes.size());
    context_->write(buffer, 0, bytes);
    return std::make_unique<DeviceContents>(*context_, staging, layout, buffer);
  }

  // Whether the device made them. If so they must be the host's.
  bool fills(const std::string& keys, size_t size = kCount) const {
    const kernels::Task task = testing::task_of(fmt::format(
        "format = 1\nparameters.A = [0]\narguments.y = {{ size = {}, {} }}", size, keys));
    const kernels::Memory memory = kernels::memories(task).front();
    const v1::Fill contents = initial_fill(memory).value();
    Bytes wanted(memory.layout.size_bytes());
    fill(task, memory, contents, {}, {}, wanted);
    const Buffer buffer = context_->allocate(wanted.size());
    if (!fill_on_device(*context_, task, memory, contents, buffer)) return false;
    Bytes made(wanted.size());
    context_->read(buffer, 0, made);
    EXPECT_EQ(std::memcmp(made.data(), wanted.data(), made.size()), 0) << keys;
    return true;
  }

  double uniform(double low, double high) {
    return std::uniform_real_distribution(low, high)(random_);
  }
  bool one_in(unsigned times) { return random_() % times == 0; }
  // Most faults are put near the edge of a block.
  size_t some_place() {
    return one_in(4) ? random_() % kCount
                     : (1 + random_() % 2) * kBlockComponents + random_() % 80 - 40;
  }

  Bytes some_output(const ElementType& type, int shape);
  void spoil(const ElementType& type, Bounds bounds, std::byte* component);
  void compare_verdicts(const char* name, int round);

  std::unique_ptr<Context> context_ = make_context(GetParam());
  Staging expected_staging_{*context_};
  Staging staging_{*context_};
  std::mt19937 random_{1};
  int passes_ = 0;
  int failures_ = 0;
};

TEST_P(OnDevice, FillsAreTheHostsToTheBit) {
  for (const char* keys :
       {"type = 'int'", "type = 'char3', random = [-128, 127]", "type = 'ushort', random = [7, 7]",
        "type = 'uint', random = [1, 4000000000]", "type = 'long', random = [-5, 10000000000007]",
        "type = 'long', random = ['-2**62 * 2', 9223372036854775807]", "type = 'bytes'",
        "type = 'double', value = 0.1", "type = 'half2', value = -3", "type = 'int', value = 0"}) {
    EXPECT_TRUE(fills(keys)) << keys;
  }
  // The last ranges of each type are subnormal.
  const std::vector<std::pair<const char*, std::vector<double>>> scales{
      {"float", {1, 3e38, 1e-37, 1e-44}},
      {"double", {1, 1e300, 1e-310}},
      {"half", {1, 65504, 1e-4, 1e-7}},
      {"bfloat16", {1, 1e38, 1e-38}}};
  for (const auto& [type, sizes] : scales) {
    for (const double size : sizes) {
      const std::string keys = fmt::format("type = '{}', random = [{:e}, {:e}]", type,
                                           size * uniform(-1, 0.2), size * uniform(0.3, 1));
      EXPECT_EQ(fills(keys), context_->device().has_double()) << keys;
    }
  }
  EXPECT_EQ(fills("type = 'float'", 3), context_->device().has_double());
  for (const char* keys :
       {"type = 'int', value = 'i'", "type = 'int', random = [0, 9], then = 'sort'",
        "type = 'double', random = [-1e308, 1e308]"}) {
    EXPECT_FALSE(fills(keys)) << keys;
  }
}

// Each shape calls on other rules for the default tolerance.
Bytes OnDevice::some_output(const ElementType& type, int shape) {
  const size_t size = type.component_bytes;
  Bytes bytes(kCount * size);
  for (size_t i = 0; i < kCount; ++i) {
    double value = uniform(-1, 1);
    if (shape == 1) value = one_in(500) ? value : one_in(3) ? -9999 : 0;
    if (shape == 2) value *= i / 300 % 2 == 0 ? 1e-2 : 1e3;
    if (shape == 3) value *= size == 8 ? 1e-308 : size == 4 || type.is_bfloat ? 1e-38 : 1e-4;
    if (shape == 4) value = i + 1 < kCount ? 0 : value;
    if (type.kind == ElementType::Kind::kFloat) {
      kernels::encode(type, value, &bytes[i * size]);
    } else {
      const auto bits = static_cast<int64_t>(std::abs(value) * 100);
      std::memcpy(&bytes[i * size], &bits, size);
    }
  }
  for (int i = 0; i < 3 && one_in(2); ++i) spoil(type, {}, &bytes[some_place() * size]);
  return bytes;
}

// Moves it to about the edge of its bounds, by a step or two, or to an odd value.
void OnDevice::spoil(const ElementType& type, Bounds bounds, std::byte* component) {
  const bool is_float = type.kind == ElementType::Kind::kFloat;
  const double value = kernels::decode(type, component);
  uint64_t bits = 0;
  std::memcpy(&bits, component, type.component_bytes);
  if (bounds.absolute + bounds.relative == 0 || one_in(8)) {
    bits = one_in(2) ? UINT64_MAX : 0;
    if (is_float && one_in(2)) kernels::encode(type, one_in(2) ? -0.0 : INFINITY, &bits);
  } else if (const double edge = bounds.absolute + bounds.relative * std::abs(value); is_float) {
    kernels::encode(type, value + (one_in(2) ? edge : -edge), &bits);
  } else {
    bits += static_cast<int64_t>(std::min(edge, 1e3)) * (one_in(2) ? 1 : -1);
  }
  if (one_in(2)) bits += static_cast<int64_t>(random_() % 5) - 2;
  std::memcpy(component, &bits, type.component_bytes);
}

Bytes poison_of(const BufferComparator& comparator) {
  const Contents& expected = comparator.expected();
  Bytes poison(expected.size() * expected.type().component_bytes, std::byte{kPoison});
  comparator.patch_poison([&](size_t offset, std::span<const std::byte> bytes) {
    std::ranges::copy(bytes, &poison[offset]);
  });
  return poison;
}

void OnDevice::compare_verdicts(const char* name, int round) {
  const ElementType type = kernels::parse_type(name).value();
  const size_t size = type.component_bytes;
  Comparison comparison{.name = "y", .operands = {0.5, 1}, .is_poisoned = true};
  if (round % 4 == 1 || round % 4 == 2) comparison.absolute = one_in(4) ? 0 : uniform(0, 3);
  if (round % 4 >= 2) comparison.relative = one_in(2) ? 0 : uniform(0, 0.1);
  if (one_in(6)) comparison.total = uniform(0, 3);

  Bytes first = some_output(type, static_cast<int>(random_() % 5));
  Bytes second = first;
  std::vector<Role> roles(one_in(2) ? kCount : 0);
  for (size_t i = 3; i < roles.size(); i += 4) roles[i] = Role::kIgnored;
  std::vector<size_t> gaps;
  const SecondPoison poison(type, first.size());
  while (!one_in(3)) {
    const size_t offset = gaps.emplace_back(some_place()) * size;
    std::memset(&first[offset], kPoison, size);
    std::memcpy(&second[offset], (offset < poison.middle_bytes ? poison.high : poison.low).data(),
                size);
  }
  const auto adopt = [&](std::unique_ptr<Contents> one, const Contents& other) {
    one->set_roles(roles);
    mark_padding(*one, other);
    return BufferComparator(comparison, std::move(one));
  };
  const BufferComparator host =
      adopt(std::make_unique<HostContents>(type, first), HostContents(type, second));
  const BufferComparator device =
      adopt(upload(name, first, expected_staging_), *upload(name, second, staging_));
  EXPECT_TRUE(std::ranges::equal(device.expected().roles(), host.expected().roles()));
  EXPECT_TRUE(poison_of(device) == poison_of(host));
  EXPECT_EQ(device.is_like_zeros(), host.is_like_zeros());

  const double relative = comparison.relative.value_or(default_relative_tolerance(type));
  const Bounds bounds{comparison.absolute.value_or(relative * uniform(0, 1)), relative};
  const std::span<const std::byte> right = host.expected().read({0, kCount}).bytes;
  for (int trial = 0; trial < 5; ++trial) {
    Bytes got(right.begin(), right.end());
    const bool hits_gap = trial == 4 && !gaps.empty();
    for (int i = 0; i < (trial + 1) / 2; ++i) {
      spoil(type, bounds, &got[(hits_gap ? gaps[0] : some_place()) * size]);
    }
    const std::unique_ptr<Contents> there = upload(name, got, staging_);
    const std::optional<std::string> verdict = host.mismatch(HostContents(type, got));
    EXPECT_EQ(device.mismatch(*there), verdict);
    if (hits_gap) {
      EXPECT_EQ(device.mismatch_outside_padding(*there),
                host.mismatch_outside_padding(HostContents(type, got)));
    }
    if (trial > 0) ++(verdict ? failures_ : passes_);
  }
}

TEST_P(OnDevice, VerdictsMessagesAndPoisonAreTheHosts) {
  // The stand-in interprets each thread.
  const int rounds = is_on_gpu() || GetParam() == "opencl" ? 24 : 2;
  for (const char* type : kTypes) {
    for (int round = 0; round < rounds; ++round) {
      SCOPED_TRACE(fmt::format("{}, round {}", type, round));
      compare_verdicts(type, round);
    }
  }
  EXPECT_GT(passes_, failures_ / 8);
  EXPECT_GT(failures_, passes_ / 8);
}

TEST_P(OnDevice, OnlyTheBlocksThatMayBeWrongAreNamed) {
  for (const char* name : {"float", "double", "half", "bfloat16", "int", "uchar"}) {
    const ElementType type = kernels::parse_type(name).value();
    if (type.component_bytes == 8 && !context_->device().has_double()) continue;
    const auto filled = [&](int usual, int last) {
      Bytes bytes(kCount * type.component_bytes);
      for (size_t i = 0; i < kCount; ++i) {
        kernels::encode(type, i + 1 < kCount ? usual : last, &bytes[i * type.component_bytes]);
      }
      return upload(name, bytes, staging_);
    };
    const std::unique_ptr<Contents> expected = filled(100, 100);
    EXPECT_TRUE(expected->parts_like_poison({}).empty()) << name;
    EXPECT_TRUE(expected->parts_unlike(*filled(101, 99), {1.5, 0}, true).empty()) << name;
    const std::vector<Range> parts = expected->parts_unlike(*filled(101, 98), {1.5, 0}, true);
    ASSERT_EQ(parts.size(), 1) << name;
    EXPECT_EQ(parts[0].begin, 2 * kBlockComponents);
    EXPECT_EQ(parts[0].end, kCount);
  }
}

TEST_P(OnDevice, SurveysAreTheHosts) {
  std::vector<Stratum> strata;
  for (size_t begin = 0; begin < kCount; begin = strata.back().end) {
    const size_t end = std::min(kCount, begin + 1 + random_() % 700);
    strata.push_back({begin, begin + random_() % (end - begin), end});
  }
  std::vector<Role> roles(kCount);
  for (Role& role : roles) role = one_in(4) ? Role::kIgnored : Role::kCompared;
  for (const char* name : {"float", "double", "half", "bfloat16"}) {
    const ElementType type = kernels::parse_type(name).value();
    uint64_t sentinel = 0;
    kernels::encode(type, -9999, &sentinel);
    const std::array sentinels{0.5, kernels::decode(type, &sentinel)};
    for (const int shape : {0, 1, 3}) {
      const Bytes bytes = some_output(type, shape);
      HostContents host(type, bytes);
      const std::unique_ptr<Contents> device = upload(name, bytes, staging_);
      host.set_roles(roles);
      device->set_roles(roles);
      const Survey wanted = host.survey(strata, sentinels);
      const Survey found = device->survey(strata, sentinels);
      EXPECT_EQ(found.values, wanted.values) << name << shape;
      EXPECT_EQ(found.peak, wanted.peak) << name << shape;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Each, OnDevice,
                         ::testing::Values("opencl", "opencl_without_doubles", "cuda"),
                         [](const auto& tested) { return tested.param; });

}  // namespace
}  // namespace shortlist::worker

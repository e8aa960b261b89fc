#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstring>

#include "client/core/definition.h"
#include "client/cuda/backend.h"
#include "client/opencl/backend.h"
#include "kernels/spec/problem_text.h"
#include "shortlist/c.h"
#include "shortlist/shortlist.h"

// NOLINTBEGIN(readability-identifier-naming): these are C's names.
struct shortlist_client {
  shortlist::Client value;
};
struct shortlist_kernel {
  shortlist::Kernel value;
};
struct shortlist_plan {
  shortlist::Plan value;
};
// NOLINTEND(readability-identifier-naming)

namespace {

using shortlist::Error;

// The size of the first release's options, which later releases go on accepting.
constexpr size_t kFirstOptionsBytes = offsetof(shortlist_options, strategy) + sizeof(const char*);

thread_local std::string last_error;

// No exception may reach C.
template <typename Work>
shortlist_status guarded(const Work& work) noexcept {
  try {
    shortlist::client::at_boundary(work);
    return SHORTLIST_OK;
  } catch (const Error& error) {
    last_error = error.what();
    return static_cast<shortlist_status>(error.code());
  } catch (const std::exception& error) {
    last_error = error.what();
    return SHORTLIST_FAILED;
  }
}

template <typename Pointee>
Pointee* given(Pointee* pointer, const char* name) {
  if (pointer == nullptr) throw Error(Error::Code::kBadInput, fmt::format("{} is NULL", name));
  return pointer;
}

template <typename Handle, typename Make>
shortlist_status create(Handle** result, const Make& make) noexcept {
  return guarded([&] {
    *given(result, "the place for the result") = nullptr;
    *result = std::make_unique<Handle>(Handle{make()}).release();
  });
}

template <typename Item>
std::span<const Item> to_list(const Item* items, uint32_t count, const char* name) {
  if (count == 0) return {};
  return {given(items, name), count};
}

shortlist::client::LivePlan& live(const shortlist_plan* plan) {
  return shortlist::client::LivePlan::of(given(plan, "the plan")->value);
}

shortlist::Problem to_problem(const char* text) {
  shortlist::Problem keys;
  for (const auto& [key, value] : shortlist::kernels::parse_problem(text != nullptr ? text : "")) {
    keys.emplace(key, value.text());
  }
  return keys;
}

template <typename Number>
std::optional<Number> unless_zero(Number number) {
  return number == 0 ? std::nullopt : std::optional(number);
}

shortlist::TuneOptions to_options(const shortlist_options* from) {
  if (from == nullptr) return {};
  constexpr uint32_t kKnownFlags = SHORTLIST_BACKGROUND | SHORTLIST_FORCE | SHORTLIST_AUTOMATIC |
                                   SHORTLIST_COLD_CACHE | SHORTLIST_LEAST_ENERGY |
                                   SHORTLIST_ALL_DEVICES;
  if (from->size < kFirstOptionsBytes || (from->flags & ~kKnownFlags) != 0) {
    throw Error(
        Error::Code::kBadInput,
        "the options have a wrong size or an unknown flag: start from SHORTLIST_OPTIONS_INIT");
  }
  const auto has = [&](uint32_t flag) { return (from->flags & flag) != 0; };
  return {.top_k = unless_zero(from->top_k),
          .seconds = unless_zero(from->seconds),
          .automatic = has(SHORTLIST_AUTOMATIC),
          .strategy = from->strategy != nullptr ? from->strategy : "",
          .seed = from->seed,
          .expected_launches = unless_zero(from->expected_launches),
          .trial_timeout_seconds = unless_zero(from->trial_timeout_seconds),
          .compile_timeout_seconds = unless_zero(from->compile_timeout_seconds),
          .force = has(SHORTLIST_FORCE),
          .background = has(SHORTLIST_BACKGROUND),
          .deadline_seconds = unless_zero(from->deadline_seconds),
          .worker_memory_mib = unless_zero(from->worker_memory_mib),
          .cache = has(SHORTLIST_COLD_CACHE) ? shortlist::Cache::kCold : shortlist::Cache::kWarm,
          .objective = has(SHORTLIST_LEAST_ENERGY) ? shortlist::Objective::kEnergy
                                                   : shortlist::Objective::kTime,
          .all_devices = has(SHORTLIST_ALL_DEVICES)};
}

template <typename Read>
auto inspect(const shortlist_plan* plan, const Read& read) noexcept {
  decltype(read(plan->value)) result{};
  guarded([&] { result = read(given(plan, "the plan")->value); });
  return result;
}

std::string lines(const std::vector<std::string>& sentences) {
  return fmt::format("{}", fmt::join(sentences, "\n"));
}

size_t copy_out(const std::string& whole, char* text, size_t size) {
  if (text != nullptr && size > 0) text[whole.copy(text, size - 1)] = '\0';
  return whole.size();
}

}  // namespace

const char* shortlist_last_error() { return last_error.c_str(); }

shortlist_status shortlist_client_create(const char* server, shortlist_client** client) {
  return create(client, [&] { return shortlist::Client({server != nullptr ? server : ""}); });
}

void shortlist_client_release(shortlist_client* client) { delete client; }

shortlist_status shortlist_kernel_load(const char* name_or_file, shortlist_kernel** kernel) {
  return create(kernel, [&] { return shortlist::Kernel(given(name_or_file, "the name")); });
}

shortlist_status shortlist_kernel_from_text(const char* toml, const char* source,
                                            shortlist_kernel** kernel) {
  return create(kernel, [&] {
    return shortlist::Kernel::from_toml(given(toml, "the spec"), given(source, "the source"));
  });
}

shortlist_status shortlist_kernel_set_fill(shortlist_kernel* kernel, const char* argument,
                                           size_t size, const void* data) {
  return guarded([&] {
    shortlist::Kernel& held = given(kernel, "the kernel")->value;
    held = held.with_fill(given(argument, "the name"), shortlist::Bytes{data, size});
  });
}

shortlist_status shortlist_kernel_set_expected(shortlist_kernel* kernel, const char* argument,
                                               size_t size, const void* data) {
  return guarded([&] {
    shortlist::Kernel& held = given(kernel, "the kernel")->value;
    held = held.with_expected(given(argument, "the name"), shortlist::Bytes{data, size});
  });
}

void shortlist_kernel_release(shortlist_kernel* kernel) { delete kernel; }

shortlist_status shortlist_tune(shortlist_client* client, cl_command_queue queue,
                                const shortlist_kernel* kernel, const char* problem,
                                const shortlist_options* options, shortlist_plan** plan) {
  return create(plan, [&] {
    return given(client, "the client")
        ->value.tune(queue, given(kernel, "the kernel")->value, to_problem(problem),
                     to_options(options));
  });
}

shortlist_status shortlist_plan_launch(shortlist_plan* plan, uint32_t memory_count,
                                       const cl_mem* memories, uint32_t wait_count,
                                       const cl_event* wait_for, cl_event* event) {
  return guarded([&] {
    if (event != nullptr) *event = nullptr;
    shortlist::Event end = shortlist::client::opencl::launch(
        live(plan), to_list(memories, memory_count, "the list of memories"),
        to_list(wait_for, wait_count, "the wait list"), /*with_event=*/event != nullptr);
    if (event != nullptr) *event = end.release();
  });
}

shortlist_status shortlist_tune_cuda(shortlist_client* client, CUstream_st* stream,
                                     const shortlist_kernel* kernel, const char* problem,
                                     const shortlist_options* options, shortlist_plan** plan) {
  return create(plan, [&] {
    return given(client, "the client")
        ->value.tune_cuda(stream, given(kernel, "the kernel")->value, to_problem(problem),
                          to_options(options));
  });
}

shortlist_status shortlist_plan_launch_cuda(shortlist_plan* plan, CUstream_st* stream,
                                            uint32_t buffer_count, void* const* buffers) {
  return guarded([&] {
    // Kept, so that a launch allocates nothing.
    thread_local std::vector<shortlist::DevicePointer> pointers;
    const auto list = to_list(buffers, buffer_count, "the list of buffers");
    pointers.assign(list.begin(), list.end());
    shortlist::client::cuda::launch(live(plan), pointers, stream);
  });
}

shortlist_status shortlist_plan_set(shortlist_plan* plan, const char* scalar, size_t size,
                                    const void* value) {
  return guarded([&] {
    given(plan, "the plan")
        ->value.set(given(scalar, "the name"), shortlist::Bytes{given(value, "the value"), size});
  });
}

shortlist_status shortlist_plan_wait_for_tuning(shortlist_plan* plan, double seconds) {
  return guarded([&] {
    if (!given(plan, "the plan")->value.wait_for_tuning(seconds)) {
      throw Error(Error::Code::kUnavailable, "the tuning has not ended yet");
    }
  });
}

int32_t shortlist_plan_origin(const shortlist_plan* plan) {
  return inspect(plan, [](const auto& held) { return static_cast<int32_t>(held.origin()); });
}

double shortlist_plan_time_ms(const shortlist_plan* plan) {
  return inspect(plan, [](const auto& held) { return held.time_ms().value_or(0); });
}

size_t shortlist_plan_config(const shortlist_plan* plan, char* text, size_t size) {
  const auto describe = [](const shortlist::Plan& held) {
    shortlist::kernels::Config config;
    for (const auto& [name, value] : held.config()) {
      config.emplace(name, shortlist::client::to_internal(value));
    }
    return to_string(config);
  };
  return copy_out(inspect(plan, describe), text, size);
}

size_t shortlist_plan_notes(const shortlist_plan* plan, char* text, size_t size) {
  return copy_out(inspect(plan, [](const auto& held) { return lines(held.notes()); }), text, size);
}

size_t shortlist_plan_doubts(const shortlist_plan* plan, char* text, size_t size) {
  return copy_out(inspect(plan, [](const auto& held) { return lines(held.doubts()); }), text, size);
}

void shortlist_plan_release(shortlist_plan* plan) { delete plan; }

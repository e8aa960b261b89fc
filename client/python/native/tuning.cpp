// Kernels, and the client that tunes them.

#include "client/python/native/tuning.h"

#include "client/core/tuner.h"
#include "client/cuda/backend.h"
#include "client/opencl/backend.h"
#include "client/python/native/module.h"
#include "client/transport/named_call.h"

namespace shortlist::python {
namespace {

using SharedDefinition = std::shared_ptr<const client::Definition>;

Object wrap_kernel(client::Definition definition) {
  return wrap(std::make_unique<SharedDefinition>(client::seal(std::move(definition))));
}

Object define_kernel(PyObject* spec, PyObject* blobs) {
  client::Definition definition;
  client::from_json_text(to_text(spec), definition.spec);
  Py_ssize_t position = 0;
  PyObject* name = nullptr;
  PyObject* bytes = nullptr;
  while (PyDict_Next(blobs, &position, &name, &bytes) != 0) {
    definition.blobs.emplace(to_text(name), to_text(bytes));
  }
  return wrap_kernel(std::move(definition));
}

Object load_kernel(PyObject* name_or_file, PyObject* may_be_built_in) {
  const std::string name(to_text(name_or_file));
  const bool is_file = !to_boolean(may_be_built_in);
  client::Definition definition;
  // Its data files are hashed, which may take a while.
  without_gil([&] {
    definition =
        is_file ? client::define(kernels::load_spec_file(name)) : client::define_named(name);
  });
  return wrap_kernel(std::move(definition));
}

Object make_client(PyObject* endpoint) {
  return wrap(std::make_unique<client::Tuner>(unwrap<client::Endpoint>(endpoint)));
}

Object aim(PyObject* endpoint, PyObject* handle, PyObject* kernel, PyObject* with_data) {
  const client::Endpoint& where = unwrap<client::Endpoint>(endpoint);
  const client::Use use{to_queue(Handle(handle))->context(), unwrap<SharedDefinition>(kernel)};
  const bool sends = to_boolean(with_data);
  std::stop_source stop;
  v1::Target target;
  run_interruptibly(stop, [&] {
    const auto daemon = client::Connection(where).bounded({.stop = stop.get_token()});
    target = client::to_target(use, daemon.list_devices(/*skip_probe=*/true));
    if (sends) daemon.send_blobs(use.kernel->blobs);
  });
  return to_object(client::to_json_text(target));
}

TuneOptions to_options(const v1::TuneRequest& request) {
  const v1::Search& search = request.search();
  const v1::Limits& limits = request.limits();
  TuneOptions options{
      .automatic = search.budget().automatic(),
      .strategy = search.strategy(),
      .seed = search.seed(),
      .force = request.force(),
      .cache = request.target().cache() == v1::COLD ? Cache::kCold : Cache::kWarm,
      .objective = search.objective() == v1::ENERGY ? Objective::kEnergy : Objective::kTime,
      .all_devices = request.all_devices()};
  if (search.budget().has_top_k()) options.top_k = search.budget().top_k();
  if (search.budget().has_seconds()) options.seconds = search.budget().seconds();
  if (search.has_expected_launches()) options.expected_launches = search.expected_launches();
  if (limits.has_trial_seconds()) options.trial_timeout_seconds = limits.trial_seconds();
  if (limits.has_compile_seconds()) options.compile_timeout_seconds = limits.compile_seconds();
  if (limits.has_worker_memory_mib()) options.worker_memory_mib = limits.worker_memory_mib();
  return options;
}

Object tune(PyObject* capsule, PyObject* handle, PyObject* kernel, PyObject* request_json,
            PyObject* background, PyObject* deadline_seconds, PyObject* on_event) {
  v1::TuneRequest request;
  client::from_json_text(to_text(request_json), request);
  TuneOptions options = to_options(request);
  options.background = to_boolean(background);
  if (deadline_seconds != Py_None) options.deadline_seconds = to_real(deadline_seconds);
  auto tuned = std::make_unique<Tuned>(Tuned{Handle(handle), unwrap<SharedDefinition>(kernel)});
  for (const auto& [name, value] : request.target().problem()) {
    tuned->problem.emplace(name, client::to_public(value));
  }

  auto& tuner = unwrap<client::Tuner>(capsule);
  std::unique_ptr<const client::Queue> queue = to_queue(tuned->handle);
  std::mutex mutex;
  std::vector<std::string> events;
  const auto keep = [&](const v1::TuneResponse& event) {
    const std::lock_guard lock(mutex);
    events.push_back(client::to_json_text(event));
  };
  const auto deliver = [&] {
    std::unique_lock lock(mutex);
    const std::vector<std::string> taken = std::exchange(events, {});
    lock.unlock();
    for (const std::string& event : taken) call(on_event, to_object(event).get());
  };
  std::stop_source stop;
  const auto work = [&] {
    tuned->plan = tuner.tune(std::move(queue), tuned->kernel, tuned->problem, options,
                             {keep, stop.get_token()});
  };
  run_interruptibly(stop, work, deliver);
  return wrap(std::move(tuned));
}

}  // namespace

std::unique_ptr<const client::Queue> to_queue(const Handle& handle) {
  return handle.is_cuda
             ? client::cuda::wrap(static_cast<CUstream_st*>(handle.address), handle.device)
             : client::opencl::wrap(static_cast<cl_command_queue>(handle.address));
}

void define_tuning(PyObject* module) {
  define<define_kernel>(module, "define_kernel");
  define<load_kernel>(module, "load_kernel");
  define<make_client>(module, "make_client");
  define<aim>(module, "aim");
  define<tune>(module, "tune");
}

}  // namespace shortlist::python

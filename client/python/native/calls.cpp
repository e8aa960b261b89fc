// The daemon's calls by name, and the records that they take.

#include <google/protobuf/descriptor.pb.h>

#include "client/python/native/module.h"
#include "client/transport/named_call.h"
#include "kernels/cuda/driver.h"
#include "kernels/cuda/query.h"
#include "kernels/spec/loading/load.h"

namespace shortlist::python {
namespace {

struct Call {
  std::stop_source stop;
  std::optional<client::NamedCall> call;
};

Object find_endpoint(PyObject* server, PyObject* daemon_program) {
  auto endpoint =
      std::make_unique<client::Endpoint>(client::find_endpoint(std::string(to_text(server))));
  endpoint->daemon_program = to_text(daemon_program);
  return wrap(std::move(endpoint));
}

Object start_call(PyObject* endpoint, PyObject* method) {
  auto started = std::make_unique<Call>();
  const client::Endpoint& where = unwrap<client::Endpoint>(endpoint);
  const std::string name(to_text(method));
  run_interruptibly(started->stop, [&] {
    started->call.emplace(client::Connection(where).bounded({.stop = started->stop.get_token()}),
                          name);
  });
  return wrap(std::move(started));
}

Object send(PyObject* capsule, PyObject* request) {
  Call& open = unwrap<Call>(capsule);
  const std::string_view text = to_text(request);
  run_interruptibly(open.stop, [&] { open.call->send(text); });
  return none();
}

Object receive(PyObject* capsule) {
  Call& open = unwrap<Call>(capsule);
  std::optional<std::string> response;
  run_interruptibly(open.stop, [&] { response = open.call->receive(); });
  return response ? to_object(*response) : none();
}

Object load_spec(PyObject* toml) {
  return to_object(client::to_json_text(kernels::load_spec_text(to_text(toml), "").spec));
}

Object cuda_device(PyObject* ordinal) {
  int device = 0;
  kernels::cuda::driver().device_get(&device, to_integer(ordinal));
  return to_object(client::to_json_text(kernels::cuda::query_device(device)));
}

Object describe_proto(PyObject* path) {
  const auto* file = google::protobuf::DescriptorPool::generated_pool()->FindFileByName(
      std::string(to_text(path)));
  if (file == nullptr) refuse("there is no such .proto file");
  google::protobuf::FileDescriptorProto description;
  file->CopyTo(&description);
  const std::string bytes = description.SerializeAsString();
  return Object(PyBytes_FromStringAndSize(bytes.data(), bytes.size()));
}

}  // namespace

void define_calls(PyObject* module) {
  define<find_endpoint>(module, "find_endpoint");
  define<start_call>(module, "start_call");
  define<send>(module, "send");
  define<receive>(module, "receive");
  define<load_spec>(module, "load_spec");
  define<cuda_device>(module, "cuda_device");
  define<describe_proto>(module, "describe_proto");
}

}  // namespace shortlist::python

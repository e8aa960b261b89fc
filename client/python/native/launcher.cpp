// The type that shortlist.Plan derives from. A call to it runs no Python code, but for an argument
// of a type that is new to it.

#include <cstring>
#include <deque>

#include "client/cuda/backend.h"
#include "client/opencl/backend.h"
#include "client/python/native/module.h"
#include "client/python/native/signature.h"
#include "client/transport/named_call.h"

namespace shortlist::python {
namespace {

// Few kernels take more arrays, and few launches wait for more events.
template <typename Item>
using Few = boost::container::small_vector<Item, 8>;

// Each holds a queue, kernels and scratch buffers, and an app may make a queue for each job.
constexpr size_t kMostOtherQueues = 8;
// How soon a wait notices Ctrl-C.
constexpr double kWaitSliceSeconds = 0.05;

// A queue or stream, and the plan that launches on it.
struct Lane {
  struct Bound {
    std::shared_ptr<client::LivePlan> plan;
    ScalarBytes scalars;
  };

  // The app's object. Since we hold it, no other can take its address.
  Object queue;
  Object handle;
  void* address = nullptr;
  std::shared_ptr<Bound> bound;
};

class Launcher {
 public:
  Launcher(const Tuned& tuned, PyObject* layouts)
      : is_cuda_(tuned.handle.is_cuda),
        device_(is_cuda_ ? cuda_ordinal(tuned.handle) : 0),
        own_address_(tuned.handle.address),
        signature_(tuned, layouts),
        own_(std::make_shared<Lane::Bound>(tuned.plan, signature_.tuned_bytes)) {
    if (is_cuda_) return;
    const Object event = import_from("pyopencl", "Event");
    make_event_ = Object(PyObject_GetAttrString(event.get(), "from_int_ptr"));
  }

  client::LivePlan& plan() const { return *own_->plan; }

  Object launch(PyObject* arguments, PyObject* keywords) {
    const Py_ssize_t count = PyTuple_Size(arguments);
    if (count == 0) refuse("the plan's first argument is a queue or a stream");
    PyObject* const queue = item(arguments, 0);
    // Another thread may launch whenever this one calls into Python, and change what is kept here.
    const std::shared_ptr<const Lane> lane =
        last_ && last_->queue.get() == queue ? last_ : find_lane(queue);
    signature_.check_count(count - 1);
    ScalarBytes scalars = signature_.tuned_bytes;
    for (const Signature::Scalar& scalar : signature_.scalars) {
      if (scalar.position == 0) break;
      scalar.parameter.take(item(arguments, scalar.position), &scalars[scalar.offset]);
    }
    PyObject* const wait_for = keywords == nullptr ? Py_None : take_keywords(keywords, scalars);
    return is_cuda_ ? launch_cuda(*lane, arguments, scalars, wait_for)
                    : launch_opencl(*lane, arguments, scalars, wait_for);
  }

 private:
  // Returns `wait_for`.
  PyObject* take_keywords(PyObject* keywords, ScalarBytes& scalars) const {
    PyObject* wait_for = Py_None;
    Py_ssize_t position = 0;
    PyObject* key = nullptr;
    PyObject* value = nullptr;
    while (PyDict_Next(keywords, &position, &key, &value) != 0) {
      if (const std::string_view name = to_text(key); name == "wait_for") {
        wait_for = value;
      } else {
        signature_.take_named(name, value, scalars);
      }
    }
    return wait_for;
  }

  std::shared_ptr<const Lane> find_lane(PyObject* queue) {
    Lane lane{Object::borrowed(queue), call(handle_of_.get(), queue)};
    const Handle handle(lane.handle.get());
    if (handle.is_cuda != is_cuda_ || handle.device.value_or(device_) != device_) {
      refuse("the plan was tuned for another context or device");
    }
    lane.address = handle.address;
    lane.bound = is_cuda_ || handle.address == own_address_ ? own_ : bind_to_other(handle);
    auto found = std::make_shared<const Lane>(std::move(lane));
    last_ = found;
    return found;
  }

  // A CUDA plan launches on any stream, and an OpenCL one only on the queue that it was made for.
  std::shared_ptr<Lane::Bound> bind_to_other(const Handle& handle) {
    for (const auto& [address, bound] : others_) {
      if (address == handle.address) return bound;
    }
    auto bound = std::make_shared<Lane::Bound>(plan().on(to_queue(handle)), own_->scalars);
    if (others_.size() == kMostOtherQueues) others_.pop_front();
    others_.emplace_back(handle.address, bound);
    return bound;
  }

  void set_scalars(Lane::Bound& bound, const ScalarBytes& wanted) const {
    if (wanted == bound.scalars) return;
    for (const auto& [parameter, position, offset] : signature_.scalars) {
      const size_t size = parameter.tuned().size();
      if (std::memcmp(&wanted[offset], &bound.scalars[offset], size) == 0) continue;
      bound.plan->set_scalar(parameter.name(), Bytes{&wanted[offset], size});
      std::memcpy(&bound.scalars[offset], &wanted[offset], size);
    }
  }

  // It keeps the GIL, as PyOpenCL does, and that keeps the scalars and the launch together.
  Object launch_opencl(const Lane& lane, PyObject* arguments, const ScalarBytes& scalars,
                       PyObject* wait_for) {
    Few<cl_mem> memories;
    for (auto& [parameter, position] : signature_.arrays) {
      memories.push_back(static_cast<cl_mem>(parameter.take_opencl(item(arguments, position))));
    }
    const Object listed = wait_for == Py_None ? Object() : Object(PySequence_Tuple(wait_for));
    const Few<cl_event> events = listed.get() == nullptr ? Few<cl_event>() : to_events(listed);
    set_scalars(*lane.bound, scalars);
    Event event = client::opencl::launch(*lane.bound->plan, {memories.data(), memories.size()},
                                         {events.data(), events.size()}, /*with_event=*/true);
    Object wrapped =
        call(make_event_.get(), Object(PyLong_FromVoidPtr(event.get())).get(), Py_False);
    event.release();
    return wrapped;
  }

  static Few<cl_event> to_events(const Object& tuple) {
    Few<cl_event> events;
    const Object type = import_from("pyopencl", "Event");
    for (Py_ssize_t i = 0; i < PyTuple_Size(tuple.get()); ++i) {
      PyObject* const event = item(tuple.get(), i);
      if (PyObject_IsInstance(event, type.get()) != 1) {
        refuse("wait_for takes PyOpenCL events, not a " + type_name(event));
      }
      const Object address(PyObject_GetAttrString(event, "int_ptr"));
      events.push_back(static_cast<cl_event>(to_pointer(address.get())));
    }
    return events;
  }

  Object launch_cuda(const Lane& lane, PyObject* arguments, const ScalarBytes& scalars,
                     PyObject* wait_for) {
    if (wait_for != Py_None) refuse("wait_for is for OpenCL: have the stream wait for the event");
    Few<DevicePointer> buffers;
    std::vector<Object> owners;
    for (auto& [parameter, position] : signature_.arrays) {
      Object owner;
      buffers.emplace_back(
          parameter.take_cuda(item(arguments, position), lane.handle.get(), device_, owner));
      if (owner.get() != nullptr) owners.push_back(std::move(owner));
    }
    // A launch blocks while the stream is full, perhaps behind a callback that needs the GIL.
    without_gil([&] {
      const std::lock_guard lock(cuda_mutex_);
      set_scalars(*lane.bound, scalars);
      client::cuda::launch(*lane.bound->plan, {buffers.data(), buffers.size()},
                           static_cast<CUstream_st*>(lane.address));
    });
    return none();
  }

  const bool is_cuda_;
  const int device_;
  void* const own_address_;
  const Object handle_of_ = import_from("shortlist._queues", "handle_of");
  Object make_event_;
  Signature signature_;
  const std::shared_ptr<Lane::Bound> own_;
  std::deque<std::pair<void*, std::shared_ptr<Lane::Bound>>> others_;
  std::shared_ptr<const Lane> last_;
  std::mutex cuda_mutex_;
};

struct Instance {
  PyObject base;
  Launcher* launcher;
};

Launcher& launcher_of(PyObject* self) {
  Launcher* const launcher = reinterpret_cast<Instance*>(self)->launcher;
  if (launcher == nullptr) refuse("a plan comes from Client.tune");
  return *launcher;
}

int initialise(PyObject* self, PyObject* arguments, PyObject* /*keywords*/) {
  PyObject* const result = guarded([&] {
    Launcher*& launcher = reinterpret_cast<Instance*>(self)->launcher;
    if (launcher != nullptr) refuse("a plan comes from Client.tune");
    launcher = new Launcher(unwrap<Tuned>(item(arguments, 0)), item(arguments, 1));
    return none();
  });
  Py_XDECREF(result);
  return result == nullptr ? -1 : 0;
}

void destroy(PyObject* self) {
  PyTypeObject* const type = Py_TYPE(self);
  delete reinterpret_cast<Instance*>(self)->launcher;
  reinterpret_cast<freefunc>(PyType_GetSlot(type, Py_tp_free))(self);
  Py_DECREF(type);
}

PyObject* launch(PyObject* self, PyObject* arguments, PyObject* keywords) {
  return guarded([&] { return launcher_of(self).launch(arguments, keywords); });
}

template <typename Items, typename ToText>
Object to_list(const Items& items, const ToText& to_string) {
  Object list(PyList_New(0));
  for (const auto& each : items) {
    if (PyList_Append(list.get(), to_object(to_string(each)).get()) < 0) throw Raised();
  }
  return list;
}

// A launch on another thread may hold the plan while it waits for the driver.
client::LivePlan::Snapshot snapshot_of(PyObject* self) {
  client::LivePlan& plan = launcher_of(self).plan();
  client::LivePlan::Snapshot snapshot;
  without_gil([&] { snapshot = plan.snapshot(); });
  return snapshot;
}

Object plan_choice(PyObject* self) {
  const client::LivePlan::Snapshot snapshot = snapshot_of(self);
  v1::Choice choice = snapshot.built->choice;
  choice.clear_plan();
  choice.clear_finalists();
  choice.set_origin(static_cast<v1::Choice::Origin>(snapshot.origin));
  return to_object(client::to_json_text(choice));
}

Object plan_notes(PyObject* self) {
  return to_list(snapshot_of(self).built->notes, std::identity());
}

Object plan_trials(PyObject* self) {
  return to_list(snapshot_of(self).trials(), client::to_json_text);
}

Object wait_for_tuning(PyObject* self, PyObject* seconds) {
  client::LivePlan& plan = launcher_of(self).plan();
  double left = to_real(seconds);
  bool has_ended = false;
  do {
    without_gil([&] { has_ended = plan.wait_for_tuning(std::min(left, kWaitSliceSeconds)); });
    if (PyErr_CheckSignals() < 0) throw Raised();
    left -= kWaitSliceSeconds;
  } while (!has_ended && left > 0);
  return Object::borrowed(has_ended ? Py_True : Py_False);
}

}  // namespace

void define_launcher(PyObject* module) {
  static std::array<PyType_Slot, 5> slots{{{Py_tp_new, reinterpret_cast<void*>(PyType_GenericNew)},
                                           {Py_tp_init, reinterpret_cast<void*>(initialise)},
                                           {Py_tp_dealloc, reinterpret_cast<void*>(destroy)},
                                           {Py_tp_call, reinterpret_cast<void*>(launch)},
                                           {0, nullptr}}};
  static PyType_Spec spec{"shortlist._native.Launcher", sizeof(Instance), 0,
                          Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, slots.data()};
  if (PyModule_AddObjectRef(module, "Launcher", Object(PyType_FromSpec(&spec)).get()) < 0) {
    throw Raised();
  }
  define<plan_choice>(module, "plan_choice");
  define<plan_notes>(module, "plan_notes");
  define<plan_trials>(module, "plan_trials");
  define<wait_for_tuning>(module, "wait_for_tuning");
}

}  // namespace shortlist::python

// The entry points for streams, events and graphs.

#include <optional>
#include <thread>
#include <utility>
#include <vector>

#include "tests/support/cuda_driver/state.h"

namespace stand_in {

// Of CUstreamCaptureMode and CUstreamCaptureStatus.
enum CaptureMode { kGlobal, kThreadLocal, kRelaxed };
enum CaptureStatus { kNotCapturing, kCapturing, kInvalidated };

struct Capture {
  Stream* origin = nullptr;
  int mode = kGlobal;
  std::thread::id thread = std::this_thread::get_id();
  CaptureStatus status = kCapturing;
  std::vector<Work> work;

  void refuse(Status why) {
    status = kInvalidated;
    throw Failure(why);
  }
};

struct Stream : Handle<Stream> {
  Context* context = nullptr;
  // Whether it waits for the legacy default stream.
  bool is_blocking = false;
  std::shared_ptr<Capture> capture;
};

struct Event : Handle<Event> {
  Context* context = nullptr;
  bool has_timing = true;
  std::optional<uint64_t> time_ns;
  std::shared_ptr<Capture> capture;
};

// An executable graph is a copy.
struct Graph : Handle<Graph> {
  std::vector<Work> work;
};

namespace {

constexpr unsigned kNonBlocking = 1;
constexpr unsigned kDisableTiming = 2;
// Null, CU_STREAM_LEGACY and CU_STREAM_PER_THREAD.
constexpr uintptr_t kLastDefaultStream = 2;

auto& captures = *new std::set<std::shared_ptr<Capture>>;
thread_local int thread_mode = kGlobal;

bool is_default(Stream* stream) {
  return reinterpret_cast<uintptr_t>(stream) <= kLastDefaultStream;
}

// Null if the stream is not capturing.
std::shared_ptr<Capture> capture_of(Stream* stream) {
  if (!is_default(stream)) {
    return captures.contains(Stream::of(stream).capture) ? stream->capture : nullptr;
  }
  for (const auto& capture : captures) {
    const bool is_legacy = reinterpret_cast<uintptr_t>(stream) != kLastDefaultStream;
    if (is_legacy && capture->origin->is_blocking) capture->refuse(kCaptureImplicit);
  }
  return nullptr;
}

void require_sound(const Context& context) { require(context.fault == kSuccess, context.fault); }

int wait_for(Event* event) {
  return answer([&] {
    require_sound(*Event::of(event).context);
    require(event->capture == nullptr, kCapturedEvent);
    require_no_capture();
  });
}

}  // namespace

Context& context_of(Stream* stream) {
  return is_default(stream) ? current_context() : *Stream::of(stream).context;
}

void enqueue(Stream* stream, Work work) {
  Context& context = context_of(stream);
  require_sound(context);
  if (const auto capture = capture_of(stream)) {
    require(capture->status == kCapturing, kCaptureInvalidated);
    capture->work.push_back(std::move(work));
    return;
  }
  try {
    work();
  } catch (const Failure& fault) {
    context.fault = fault.status;
  }
}

void require_no_capture() {
  for (const auto& capture : captures) {
    const bool forbids = capture->thread == std::this_thread::get_id()
                             ? capture->mode != kRelaxed && thread_mode != kRelaxed
                             : capture->mode == kGlobal && thread_mode == kGlobal;
    if (forbids) capture->refuse(kCaptureUnsupported);
  }
}

CUDA_API cuStreamCreate(Stream** stream, unsigned flags) {
  return answer([&] {
    *stream = new Stream{.context = &current_context(), .is_blocking = flags != kNonBlocking};
  });
}

CUDA_API cuStreamDestroy_v2(Stream* stream) {
  return answer([&] {
    if (Stream::of(stream).capture && stream->capture->origin == stream) {
      captures.erase(stream->capture);
    }
    delete stream;
  });
}

CUDA_API cuStreamSynchronize(Stream* stream) {
  return answer([&] {
    require_sound(context_of(stream));
    if (const auto capture = capture_of(stream)) capture->refuse(kCaptureUnsupported);
    require_no_capture();
  });
}

CUDA_API cuStreamQuery(Stream* stream) { return cuStreamSynchronize(stream); }

CUDA_API cuStreamGetCtx(Stream* stream, Context** context) {
  return answer([&] { *context = &context_of(stream); });
}

CUDA_API cuStreamWaitEvent(Stream* stream, Event* event, unsigned /*flags*/) {
  return answer([&] {
    require_sound(context_of(stream));
    if (!captures.contains(Event::of(event).capture)) return;
    require(!is_default(stream), kCaptureImplicit);
    stream->capture = event->capture;
  });
}

CUDA_API cuStreamIsCapturing(Stream* stream, int* status) {
  return answer([&] {
    context_of(stream);
    const auto capture = is_default(stream) ? nullptr : capture_of(stream);
    *status = capture ? capture->status : kNotCapturing;
  });
}

CUDA_API cuThreadExchangeStreamCaptureMode(int* mode) {
  return answer([&] { std::swap(*mode, thread_mode); });
}

CUDA_API cuStreamBeginCapture_v2(Stream* stream, int mode) {
  return answer([&] {
    require(!is_default(stream), kCaptureUnsupported);
    require(capture_of(stream) == nullptr, kIllegalState);
    stream->capture = std::make_shared<Capture>(Capture{stream, mode});
    captures.insert(stream->capture);
  });
}

CUDA_API cuStreamEndCapture(Stream* stream, Graph** graph) {
  return answer([&] {
    *graph = nullptr;
    const auto capture = capture_of(stream);
    require(capture && capture->origin == stream, kIllegalState);
    captures.erase(capture);
    require(capture->status == kCapturing, kCaptureInvalidated);
    *graph = new Graph{.work = std::move(capture->work)};
  });
}

CUDA_API cuGraphInstantiateWithFlags(Graph** executable, Graph* graph, uint64_t /*flags*/) {
  return answer([&] { *executable = new Graph{.work = Graph::of(graph, kInvalidValue).work}; });
}

// It gives only the count.
CUDA_API cuGraphGetNodes(Graph* graph, void** nodes, size_t* count) {
  return answer([&] {
    require(nodes == nullptr, kInvalidValue);
    *count = Graph::of(graph, kInvalidValue).work.size();
  });
}

CUDA_API cuGraphLaunch(Graph* executable, Stream* stream) {
  return answer([&] {
    enqueue(stream, [all = Graph::of(executable, kInvalidValue).work] {
      for (const Work& work : all) work();
    });
  });
}

CUDA_API cuGraphDestroy(Graph* graph) {
  return answer([&] { delete &Graph::of(graph, kInvalidValue); });
}

CUDA_API cuGraphExecDestroy(Graph* executable) { return cuGraphDestroy(executable); }

CUDA_API cuEventCreate(Event** event, unsigned flags) {
  return answer([&] {
    *event = new Event{.context = &current_context(), .has_timing = (flags & kDisableTiming) == 0};
  });
}

CUDA_API cuEventDestroy_v2(Event* event) {
  return answer([&] { delete &Event::of(event); });
}

CUDA_API cuEventRecord(Event* event, Stream* stream) {
  return answer([&] {
    require(Event::of(event).context == &context_of(stream), kInvalidHandle);
    require_sound(*event->context);
    event->capture = capture_of(stream);
    event->time_ns = event->context->clock_ns;
  });
}

CUDA_API cuEventSynchronize(Event* event) { return wait_for(event); }
CUDA_API cuEventQuery(Event* event) { return wait_for(event); }

CUDA_API cuEventElapsedTime(float* time_ms, Event* start, Event* end) {
  return answer([&] {
    for (Event* event : {start, end}) {
      require_sound(*Event::of(event).context);
      require(event->capture == nullptr, kCapturedEvent);
      require(event->has_timing && event->time_ns, kInvalidHandle);
    }
    *time_ms = static_cast<float>(static_cast<int64_t>(*end->time_ns - *start->time_ns)) * 1e-6F;
  });
}

}  // namespace stand_in

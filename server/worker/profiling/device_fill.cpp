#include "server/worker/profiling/device_fill.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <vector>

#include "server/worker/fill.h"
#include "server/worker/profiling/buffer_kernels.h"

namespace shortlist::worker {
namespace {

// The host makes the first of them too. That finds a spec's errors, and a driver's.
constexpr size_t kCheckedComponents = 1024;

bool enqueue_random(const Context& context, const kernels::ElementType& type,
                    const RandomFill& random, uint64_t count, const Buffer& buffer) {
  const BufferKernels kernels(context);
  const auto size = static_cast<uint32_t>(type.component_bytes);
  if (kind_of(type) < Kind::kIeee) {
    kernels.enqueue("random_integers", blocks_of(count), buffer, count, size, random.seed,
                    random.first(), random.choices());
    return true;
  }
  if (!context.device().has_double() || !std::isfinite(random.step())) return false;
  const auto bits = [](double value) { return std::bit_cast<uint64_t>(value); };
  kernels.enqueue("random_reals", blocks_of(count), buffer, count, size, kind_of(type), random.seed,
                  bits(random.low.real()), bits(random.step()), bits(-0.0));
  return true;
}

}  // namespace

bool fill_on_device(const Context& context, const kernels::Task& task,
                    const kernels::Memory& memory, const v1::Fill& contents, const Buffer& buffer) {
  const bool is_constant = contents.has_expression() && !uses_index(contents.expression());
  if (contents.transform() != v1::Fill::NONE || !(is_constant || contents.has_random())) {
    return false;
  }
  const kernels::ElementType type = element_type(memory.layout);
  const size_t count = memory.layout.size_bytes() / type.component_bytes;
  std::vector<std::byte> wanted(std::min(count, kCheckedComponents) * type.component_bytes);
  fill(task, memory, contents, {}, {}, wanted);
  if (is_constant) {
    context.fill(buffer, std::span(wanted).first(type.component_bytes), 0,
                 memory.layout.size_bytes());
  } else if (!enqueue_random(context, type, RandomFill(task, memory, contents), count, buffer)) {
    return false;
  }
  std::vector<std::byte> made(wanted.size());
  context.read(buffer, 0, made);
  return made == wanted;
}

}  // namespace shortlist::worker

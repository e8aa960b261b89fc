#include "server/storage/choice_cache.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include "kernels/base/identity.h"
#include "kernels/base/records.h"
#include "kernels/program/plan.h"
#include "server/storage/stored_binary.h"

namespace shortlist::server {
namespace {

constexpr size_t kMaxRecentBytes = 16 << 20;
constexpr std::chrono::seconds kRecentFor{1};

// Good only within this process, where equal bytes mean equal requests.
std::string request_bytes(const v1::GetChoiceRequest& request) {
  std::string bytes;
  {
    google::protobuf::io::StringOutputStream stream(&bytes);
    google::protobuf::io::CodedOutputStream coded(&stream);
    coded.SetSerializationDeterministic(true);
    if (!request.SerializeToCodedStream(&coded)) throw std::length_error("a request is too large");
  }
  return bytes;
}

}  // namespace

std::string ChoiceCache::id(const kernels::Task& task, const v1::Search& search) {
  return id(kernels::group_id(task.group()), model::Objective(search));
}

std::string ChoiceCache::id(const std::string& group_id, const model::Objective& objective) {
  return kernels::hash_parts({group_id, objective.key()});
}

std::optional<v1::Choice> ChoiceCache::find(const kernels::Task& task, const v1::Search& search) {
  std::optional<v1::Choice> choice = store_.choice(id(task, search));
  if (!choice) return choice;
  choice->set_origin(v1::Choice::CACHED);
  // The caller built it.
  if (!choice->has_plan()) return choice;
  v1::Program& program = *choice->mutable_plan()->mutable_program();
  program.set_source(
      kernels::make_plan(task, kernels::from_proto(choice->config())).program().source());
  add_stored_binary(store_, program);
  return choice;
}

void ChoiceCache::put(const kernels::Task& task, const v1::Search& search, v1::Choice choice) {
  choice.clear_finalists();
  store_.put_choice(id(task, search), choice);
  note_change();
}

uint64_t ChoiceCache::forget(std::span<const std::string> ids) {
  const uint64_t count = store_.forget_choices(ids);
  note_change();
  return count;
}

void ChoiceCache::note_change() {
  const std::scoped_lock lock(mutex_);
  recent_.clear();
  recent_bytes_ = 0;
  ++revision_;
}

std::shared_ptr<const v1::GetChoiceResponse> ChoiceCache::recall(
    const v1::GetChoiceRequest& request) {
  const std::string asked = request_bytes(request);
  const std::scoped_lock lock(mutex_);
  const auto found = recent_.find(asked);
  return found != recent_.end() && Clock::now() < found->second.expiry ? found->second.answer
                                                                       : nullptr;
}

void ChoiceCache::remember(const v1::GetChoiceRequest& request,
                           const v1::GetChoiceResponse& response, uint64_t as_of) {
  std::string asked = request_bytes(request);
  // As an unknown field it is copied and sent as plain bytes, and arrives as the same message.
  auto packed = std::make_shared<v1::GetChoiceResponse>();
  v1::GetChoiceResponse::GetReflection()
      ->MutableUnknownFields(packed.get())
      ->AddLengthDelimited(v1::GetChoiceResponse::kChoiceFieldNumber,
                           response.choice().SerializeAsString());
  const std::scoped_lock lock(mutex_);
  if (as_of != revision_) return;
  if (recent_bytes_ > kMaxRecentBytes) {
    recent_.clear();
    recent_bytes_ = 0;
  }
  recent_bytes_ += asked.size() + packed->SpaceUsedLong();
  recent_[std::move(asked)] = {std::move(packed), Clock::now() + kRecentFor};
}

uint64_t ChoiceCache::revision() {
  const std::scoped_lock lock(mutex_);
  return revision_;
}

}  // namespace shortlist::server

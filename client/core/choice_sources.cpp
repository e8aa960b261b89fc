#include "client/core/choice_sources.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "kernels/base/identity.h"
#include "kernels/base/records.h"
#include "kernels/program/plan.h"
#include "kernels/space/space.h"

namespace shortlist::client {
namespace {

// A daemon that is slow to look a choice up costs the app this much, and then nothing for a while.
constexpr double kLookupSeconds = 0.25;
constexpr std::chrono::seconds kLookupPause{5};

// The question's request, for the daemon's own entry of the app's device.
class Aimed {
 public:
  Aimed(const Connection& daemon, const Question& question) : request_(question.request) {
    const v1::Device own = question.context->profile();
    const v1::ListDevicesResponse devices = daemon.list_devices(/*skip_probe=*/true);
    const v1::Device& device = match_device(own, devices);
    request_.mutable_target()->set_device_selector(std::to_string(device.index()));
    if (device.driver() != own.driver()) {
      mismatch_ = fmt::format("the daemon tuned with driver {}, and the app has {}",
                              device.driver(), own.driver());
    }
  }

  const v1::TuneRequest& request() const { return request_; }

  std::optional<v1::Choice> look_up(const Connection& daemon) const {
    if (request_.force()) return std::nullopt;
    v1::GetChoiceRequest lookup;
    *lookup.mutable_target() = request_.target();
    *lookup.mutable_search() = request_.search();
    v1::GetChoiceResponse stored = daemon.get_choice(lookup);
    if (!stored.has_choice()) return std::nullopt;
    // Only Tune takes the app's limits, under which a config that failed may deserve another try.
    if (stored.choice().exceeded_size() > 0 && request_.limits().ByteSizeLong() > 0) {
      return std::nullopt;
    }
    return std::move(*stored.mutable_choice());
  }

  // A driver need not notice that a binary is another's.
  void fit_to_app(v1::Choice& choice, std::vector<std::string>& notes) const {
    if (mismatch_.empty()) return;
    choice.mutable_plan()->mutable_program()->clear_binary();
    notes.push_back(mismatch_);
  }

 private:
  v1::TuneRequest request_;
  std::string mismatch_;
};

}  // namespace

void ChoiceSources::with_daemon(const Bounds& bounds,
                                const std::function<void(const Connection&)>& calls) {
  std::unique_lock lock(mutex_);
  if (const std::optional<Connection> old = connection_) {
    lock.unlock();
    try {
      return calls(old->bounded(bounds));
    } catch (const Error& error) {
      const bool is_late = bounds.deadline && *bounds.deadline <= std::chrono::system_clock::now();
      if (error.code() != Error::Code::kUnavailable || is_late || bounds.stop.stop_requested())
        throw;
    }
    lock.lock();
  }
  const Connection fresh = connection_.emplace(endpoint_).bounded(bounds);
  lock.unlock();
  calls(fresh);
}

Built ChoiceSources::stored(const Question& question) {
  const auto start = std::chrono::steady_clock::now();
  if (const std::lock_guard lock(mutex_); start < no_lookups_until_) return nullptr;
  std::optional<v1::Choice> choice;
  std::vector<std::string> notes;
  try {
    with_daemon(Bounds::within(kLookupSeconds), [&](const Connection& daemon) {
      const Aimed aimed(daemon, question);
      choice = aimed.look_up(daemon);
      if (choice) aimed.fit_to_app(*choice, notes);
    });
  } catch (const std::runtime_error&) {
    // A tuning will meet the same trouble, and report it.
    const auto now = std::chrono::steady_clock::now();
    const std::lock_guard lock(mutex_);
    if (now - start > std::chrono::duration<double>(kLookupSeconds / 2)) {
      no_lookups_until_ = now + kLookupPause;
    }
  }
  return choice ? build(question, *std::move(choice), std::move(notes)) : nullptr;
}

Built ChoiceSources::tuned(const Question& question, const Bounds& bounds,
                           const Connection::Sink<v1::TuneResponse>& on_event) {
  v1::Choice choice;
  std::vector<v1::FinishedTrial> trials;
  std::vector<std::string> notes;
  with_daemon(bounds, [&](const Connection& daemon) {
    const Aimed aimed(daemon, question);
    notes.clear();
    trials.clear();
    if (std::optional<v1::Choice> found = aimed.look_up(daemon)) {
      choice = *std::move(found);
    } else {
      daemon.send_blobs(question.kernel->blobs);
      choice = daemon.tune(aimed.request(), [&](const v1::TuneResponse& event) {
        if (event.has_note()) notes.push_back(event.note());
        if (event.has_trial()) trials.push_back(event.trial());
        if (on_event) on_event(event);
      });
      // Its trials may have changed the daemon's mind, either way.
      const std::lock_guard lock(mutex_);
      may_run_unchecked_.erase({question.kernel->id, question.context->id()});
    }
    aimed.fit_to_app(choice, notes);
  });
  return build(question, std::move(choice), std::move(notes), std::move(trials));
}

v1::PredictResponse ChoiceSources::predict(const Question& question, const Bounds& bounds) {
  v1::PredictResponse response;
  with_daemon(bounds, [&](const Connection& daemon) {
    v1::PredictRequest request;
    *request.mutable_target() = Aimed(daemon, question).request().target();
    request.set_top_k(1);
    response = daemon.predict(request);
  });
  const std::lock_guard lock(mutex_);
  may_run_unchecked_[{question.kernel->id, question.context->id()}] = response.may_run_unchecked();
  return response;
}

bool ChoiceSources::may_run_unchecked(const Question& question) {
  if (!question.all_configs_correct()) return false;
  std::unique_lock lock(mutex_);
  const auto known = may_run_unchecked_.find({question.kernel->id, question.context->id()});
  if (known != may_run_unchecked_.end()) return known->second;
  if (std::chrono::steady_clock::now() < no_lookups_until_) return false;
  lock.unlock();
  return ask_about_unchecked(question, Bounds::within(kLookupSeconds));
}

bool ChoiceSources::ask_about_unchecked(const Question& question, const Bounds& bounds) {
  try {
    return predict(question, bounds).may_run_unchecked();
  } catch (const std::runtime_error&) {
    const std::lock_guard lock(mutex_);
    may_run_unchecked_[{question.kernel->id, question.context->id()}] = false;
    return false;
  }
}

Built ChoiceSources::predicted(const Question& question, const Bounds& bounds) {
  const v1::PredictResponse response = predict(question, bounds);
  if (!response.may_run_unchecked()) return nullptr;
  if (response.shortlist().empty()) throw Error(Error::Code::kFailed, "nothing was predicted");
  return untimed(question, question.task(), kernels::from_proto(response.shortlist(0).config()),
                 v1::Choice::PREDICTED);
}

Built ChoiceSources::by_default(const Question& question, const kernels::Task& task) {
  const auto [config, note] = kernels::default_config(task);
  const Built built = untimed(question, task, config, v1::Choice::DEFAULT);
  return note.empty() ? built : with_note(built, note);
}

Built ChoiceSources::untimed(const Question& question, const kernels::Task& task,
                             const kernels::Config& config, v1::Choice::Origin origin) {
  v1::Choice choice;
  choice.set_kernel(task.spec().name());
  *choice.mutable_problem() = task.group().problem();
  *choice.mutable_config() = kernels::to_proto(config);
  *choice.mutable_plan() = kernels::make_plan(task, config);
  choice.set_origin(origin);
  return build(question, std::move(choice), {});
}

Built ChoiceSources::build(const Question& question, v1::Choice choice,
                           std::vector<std::string> notes, std::vector<v1::FinishedTrial> trials) {
  const v1::Program& record = choice.plan().program();
  // A template's arguments are among the names.
  const std::string key =
      kernels::hash_parts({question.context->id(), record.build_options(), record.source(),
                           fmt::format("{}", fmt::join(record.names(), "\n"))});
  std::unique_lock lock(mutex_);
  auto program = programs_[key].lock();
  lock.unlock();
  if (!program) {
    program = question.context->build(record);
    lock.lock();
    std::erase_if(programs_, [](const auto& entry) { return entry.second.expired(); });
    programs_[key] = program;
    lock.unlock();
  }
  choice.mutable_plan()->clear_program();
  notes.insert(notes.begin(), question.kernel->notes.begin(), question.kernel->notes.end());
  for (const std::string& doubt : choice.doubts()) {
    if (std::ranges::count(notes, doubt) == 0) notes.push_back(doubt);
  }
  return std::make_shared<const BuiltChoice>(
      BuiltChoice{std::move(choice), std::move(program), std::move(notes),
                  std::make_shared<const std::vector<v1::FinishedTrial>>(std::move(trials))});
}

}  // namespace shortlist::client

#include "shortlist/client.h"

#include <fmt/core.h>

#include "client/opencl/answer_cache.h"
#include "client/opencl/live_plan.h"
#include "kernels/base/records.h"
#include "kernels/device/query.h"

namespace shortlist {
namespace {

using client::Answer;
using client::Built;
using client::LivePlan;
using client::Question;
using client::Queue;
using Key = client::AnswerCache::Key;

// All but the target.
v1::TuneRequest to_request(const TuneOptions& options) {
  v1::TuneRequest request;
  v1::Search& search = *request.mutable_search();
  if (options.top_k) search.mutable_budget()->set_top_k(*options.top_k);
  if (options.seconds) search.mutable_budget()->set_seconds(*options.seconds);
  search.mutable_budget()->set_automatic(options.automatic);
  search.set_strategy(options.strategy);
  search.set_seed(options.seed);
  if (options.expected_launches) search.set_expected_launches(*options.expected_launches);
  v1::Limits& limits = *request.mutable_limits();
  if (options.trial_timeout_seconds) limits.set_trial_seconds(*options.trial_timeout_seconds);
  if (options.compile_timeout_seconds) limits.set_compile_seconds(*options.compile_timeout_seconds);
  if (options.worker_memory_mib) limits.set_worker_memory_mib(*options.worker_memory_mib);
  if (const auto& seconds = options.deadline_seconds; seconds && !(*seconds > 0)) {
    throw Error(Error::Code::kBadInput, "the deadline must be a number of seconds above 0");
  }
  request.set_force(options.force);
  return request;
}

// All but the device.
v1::Target to_target(const client::Definition& definition, const Problem& problem) {
  v1::Target target;
  if (definition.built_in.empty()) {
    *target.mutable_spec() = definition.spec;
  } else {
    target.set_built_in(definition.built_in);
  }
  for (const auto& [name, value] : problem) {
    (*target.mutable_problem())[name] = kernels::to_proto(client::to_internal(value));
  }
  return target;
}

// The addresses are safe to use, since a remembered answer's program keeps its context alive.
Key memory_key(const Queue& queue, const client::Definition& kernel, const Problem& problem,
               const v1::Search& search, double deadline_seconds) {
  Key key{fmt::format("{} {} {}", static_cast<void*>(queue.context),
                      static_cast<void*>(queue.device), kernel.id),
          fmt::format("{} ", deadline_seconds)};
  for (const auto& [name, value] : problem) {
    key.member += fmt::format("{}={},", name, client::to_internal(value).repr());
  }
  key.member += search.SerializeAsString();
  return key;
}

// The same kernel, with no need for the app's data to last.
std::shared_ptr<const client::Definition> self_contained(
    const Question& question, const std::vector<std::shared_ptr<Answer>>& related) {
  if (question.kernel->blobs.empty()) return question.kernel;
  for (const auto& answer : related) {
    const auto other = answer->open_question();
    if (other && !other->kernel->copies.empty()) return other->kernel;
  }
  auto kernel = std::make_shared<client::Definition>(*question.kernel);
  for (auto& [name, source] : kernel->blobs) {
    if (const auto* bytes = std::get_if<std::string_view>(&source)) {
      source =
          std::string_view(*kernel->copies.emplace_back(std::make_shared<std::string>(*bytes)));
    }
  }
  return kernel;
}

}  // namespace

class Client::State {
 public:
  explicit State(const std::string& server)
      : sources_(std::make_shared<client::ChoiceSources>(client::find_endpoint(server))),
        background_(std::make_shared<client::BackgroundTuner>(sources_)) {}

  client::ChoiceSources& sources() { return *sources_; }

  // Null unless the answer is at hand. Only then does it take the queue.
  std::unique_ptr<LivePlan> recall(Queue& queue, const Key& key, bool follow) {
    const std::shared_ptr<Answer> answer = answers_.recall(key);
    if (!answer) return nullptr;
    if (answer->state() == Answer::State::kFinal) {
      if (Built built = answer->built(); built->choice.has_time_ms()) {
        return std::make_unique<LivePlan>(std::move(queue), std::move(built), Origin::kCached);
      }
    }
    if (!follow) return nullptr;
    if (answer->count_lookup()) background_->want(answer);
    return std::make_unique<LivePlan>(std::move(queue), answer, background_);
  }

  std::unique_ptr<LivePlan> tune_now(Queue queue, const Key& key, Question question) {
    Built built;
    std::string trouble = "nothing was measured before the deadline";
    try {
      built = sources_->tuned(question, client::Bounds::within(question.deadline_seconds));
    } catch (const Error& error) {
      if (error.code() != Error::Code::kUnavailable) throw;
      trouble = error.what();
    }
    if (built && built->choice.has_time_ms()) {
      // Plans that are waiting for this very choice get it too.
      if (const auto waiting = answers_.recall(key)) waiting->settle(built);
      answers_.remember(key, std::make_shared<Answer>(built), /*replace=*/true);
    } else {
      const auto related = answers_.related(key);
      built = with_note(stand_in(question, related, /*may_guess=*/false), "not tuned: " + trouble);
      // So that its program is not built again for the next call.
      question.kernel = self_contained(question, related);
      answers_.remember(key, std::make_shared<Answer>(std::move(question), built),
                        /*replace=*/false);
    }
    return std::make_unique<LivePlan>(std::move(queue), built,
                                      static_cast<Origin>(built->choice.origin()));
  }

  std::unique_ptr<LivePlan> tune_later(Queue queue, const Key& key, Question question) {
    const bool force = question.request.force();
    const auto related = answers_.related(key);
    std::shared_ptr<Answer> answer;
    if (Built stored = force ? nullptr : sources_->stored(question)) {
      answer = std::make_shared<Answer>(std::move(stored));
    } else {
      Built built = stand_in(question, related, /*may_guess=*/true);
      question.kernel = self_contained(question, related);
      answer = std::make_shared<Answer>(std::move(question), std::move(built));
    }
    answer = answers_.remember(key, answer, force);
    auto plan = std::make_unique<LivePlan>(std::move(queue), answer, background_);
    // Most apps have one problem for a kernel, and should not have to prove that they use it.
    if (force || related.empty()) background_->want(answer);
    return plan;
  }

 private:
  // What runs for want of a measured choice.
  Built stand_in(const Question& question, const std::vector<std::shared_ptr<Answer>>& related,
                 bool may_guess) {
    const kernels::Task task = question.task();
    if (const Built nearest = client::nearest_timed(related, task)) {
      if (kernels::from_proto(nearest->choice.problem()) == task.problem()) {
        client::BuiltChoice known = *nearest;
        known.choice.set_origin(v1::Choice::CACHED);
        return std::make_shared<const client::BuiltChoice>(std::move(known));
      }
      if (may_guess && sources_->may_run_unchecked(question)) {
        const kernels::Config config = kernels::from_proto(nearest->choice.config());
        const auto guess = [&] {
          return sources_->untimed(question, task, config, v1::Choice::PREDICTED);
        };
        if (Built built = client::or_null(guess)) return built;
      }
    }
    return sources_->by_default(question, task);
  }

  const std::shared_ptr<client::ChoiceSources> sources_;
  client::AnswerCache answers_;
  const std::shared_ptr<client::BackgroundTuner> background_;
};

Client::Client(const ClientOptions& options)
    : state_(client::at_boundary([&] { return std::make_shared<State>(options.server); })) {}

Plan Client::tune(cl_command_queue queue, const Kernel& kernel, const Problem& problem,
                  const TuneOptions& options) const {
  return Plan(client::at_boundary([&] {
    Queue app(queue);
    v1::TuneRequest request = to_request(options);
    const Key key = memory_key(app, *kernel.definition_, problem, request.search(),
                               options.deadline_seconds.value_or(0));
    if (!options.force) {
      if (auto plan = state_->recall(app, key, options.background)) return plan;
    }
    *request.mutable_target() = to_target(*kernel.definition_, problem);
    client::check(clRetainContext(app.context), "clRetainContext");
    Question question{client::Owned<cl_context>(app.context), app.device, kernel.definition_,
                      std::move(request), options.deadline_seconds};
    return options.background ? state_->tune_later(std::move(app), key, std::move(question))
                              : state_->tune_now(std::move(app), key, std::move(question));
  }));
}

Padding Client::pad(const std::vector<Routine>& routines, const TuneOptions& options) const {
  const v1::TuneRequest tuning = to_request(options);
  v1::PadAdvice advice;
  const auto ask = [&](const client::Connection& daemon) {
    v1::PadRequest request;
    *request.mutable_search() = tuning.search();
    *request.mutable_limits() = tuning.limits();
    const v1::ListDevicesResponse devices = daemon.list_devices(/*skip_probe=*/true);
    for (const Routine& routine : routines) {
      const v1::Device own = kernels::query_device(Queue(routine.queue).device);
      v1::Target& target = *request.add_targets();
      target = to_target(*routine.kernel.definition_, routine.problem);
      target.set_device_selector(std::to_string(client::match_device(own, devices).index()));
      daemon.send_blobs(routine.kernel.definition_->blobs);
    }
    advice = daemon.pad(request, [](const v1::PadResponse& /*event*/) {});
  };
  client::at_boundary([&] {
    state_->sources().with_daemon(client::Bounds::within(options.deadline_seconds), ask);
  });
  Padding padding{advice.padding(), {}, {advice.warnings().begin(), advice.warnings().end()}};
  for (const v1::PadAdvice::Routine& routine : advice.routines()) {
    const auto& sizes = routine.advised().leading_dimensions();
    padding.outcomes.push_back(
        {{sizes.begin(), sizes.end()}, routine.advised().time_ms(), routine.advised().loss()});
  }
  return padding;
}

}  // namespace shortlist

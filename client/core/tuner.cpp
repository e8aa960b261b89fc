#include "client/core/tuner.h"

#include <fmt/core.h>

#include "kernels/base/backend.h"
#include "kernels/base/records.h"
#include "kernels/spec/loading/target.h"

namespace shortlist {
namespace client {
namespace {

// All but the device.
v1::Target to_target(const Use& use) {
  const Definition& definition = *use.kernel;
  v1::Target target;
  if (definition.built_in.empty()) {
    *target.mutable_spec() = definition.spec;
  } else {
    target.set_built_in(definition.built_in);
  }
  for (const auto& [name, value] : use.problem) {
    (*target.mutable_problem())[name] = kernels::to_proto(to_internal(value));
  }
  const v1::Spec& spec = kernels::spec_of(target);
  if (spec.backend() != use.context->backend()) {
    refuse(fmt::format("{} is written for {}, and cannot be tuned for {}", spec.name(),
                       kernels::backend_title(spec.backend()),
                       use.context->backend() == v1::CUDA ? "a CUDA stream" : "an OpenCL queue"));
  }
  return target;
}

AnswerCache::Key memory_key(const Use& use, const v1::TuneRequest& request,
                            double deadline_seconds) {
  AnswerCache::Key key{
      use.context->id() + " " + use.kernel->id,
      fmt::format("{} {} ", deadline_seconds, request.target().cache() == v1::COLD)};
  for (const auto& [name, value] : use.problem) {
    key.member += fmt::format("{}={},", name, to_internal(value).repr());
  }
  key.member += request.search().SerializeAsString();
  return key;
}

// The same kernel, with no need for the app's data to last.
std::shared_ptr<const Definition> self_contained(
    const Question& question, const std::vector<std::shared_ptr<Answer>>& related) {
  if (question.kernel->blobs.empty()) return question.kernel;
  for (const auto& answer : related) {
    const auto other = answer->open_question();
    if (other && !other->kernel->copies.empty()) return other->kernel;
  }
  auto kernel = std::make_shared<Definition>(*question.kernel);
  for (auto& [name, source] : kernel->blobs) {
    if (const auto* bytes = std::get_if<std::string_view>(&source)) {
      source =
          std::string_view(*kernel->copies.emplace_back(std::make_shared<std::string>(*bytes)));
    }
  }
  return kernel;
}

}  // namespace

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
  if (options.cache == Cache::kCold) request.mutable_target()->set_cache(v1::COLD);
  if (options.objective == Objective::kEnergy) search.set_objective(v1::ENERGY);
  request.set_all_devices(options.all_devices);
  return request;
}

v1::Target to_target(const Use& use, const v1::ListDevicesResponse& devices) {
  v1::Target target = to_target(use);
  target.set_device_selector(std::to_string(match_device(use.context->profile(), devices).index()));
  return target;
}

Tuner::Tuner(Endpoint endpoint)
    : sources_(std::make_shared<ChoiceSources>(std::move(endpoint))),
      background_(std::make_shared<BackgroundTuner>(sources_)) {}

std::unique_ptr<LivePlan> Tuner::tune(std::unique_ptr<const Queue> queue,
                                      std::shared_ptr<const Definition> kernel,
                                      const Problem& problem, const TuneOptions& options,
                                      const Watcher& watcher) {
  const Use use{queue->context(), std::move(kernel), problem};
  v1::TuneRequest request = to_request(options);
  const Key key = memory_key(use, request, options.deadline_seconds.value_or(0));
  if (!options.force) {
    if (auto plan = recall(queue, key, options.background)) return plan;
  }
  request.mutable_target()->MergeFrom(to_target(use));
  Question question{use.context, use.kernel, std::move(request), options.deadline_seconds};
  if (options.background) return tune_later(std::move(queue), key, std::move(question));
  const Built built = tune_now(key, std::move(question), watcher);
  return std::make_unique<LivePlan>(std::move(queue), built,
                                    static_cast<Origin>(built->choice.origin()));
}

v1::PadAdvice Tuner::pad(std::span<const Use> uses, const TuneOptions& options,
                         const std::stop_token& stop) {
  const v1::TuneRequest tuning = to_request(options);
  v1::PadAdvice advice;
  sources_->with_daemon(
      Bounds::within(options.deadline_seconds, stop), [&](const Connection& daemon) {
        v1::PadRequest request;
        *request.mutable_search() = tuning.search();
        *request.mutable_limits() = tuning.limits();
        const v1::ListDevicesResponse devices = daemon.list_devices(/*skip_probe=*/true);
        for (const Use& use : uses) {
          v1::Target& target = *request.add_targets() = to_target(use, devices);
          target.set_cache(tuning.target().cache());
          daemon.send_blobs(use.kernel->blobs);
        }
        advice = daemon.pad(request, [](const v1::PadResponse& /*event*/) {});
      });
  return advice;
}

std::unique_ptr<LivePlan> Tuner::recall(std::unique_ptr<const Queue>& queue, const Key& key,
                                        bool follow) {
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

Built Tuner::tune_now(const Key& key, Question question, const Watcher& watcher) {
  Built built;
  std::string trouble = "nothing was measured before the deadline";
  try {
    built = sources_->tuned(question, Bounds::within(question.deadline_seconds, watcher.stop),
                            watcher.on_event);
  } catch (const Error& error) {
    if (error.code() != Error::Code::kUnavailable) throw;
    if (watcher.stop.stop_requested())
      throw Error(Error::Code::kFailed, "the tuning was cancelled");
    trouble = error.what();
  }
  if (built && built->choice.has_time_ms()) {
    // Plans that are waiting for this very choice get it too.
    if (const auto waiting = answers_.recall(key)) waiting->settle(built);
    answers_.remember(key, std::make_shared<Answer>(built), /*replace=*/true);
    return built;
  }
  const auto related = answers_.related(key);
  built = with_note(stand_in(question, related, /*may_guess=*/false), "not tuned: " + trouble);
  // So that its program is not built again for the next call.
  question.kernel = self_contained(question, related);
  answers_.remember(key, std::make_shared<Answer>(std::move(question), built), /*replace=*/false);
  return built;
}

std::unique_ptr<LivePlan> Tuner::tune_later(std::unique_ptr<const Queue> queue, const Key& key,
                                            Question question) {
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

Built Tuner::stand_in(const Question& question, const std::vector<std::shared_ptr<Answer>>& related,
                      bool may_guess) {
  const kernels::Task task = question.task();
  if (const Built nearest = nearest_timed(related, task)) {
    if (kernels::from_proto(nearest->choice.problem()) == task.problem()) {
      BuiltChoice known = *nearest;
      known.choice.set_origin(v1::Choice::CACHED);
      return std::make_shared<const BuiltChoice>(std::move(known));
    }
    if (may_guess && sources_->may_run_unchecked(question)) {
      const kernels::Config config = kernels::from_proto(nearest->choice.config());
      const auto guess = [&] {
        return sources_->untimed(question, task, config, v1::Choice::PREDICTED);
      };
      if (Built built = or_null(guess)) return built;
    }
  }
  return sources_->by_default(question, task);
}

}  // namespace client

Client::Client(const ClientOptions& options)
    : state_(client::at_boundary(
          [&] { return std::make_shared<State>(client::find_endpoint(options.server)); })) {}

}  // namespace shortlist

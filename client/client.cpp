#include "shortlist/client.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <mutex>

#include "client/definition.h"
#include "client/launcher.h"
#include "kernels/records.h"

namespace shortlist {
namespace {

using client::BuiltChoice;

// Each holds a built program, and an app's problems need not be few.
constexpr size_t kRememberedChoices = 256;

static_assert(static_cast<int>(Origin::kMeasured) == v1::Choice::MEASURED &&
              static_cast<int>(Origin::kCached) == v1::Choice::CACHED &&
              static_cast<int>(Origin::kPredicted) == v1::Choice::PREDICTED &&
              static_cast<int>(Origin::kDefault) == v1::Choice::DEFAULT);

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

// The addresses are safe to use, since a remembered program keeps its context alive.
std::string memory_key(const client::Queue& queue, const client::Definition& kernel,
                       const Problem& problem, const v1::Search& search) {
  std::string key = fmt::format("{} {} {} ", static_cast<void*>(queue.context),
                                static_cast<void*>(queue.device), kernel.id);
  for (const auto& [name, value] : problem) {
    key += fmt::format("{}={},", name, client::to_internal(value).repr());
  }
  return key + search.SerializeAsString();
}

BuiltChoice fetch(const client::Connection& daemon, const client::Queue& queue,
                  const client::Definition& kernel, v1::TuneRequest request) {
  const v1::Device own = client::identify(queue.device);
  const v1::ListDevicesResponse devices = daemon.list_devices(/*skip_probe=*/true);
  const v1::Device& device = client::match_device(own, devices);
  request.mutable_target()->set_device_selector(std::to_string(device.index()));

  BuiltChoice built{.notes = kernel.notes};
  v1::GetChoiceResponse stored;
  if (!request.force()) {
    v1::GetChoiceRequest lookup;
    *lookup.mutable_target() = request.target();
    *lookup.mutable_search() = request.search();
    stored = daemon.get_choice(lookup);
  }
  if (stored.has_choice()) {
    built.choice = std::move(*stored.mutable_choice());
  } else {
    daemon.send_blobs(kernel.blobs);
    built.choice = daemon.tune(request, [&built](const v1::TuneResponse& event) {
      if (event.has_note()) built.notes.push_back(event.note());
    });
  }

  v1::Program& program = *built.choice.mutable_plan()->mutable_program();
  if (device.driver() != own.driver()) {
    // A driver need not notice that a binary is another's.
    program.clear_binary();
    built.notes.push_back(fmt::format("the daemon tuned with driver {}, and the app has {}",
                                      device.driver(), own.driver()));
  }
  built.program = client::build_program(queue, program);
  built.choice.mutable_plan()->clear_program();
  return built;
}

}  // namespace

class Client::State {
 public:
  explicit State(std::string address) : address_(std::move(address)) {}

  std::shared_ptr<const BuiltChoice> recall(const std::string& key) {
    const std::lock_guard lock(mutex_);
    const auto found = memory_.find(key);
    if (found == memory_.end()) return nullptr;
    found->second.last_use = ++uses_;
    return found->second.built;
  }

  void remember(const std::string& key, std::shared_ptr<const BuiltChoice> built) {
    const std::lock_guard lock(mutex_);
    memory_[key] = {std::move(built), ++uses_};
    if (memory_.size() <= kRememberedChoices) return;
    memory_.erase(std::ranges::min_element(
        memory_, {}, [](const auto& entry) { return entry.second.last_use; }));
  }

  // Runs `calls`, and once more on a new connection if the old one has broken.
  template <typename Calls>
  auto with_daemon(const Calls& calls) {
    std::unique_lock lock(mutex_);
    if (const auto connection = connection_) {
      lock.unlock();
      try {
        return calls(*connection);
      } catch (const Error& error) {
        if (error.code() != Error::Code::kUnavailable) throw;
      }
      lock.lock();
    }
    const auto connection = connection_ = std::make_shared<const client::Connection>(address_);
    lock.unlock();
    return calls(*connection);
  }

 private:
  struct Entry {
    std::shared_ptr<const BuiltChoice> built;
    uint64_t last_use = 0;
  };

  const std::string address_;
  std::mutex mutex_;
  std::shared_ptr<const client::Connection> connection_;
  std::map<std::string, Entry> memory_;
  uint64_t uses_ = 0;
};

Client::Client(const ClientOptions& options)
    : state_(std::make_shared<State>(
          client::at_boundary([&] { return client::daemon_address(options.server); }))) {}

Plan Client::tune(cl_command_queue queue, const Kernel& kernel, const Problem& problem,
                  const TuneOptions& options) const {
  client::Queue own_queue(queue);
  const client::Definition& definition = *kernel.definition_;
  v1::TuneRequest request = to_request(options);
  const std::string key = memory_key(own_queue, definition, problem, request.search());

  std::shared_ptr<const BuiltChoice> built = options.force ? nullptr : state_->recall(key);
  Origin origin = Origin::kCached;
  if (!built) {
    *request.mutable_target() = to_target(definition, problem);
    built = std::make_shared<const BuiltChoice>(
        state_->with_daemon([&](const client::Connection& daemon) {
          return fetch(daemon, own_queue, definition, request);
        }));
    origin = static_cast<Origin>(built->choice.origin());
    if (built->choice.has_time_ms()) state_->remember(key, built);
  }
  return {std::make_unique<client::Launcher>(std::move(own_queue), std::move(built)), origin};
}

Padding Client::pad(const std::vector<Routine>& routines, const TuneOptions& options) const {
  const v1::PadAdvice advice = state_->with_daemon([&](const client::Connection& daemon) {
    const v1::TuneRequest tuning = to_request(options);
    v1::PadRequest request;
    *request.mutable_search() = tuning.search();
    *request.mutable_limits() = tuning.limits();
    const v1::ListDevicesResponse devices = daemon.list_devices(/*skip_probe=*/true);
    for (const Routine& routine : routines) {
      const v1::Device own = client::identify(client::Queue(routine.queue).device);
      v1::Target& target = *request.add_targets();
      target = to_target(*routine.kernel.definition_, routine.problem);
      target.set_device_selector(std::to_string(client::match_device(own, devices).index()));
      daemon.send_blobs(routine.kernel.definition_->blobs);
    }
    return daemon.pad(request, [](const v1::PadResponse& /*event*/) {});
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

#include "server/jobs/single_flight.h"

namespace shortlist::server {

SingleFlight::Outcome SingleFlight::run(const std::string& key, const RequestContext& caller,
                                        const std::function<v1::Choice()>& lead) {
  while (true) {
    std::promise<v1::Choice> promise;
    std::unique_lock lock(mutex_);
    const auto [entry, is_leader] = calls_.try_emplace(key, promise.get_future());
    const std::shared_future<v1::Choice> call = entry->second;
    lock.unlock();
    if (!is_leader) {
      if (auto choice = follow(call, caller)) return {std::move(*choice), true};
      continue;
    }

    v1::Choice choice;
    std::exception_ptr error;
    try {
      choice = lead();
    } catch (...) {
      error = std::current_exception();
    }
    lock.lock();
    calls_.erase(key);
    if (error) {
      promise.set_exception(error);
      std::rethrow_exception(error);
    }
    promise.set_value(choice);
    return {std::move(choice), false};
  }
}

std::optional<v1::Choice> SingleFlight::follow(const std::shared_future<v1::Choice>& call,
                                               const RequestContext& caller) {
  const Quota::Share share = followers_.take();
  caller.progress("waiting for an identical request", 0, 0);
  while (call.wait_for(kPollInterval) != std::future_status::ready) caller.check();
  try {
    return call.get();
  } catch (const Unfinished&) {
    return std::nullopt;
  }
}

}  // namespace shortlist::server

#include "server/devices/device_queue.h"

#include <fmt/core.h>

#include <algorithm>

namespace shortlist::server {

DeviceQueue::Ticket::Ticket(DeviceQueue& queue, const std::string& client)
    : queue_(queue), client_(client) {
  const std::scoped_lock lock(queue.mutex_);
  auto line = std::ranges::find(queue.lines_, client, &Line::client);
  const bool is_new = line == queue.lines_.end();
  const size_t own = is_new ? 0 : line->tickets.size() - (line == queue.lines_.begin() ? 1 : 0);
  if (queue.tickets_ > queue.capacity_ || (own > 0 && 2 * own >= queue.capacity_)) {
    throw Busy(fmt::format(
        "the device's queue is full: it holds {} requests, and half of that for one client. Ask "
        "again later, or raise the daemon's --max-queue",
        queue.capacity_));
  }
  if (is_new) line = queue.lines_.insert(line, {client, {}});
  line->tickets.push_back(this);
  ++queue.tickets_;
}

DeviceQueue::Ticket::~Ticket() {
  const std::scoped_lock lock(queue_.mutex_);
  const auto line = std::ranges::find(queue_.lines_, client_, &Line::client);
  if (queue_.holder() == this) queue_.rotate();
  line->tickets.remove(this);
  if (line->tickets.empty()) queue_.lines_.erase(line);
  --queue_.tickets_;
  queue_.moved_.notify_all();
}

bool DeviceQueue::Ticket::has_turn() const {
  const std::scoped_lock lock(queue_.mutex_);
  return queue_.holder() == this;
}

void DeviceQueue::Ticket::await_turn(const RequestContext& caller) const {
  while (true) {
    caller.check();
    std::unique_lock lock(queue_.mutex_);
    if (queue_.moved_.wait_for(lock, kPollInterval, [&] { return queue_.holder() == this; }))
      return;
  }
}

bool DeviceQueue::Ticket::keeps_others_waiting() const {
  const std::scoped_lock lock(queue_.mutex_);
  return queue_.lines_.size() > 1;
}

void DeviceQueue::Ticket::give_way() {
  const std::scoped_lock lock(queue_.mutex_);
  queue_.rotate();
  queue_.moved_.notify_all();
}

size_t DeviceQueue::waiting() const {
  const std::scoped_lock lock(mutex_);
  return std::max<size_t>(tickets_, 1) - 1;
}

bool DeviceQueue::is_taken() const {
  const std::scoped_lock lock(mutex_);
  return tickets_ > 0;
}

}  // namespace shortlist::server

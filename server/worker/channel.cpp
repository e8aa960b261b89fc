#include "server/worker/channel.h"

#include <sys/socket.h>

#include <cerrno>
#include <cstdint>
#include <cstring>
#include <string>

namespace shortlist::worker {
namespace {

constexpr uint32_t kMaxBytes = 256 << 20;

template <typename Transfer>
bool transfer_all(char* data, size_t size, Transfer transfer) {
  while (size > 0) {
    const ssize_t done = transfer(data, size);
    if (done < 0 && errno == EINTR) continue;
    if (done <= 0) return false;
    data += done;
    size -= done;
  }
  return true;
}

}  // namespace

bool send_message(int socket, const google::protobuf::MessageLite& message) {
  const auto size = static_cast<uint32_t>(message.ByteSizeLong());
  std::string frame(sizeof size, '\0');
  std::memcpy(frame.data(), &size, sizeof size);
  if (!message.AppendToString(&frame)) return false;
  return transfer_all(frame.data(), frame.size(), [&](const char* data, size_t count) {
    return send(socket, data, count, MSG_NOSIGNAL);
  });
}

bool receive_message(int socket, google::protobuf::MessageLite& message) {
  const auto receive = [&](char* data, size_t count) { return recv(socket, data, count, 0); };
  uint32_t size = 0;
  if (!transfer_all(reinterpret_cast<char*>(&size), sizeof size, receive) || size > kMaxBytes) {
    return false;
  }
  std::string bytes(size, '\0');
  return transfer_all(bytes.data(), size, receive) && message.ParseFromString(bytes);
}

}  // namespace shortlist::worker

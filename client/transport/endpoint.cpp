#include "client/transport/endpoint.h"

#include <algorithm>

#include "kernels/base/home.h"

namespace shortlist::client {
namespace {

// The clock overflows at 292 years.
constexpr double kLongestSeconds = 1e9;

}  // namespace

Endpoint find_endpoint(const std::string& requested) {
  Endpoint endpoint{
      .address = requested.empty() ? kernels::environment_variable("SHORTLIST_SERVER") : requested,
      .ca_file = kernels::environment_variable("SHORTLIST_CA_FILE"),
      .token_file = kernels::environment_variable("SHORTLIST_TOKEN_FILE"),
      .cert_file = kernels::environment_variable("SHORTLIST_CERT_FILE"),
      .key_file = kernels::environment_variable("SHORTLIST_KEY_FILE")};
  if (endpoint.address.empty()) {
    endpoint.home = kernels::home_folder();
    endpoint.socket = kernels::socket_path(endpoint.home);
  }
  return endpoint;
}

Bounds Bounds::within(std::optional<double> seconds, std::stop_token stop) {
  Bounds bounds{.stop = std::move(stop)};
  if (seconds) {
    bounds.deadline = std::chrono::system_clock::now() +
                      std::chrono::duration_cast<std::chrono::microseconds>(
                          std::chrono::duration<double>(std::min(*seconds, kLongestSeconds)));
  }
  return bounds;
}

}  // namespace shortlist::client

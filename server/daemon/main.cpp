#include <iostream>

#include "kernels/base/error.h"
#include "server/daemon/daemon.h"

int main(int argc, char** argv) {
  using namespace shortlist;
  try {
    const auto options = server::read_options(argc, argv);
    if (options && options->shipped_model_file.empty()) {
      server::run_daemon(*options);
    } else if (options) {
      server::write_shipped_model(options->shipped_model_file);
    }
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "shortlistd: " << error.what() << '\n';
    return dynamic_cast<const kernels::BadInput*>(&error) != nullptr ? 2 : 1;
  }
}

#include <CLI/CLI.hpp>
#include <iostream>

#include "kernels/error.h"
#include "server/daemon.h"

int main(int argc, char** argv) {
  shortlist::server::DaemonOptions options;
  std::string model_file;
  CLI::App app(
      "The Shortlist daemon. It runs in the foreground, with its state in SHORTLIST_HOME.");
  app.set_version_flag("--version", SHORTLIST_VERSION);
  app.add_option("--listen", options.listen, "unix:PATH (default: a socket in the home)");
  app.add_option("--store", options.store, "A SQLite file (default: one in the home)");
  app.add_option("--workers", options.workers,
                 "Processes that compile for each device (default: by cores and device memory)")
      ->check(CLI::Range(1, 256));
  app.add_flag("!--no-retrain", options.retrain, "Train only when asked to");
  // These two are for the product's own programs and scripts.
  app.add_option("--connection-fd", options.connection)->group("");
  app.add_option("--write-shipped-model", model_file)->group("");

  try {
    app.parse(argc, argv);
    if (model_file.empty()) {
      shortlist::server::run_daemon(options);
    } else {
      shortlist::server::write_shipped_model(model_file);
    }
    return 0;
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  } catch (const std::exception& error) {
    std::cerr << "shortlistd: " << error.what() << '\n';
    return dynamic_cast<const shortlist::kernels::BadInput*>(&error) != nullptr ? 2 : 1;
  }
}

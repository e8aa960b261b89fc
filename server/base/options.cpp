#include "server/base/options.h"

#include <fmt/core.h>
#include <toml++/toml.h>

#include <CLI/CLI.hpp>
#include <algorithm>

#include "datasets/store/store.h"
#include "kernels/base/error.h"
#include "kernels/base/files.h"
#include "kernels/base/home.h"

namespace shortlist::server {
namespace {

namespace fs = std::filesystem;
using kernels::BadInput;

constexpr int64_t kConfigFormat = 1;

void add_access(CLI::App& app, DaemonOptions& options) {
  app.add_option("--listen", options.listen,
                 "unix:PATH or HOST:PORT, once for each (default: a socket in the home)")
      ->type_name("ADDRESS");
  app.add_option("--socket", options.socket, "A unix socket to listen on, besides any --listen")
      ->type_name("FILE");
  app.add_option("--group", options.group, "Open the unix sockets to this group")
      ->type_name("NAME");
  const auto add_file = [&](const char* name, std::string& file, const char* help) {
    app.add_option(name, file, help)->type_name("FILE");
  };
  add_file("--tls-cert", options.tls_cert, "For TCP: the daemon's certificate chain, in PEM");
  add_file("--tls-key", options.tls_key, "For TCP: its private key, in PEM");
  add_file("--token-file", options.token_file, "For TCP: the token that callers must send");
  add_file("--client-ca", options.client_ca, "For TCP: who signs callers' certificates, in PEM");
}

void add_work(CLI::App& app, DaemonOptions& options) {
  app.add_option("--store", options.store,
                 "A SQLite file, or postgresql://... (default: a file in the home)")
      ->type_name("URL");
  app.add_option("--workers", options.workers,
                 "Processes that compile for each device (default: by cores and device memory)")
      ->check(CLI::Range(1, 256));
  app.add_option("--max-queue", options.max_queue, "Requests that may wait for each device")
      ->check(CLI::Range(0, 128))
      ->capture_default_str();
  const auto add_seconds = [&](const char* name, Seconds& limit, const char* help) {
    app.add_option_function<double>(
           name, [&limit](double value) { limit = Seconds(value); }, help)
        ->check(CLI::Range(1e-3, 1e6))
        ->type_name("SECONDS")
        ->default_val(limit.count());
  };
  add_seconds("--compile-timeout", options.limits.compile, "For one build, unless a request says");
  add_seconds("--trial-timeout", options.limits.trial, "For one run, unless a request says");
  add_seconds("--idle-timeout", options.most_idle,
              "After which OpenCL's compiling workers end, and free their memory");
  app.add_option("--worker-memory", options.limits.memory_mib,
                 "For a worker, besides the problem's buffers, unless a request says")
      ->check(CLI::Range(1, 1 << 30))
      ->type_name("MIB")
      ->capture_default_str();
  app.add_option("--worker-env", options.worker_env,
                 "An environment variable that workers get, besides the drivers' own")
      ->type_name("NAME");
  app.add_option("--drain-seconds", options.drain_seconds, "For requests to end after SIGTERM")
      ->check(CLI::Range(0.0, 1e6))
      ->capture_default_str();
  app.add_flag("--retrain,!--no-retrain", options.retrain,
               "Train when the store has grown (the default), or only when asked to");
  app.add_option("--metrics", options.metrics, "Serve Prometheus metrics here, over plain HTTP")
      ->type_name("HOST:PORT");
  app.add_option("--log-format", options.log_format, "How to log")
      ->check(CLI::IsMember({"text", "json"}))
      ->capture_default_str();
  // These are for the product's own programs, scripts and tests.
  app.add_option("--check-seconds", options.check_seconds)->group("");
  app.add_option("--connection-fd", options.connection)->group("");
  app.add_option("--write-shipped-model", options.shipped_model_file)->group("");
}

// A path in the config file starts from that file's folder.
std::string anchored(const CLI::Option& option, const std::string& value, const fs::path& folder) {
  const auto after = [&](size_t prefix) {
    return value.substr(0, prefix) + (folder / value.substr(prefix)).string();
  };
  if (value.empty()) return value;
  if (option.get_type_name() == "FILE") return after(0);
  if (option.check_lname("listen") && value.starts_with("unix:")) return after(5);
  if (!option.check_lname("store") || value.find("://") != std::string::npos) return value;
  return after(value.starts_with("sqlite:") ? 7 : 0);
}

std::string as_argument(const toml::node& value) {
  if (const auto text = value.value_exact<std::string>()) return *text;
  if (const auto flag = value.value_exact<bool>()) return *flag ? "true" : "false";
  if (const auto number = value.value<double>()) return fmt::format("{}", *number);
  throw BadInput("it takes text, a number, true or false, or a list of those");
}

void apply_setting(CLI::App& app, std::string key, const toml::node& value,
                   const fs::path& folder) {
  if (key == "format") {
    if (value.value<int64_t>() == kConfigFormat) return;
    throw BadInput(fmt::format("this version of Shortlist reads format {}", kConfigFormat));
  }
  std::ranges::replace(key, '_', '-');
  CLI::Option* option = app.get_option_no_throw("--" + key);
  if (option == nullptr || option->get_group() != "Settings" || key == "no-retrain") {
    throw BadInput("there is no such setting. Those in `shortlistd --help` go at the top level");
  }
  if (!option->empty()) return;
  if (const toml::array* items = value.as_array()) {
    for (const toml::node& item : *items) {
      option->add_result(anchored(*option, as_argument(item), folder));
    }
  } else {
    option->add_result(anchored(*option, as_argument(value), folder));
  }
  if (!option->empty()) option->run_callback();
}

void apply_config(CLI::App& app, const fs::path& file) {
  toml::table settings;
  try {
    settings = toml::parse(kernels::read_text_file(file));
  } catch (const toml::parse_error& error) {
    // The parser's own words may quote a password.
    throw BadInput(fmt::format(
        "{}:{}:{}: this is not TOML. Write each setting once, as name = value, with text in "
        "straight quotes",
        file.string(), error.source().begin.line, error.source().begin.column));
  }
  for (const auto& [key, value] : settings) {
    try {
      apply_setting(app, std::string(key.str()), value, fs::absolute(file).parent_path());
    } catch (const std::runtime_error& error) {
      throw BadInput(fmt::format("{}:{}: '{}': {}", file.string(), value.source().begin.line,
                                 key.str(), error.what()));
    }
  }
}

}  // namespace

std::optional<DaemonOptions> read_options(int argc, const char* const* argv) {
  DaemonOptions options;
  std::string config;
  CLI::App app(
      "The Shortlist daemon. It runs in the foreground, with its state in SHORTLIST_HOME.");
  app.footer("Example:\n  shortlistd --listen unix:/run/shortlist/shortlistd.sock --group video");
  app.set_version_flag("--version", SHORTLIST_VERSION);
  app.add_option("--config", config, "Settings in TOML (default: shortlistd.toml in the home)")
      ->type_name("FILE");
  app.option_defaults()->group("Settings");
  add_access(app, options);
  add_work(app, options);
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    throw BadInput(fmt::format("{}; see --help", error.what()));
  }
  if (datasets::is_postgres_url(options.store) && datasets::has_password(options.store)) {
    throw BadInput(
        "--store holds a password, which every user can see in the command line. Put it in "
        "~/.pgpass, or put the URL in the config file");
  }
  const fs::path usual = kernels::home_folder() / "shortlistd.toml";
  if (!config.empty() || fs::exists(usual))
    apply_config(app, config.empty() ? usual : fs::path(config));
  if (!options.socket.empty() &&
      std::ranges::count(options.listen, "unix:" + options.socket) == 0) {
    options.listen.push_back("unix:" + options.socket);
  }
  return options;
}

}  // namespace shortlist::server

// The command line: its words, and the exit status.

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <iostream>

#include "client/cli/commands/commands.h"
#include "client/cli/completion.h"
#include "client/cli/flag_values.h"
#include "client/cli/terminal.h"
#include "kernels/base/did_you_mean.h"
#include "kernels/base/error.h"
#include "kernels/spec/problem_text.h"
#include "shortlist/error.h"

namespace shortlist::cli {
namespace {

constexpr int kJobFailed = 1;
constexpr int kBadInput = 2;

using Text = const std::string&;

// `read` gets each value. A name without dashes is a positional argument.
CLI::Option* option(CLI::App* app, Text name, Text value_name, Text help,
                    const std::function<void(Text)>& read) {
  const auto read_all = [name, read](const CLI::results_t& values) {
    for (Text value : values) {
      try {
        read(value);
      } catch (const Expected& expected) {
        throw kernels::BadInput(fmt::format("{} takes {}, not '{}'", name, expected.what(), value));
      }
    }
    return true;
  };
  return app->add_option(name, read_all, help)->type_name(value_name);
}

CLI::Option* option(CLI::App* app, Text name, Text value_name, Text help, std::string& value) {
  return option(app, name, value_name, help, [&value](Text text) { value = text; });
}

class CommandLine {
 public:
  CommandLine() {
    app_.fallthrough()->require_subcommand(0, 1);
    app_.set_version_flag("--version", SHORTLIST_VERSION);
    app_.add_flag("--json", options_.json, "Print one JSON value");
    option(&app_, "--server", "ADDRESS",
           "The daemon, such as unix:/path (default: SHORTLIST_SERVER, else the one running in "
           "SHORTLIST_HOME, else an embedded one)",
           options_.server);
    option(&app_, "--device", "DEVICE",
           "An index, cpu, gpu or part of a name (default: the first GPU, else the first device)",
           [this](Text text) { options_.devices.push_back(utf8(text)); })
        ->take_all()
        ->envname("SHORTLIST_DEVICE");
    add_search_commands();
    add_inventory_commands();
    add_file_commands();
    add_model_commands();
    add_store_commands();
    app_.footer("Example:\n  shortlist tune gemm --problem m=512,n=512,k=512");
  }

  void run(int argc, char** argv) {
    if (argc > 1 && argv[1] == kCompleteCommand) {
      print_completions(app_, {argv + 2, argv + argc});
      return;
    }
    try {
      app_.parse(argc, argv);
    } catch (const CLI::Success& request) {
      app_.exit(request);
      return;
    } catch (const CLI::ParseError& error) {
      throw kernels::BadInput(explain_mistake(error));
    }
    if (command_ == nullptr) throw kernels::BadInput("name a command\n\n" + app_.help());
    if (options_.devices.size() > 1 && command_ != pad) {
      throw kernels::BadInput("--device is given twice, and only pad takes several");
    }
    Daemon daemon(options_.server);
    try {
      command_(options_, daemon);
    } catch (const Error&) {
      if (daemon.disconnect() != kBadInput) throw;
      throw kernels::BadInput("the embedded daemon refused its settings");
    }
  }

 private:
  std::string explain_mistake(const CLI::ParseError& error) {
    const std::vector<CLI::App*> chosen = app_.get_subcommands();
    const std::vector<std::string> extras = app_.remaining(/*recurse=*/true);
    std::vector<std::string> known;
    if (!extras.empty() && extras[0].starts_with("--")) {
      for (const CLI::App* app : {&app_, chosen.empty() ? &app_ : chosen[0]}) {
        for (const CLI::Option* option : app->get_options()) {
          if (option->nonpositional() && std::ranges::count(known, option->get_name()) == 0) {
            known.push_back(option->get_name());
          }
        }
      }
      const std::string name = extras[0].substr(0, extras[0].find('='));
      return fmt::format("unknown option {}: {}", name, kernels::suggest_spelling(name, known));
    }
    if (!extras.empty() && chosen.empty()) {
      for (const CLI::App* app : app_.get_subcommands({})) known.push_back(app->get_name());
      return fmt::format("unknown command '{}': {}", extras[0],
                         kernels::suggest_spelling(extras[0], known));
    }
    return fmt::format("{}\nSee: shortlist {}--help", error.what(),
                       chosen.empty() ? "" : chosen[0]->get_name() + " ");
  }

  CLI::App* add(Text name, Command command, Text summary, Text example,
                CLI::App* parent = nullptr) {
    CLI::App* app = (parent != nullptr ? parent : &app_)->add_subcommand(name, summary);
    app->footer(
        "Every command also takes --json, --server and --device.\n\nExample:\n  shortlist " +
        example);
    app->preparse_callback([this, command](size_t) { command_ = command; });
    return app;
  }

  void add_problem(CLI::App* app, Text help) {
    option(app, "--problem", "KEY=VALUE,...", help, [this](Text text) {
      options_.problems.push_back(kernels::parse_problem(utf8(text)));
    })->take_all();
  }

  void add_kernel(CLI::App* app, Text problem_help = "Sizes and options. Each has a default") {
    option(app, "KERNEL", "", "A built-in's name, or a spec file", options_.kernel)->required();
    add_problem(app, problem_help);
  }

  void add_device_file(CLI::App* app) {
    option(app, "--device-file", "FILE", "A device's profile, in place of --device",
           options_.device_file);
  }

  void add_seed_and_seconds(CLI::App* app) {
    option(app, "--seed", "N", "Seeds every random pick (default: 0)",
           [this](Text text) { options_.search.set_seed(parse_whole(text, 0)); });
    option(app, "--seconds", "SECONDS", "Stop after about this long", [this](Text text) {
      options_.search.mutable_budget()->set_seconds(parse_seconds(text));
    });
  }

  void add_search(CLI::App* app) {
    option(app, "--top-k", "K|auto",
           "Configs to time, or auto to stop once little is to be gained (default: 10, and on a "
           "GPU up to about 3 s for a kernel that the model does not know)",
           [this](Text text) {
             v1::Budget& budget = *options_.search.mutable_budget();
             if (CLI::detail::to_lower(text) == "auto") {
               budget.set_automatic(true);
             } else {
               budget.set_top_k(parse_count(text));
             }
           });
    option(app, "--strategy", "NAME", "guided (the default), top-k, exhaustive, random or grouped",
           [this](Text text) { options_.search.set_strategy(utf8(text)); });
    add_seed_and_seconds(app);
  }

  void add_cache(CLI::App* app,
                 Text help = "cold flushes the device's cache before each run (default: warm)") {
    option(app, "--cache", "warm|cold", help, [this](Text text) {
      options_.cache = one_of(text, {"warm", "cold"}) == "cold" ? v1::COLD : v1::WARM;
    });
  }

  void add_objective(CLI::App* app, Text help) {
    option(app, "--objective", "time|energy", help + " (default: time)", [this](Text text) {
      const bool is_energy = one_of(text, {"time", "energy"}) == "energy";
      options_.search.set_objective(is_energy ? v1::ENERGY : v1::TIME);
    });
  }

  void add_all_devices(CLI::App* app) {
    app->add_flag("--all-devices", options_.all_devices,
                  "Share the benchmarks among the node's identical GPUs that are free");
  }

  void add_expected_launches(CLI::App* app) {
    option(app, "--expected-launches", "N", "Minimise the compile time plus this many launches",
           [this](Text text) { options_.search.set_expected_launches(parse_whole(text, 1)); });
  }

  CLI::Option* add_config(CLI::App* app, Text help) {
    return option(app, "--config", "NAME=VALUE,...", help + ". The rest are the defaults",
                  [this](Text text) {
                    options_.config = kernels::parse_config(utf8(text));
                    options_.configs.push_back(options_.config);
                  });
  }

  void add_limits(CLI::App* app) {
    option(app, "--trial-timeout", "SECONDS", "The longest that one run of a config may take",
           [this](Text text) { options_.limits.set_trial_seconds(parse_seconds(text)); });
    option(app, "--compile-timeout", "SECONDS", "The longest that one build may take",
           [this](Text text) { options_.limits.set_compile_seconds(parse_seconds(text)); });
    option(app, "--worker-memory", "MIB", "The most that a worker may use besides the buffers",
           [this](Text text) { options_.limits.set_worker_memory_mib(parse_count(text)); });
  }

  void add_kernel_filter(CLI::App* app) {
    option(app, "--kernel", "NAME", "Only kernels of this name",
           [this](Text text) { options_.kernel = utf8(text); });
  }

  void read_shard(std::string_view text) {
    const std::string expected = "I/COUNT with I from 0 to COUNT - 1, as in 0/4";
    const size_t slash = text.find('/');
    if (slash == std::string_view::npos) throw Expected(expected);
    options_.shard_index = parse_number<uint32_t>(text.substr(0, slash), 0, expected);
    options_.shard_count = parse_number<uint32_t>(text.substr(slash + 1), 1, expected);
    if (options_.shard_index >= options_.shard_count) throw Expected(expected);
  }

  void add_search_commands() {
    CLI::App* app = add("tune", tune, "Time the model's shortlist, and store the best config",
                        "tune gemm --problem m=512,n=512,k=512 --top-k 10");
    add_kernel(app);
    add_search(app);
    add_cache(app);
    add_objective(app, "What to minimise for each run");
    add_expected_launches(app);
    add_all_devices(app);
    add_limits(app);
    option(app, "--deadline", "SECONDS",
           "Settle for the best so far after this long, waiting included",
           [this](Text text) { options_.deadline_seconds = parse_seconds(text); });
    app->add_flag("--force", options_.force, "Measure afresh, whatever is stored");

    app = add("predict", predict, "Show the model's shortlist, and time nothing",
              "predict gemm --problem m=4096,n=64,k=4096 --top-k 5");
    add_kernel(app);
    option(app, "--top-k", "K", "Configs to show (default: 10)",
           [this](Text text) { options_.search.mutable_budget()->set_top_k(parse_count(text)); });
    add_device_file(app);

    app = add("explain", explain, "Show a kernel's features, and what drove the ranking",
              "explain gemm --problem m=512,n=512,k=512");
    add_kernel(app);
    add_device_file(app);
    add_config(app, "In place of the first pick");

    app = add("measure", measure, "Verify and time the configs that you name",
              "measure saxpy.toml --config GROUP=64,TILE=2 --config GROUP=256");
    add_kernel(app);
    add_config(app, "Repeat it for each config")->required()->take_all();
    add_cache(app);
    add_objective(app, "energy measures that too");
    add_limits(app);

    app = add("collect", collect, "Time a sample of the space, for training",
              "collect gemm --samples 200 --problem m=256 --problem m=2048 --shard 0/4");
    add_kernel(app, "Sizes and options. Repeat it to sweep several problems with the same builds");
    option(app, "--samples", "N", "Configs in each problem's sweep", [this](Text text) {
      options_.samples = parse_count(text);
    })->required();
    option(app, "--shard", "I/COUNT", "Run only this part of the sweep. I starts at 0",
           [this](Text text) { read_shard(text); });
    app->add_flag("--guided", options_.guided, "Sample the model's leaders, not the whole space");
    app->add_flag("--by-variant", options_.by_variant, "Give each variant an equal share");
    app->add_flag("--no-pack", options_.no_packing,
                  "Build each config alone, and record its compile time");
    add_seed_and_seconds(app);
    add_cache(app);
    add_all_devices(app);
    add_limits(app);

    app = add("pad", pad, "Measure which padding to allocate matrices with",
              "pad gemm fft --problem m=1000,n=1000,k=1000\n\n"
              "Several kernels, or --device more than once, get one compromise.");
    option(app, "KERNEL", "", "Built-ins' names, or spec files",
           [this](Text text) { options_.kernels.push_back(text); })
        ->required()
        ->expected(1, -1)
        ->allow_extra_args()
        ->take_all();
    add_problem(app, "Sizes and options. Each kernel gets those that it has");
    add_search(app);
    add_cache(app);
    add_limits(app);

    app = add("suggest", suggest, "Search with times that the caller measures",
              "suggest kernel.json --top-k 20 --device-file a100.json\n\n"
              R"(It prints {"config": {...}} and reads {"time_ms": 1.25} or {"failed": "why"},)"
              "\na line each, in turns. Its last line is {\"best\": ...}.");
    add_kernel(app);
    add_search(app);
    add_device_file(app);
    app->add_flag("--no-store", options_.no_store, "Do not store the times as trials");
  }

  void add_inventory_commands() {
    add("devices", list_devices, "List the OpenCL devices", "devices --json");
    add("kernels", list_kernels, "List the built-in kernels", "kernels");
    add("status", show_status, "Show what is stored, and the active model", "status");
    add_kernel(add("space", show_space, "Count a kernel's configs", "space gemm"));
    add("doctor", doctor, "Check the drivers, the daemon, the store and the model", "doctor");
    CLI::App* app = add("completion", print_completion_script, "Print a shell's completion script",
                        "completion bash > ~/.local/share/bash-completion/completions/shortlist");
    option(app, "SHELL", "bash|zsh|fish", "The shell", [this](Text text) {
      options_.format = one_of(text, {"bash", "zsh", "fish"});
    })->required();
  }

  void add_file_commands() {
    CLI::App* app =
        add("init", draft_spec, "Draft a spec from a kernel's signature", "init blur.cl");
    option(app, "FILE", "", "OpenCL C source", options_.file)->required();
    option(app, "--kernel", "NAME", "Which kernel, if the file has several", options_.kernel);
    option(app, "-o,--output", "FILE", "The new spec (default: FILE, ending in .toml)",
           options_.output);

    app = add("import", import_timings, "Store the timings in a file",
              "import cache.json.gz --spec kernel.json --device-file a100.json");
    option(app, "FILE", "", "Kernel Tuner, T4, KTT or CLBlast results, or CSV, plain or gzipped",
           options_.file)
        ->required();
    option(app, "--spec", "KERNEL", "The kernel that was timed", options_.kernel);
    add_problem(app, "The problem that was timed");
    option(app, "--device-file", "FILE", "The device that it ran on", options_.device_file);

    app = add("export", export_timings, "Print the stored trials, or a C header of the choices",
              "export --format csv > trials.csv");
    option(app, "--format", "t4|csv|header", "What to print", [this](Text text) {
      options_.format = one_of(text, {"t4", "csv", "header"});
    })->required();
    add_kernel_filter(app);
    add_cache(app, "A header has the choices for this state of the cache (default: warm)");
    add_objective(app, "A header has the choices for this objective");

    app =
        add("report", report, "Write a page of charts that works offline", "report -o report.html");
    option(app, "-o,--output", "FILE", "The page", options_.output)->required();
    add_kernel_filter(app);
  }

  void add_store_commands() {
    CLI::App* choices =
        add("choices", list_choices, "List the stored choices, pin one, or forget some", "choices");
    add_kernel_filter(choices);
    add("list", list_choices, "List the choices", "choices list --kernel gemm", choices);
    CLI::App* app = add("forget", forget_choices, "Forget choices, and keep their trials",
                        "choices forget 3fa9c2d1", choices);
    option(app, "ID", "", "The start of a choice's id",
           [this](Text text) { options_.ids.push_back(text); })
        ->expected(1, -1)
        ->allow_extra_args()
        ->take_all();
    add_kernel_filter(app);
    app->add_flag("--all", options_.all, "Every choice");

    app = add("pin", pin_choice, "Verify a config that you name, and make it the choice",
              "choices pin saxpy.toml --config GROUP=64,TILE=2", choices);
    add_kernel(app);
    add_config(app, "The config")->required();
    add_cache(app);
    add_objective(app, "Whose choice it becomes");
    add_expected_launches(app);
    add_limits(app);

    CLI::App* store =
        add("store", nullptr, "Prune, back up or move the store", "store backup today.db");
    store->require_subcommand(1);
    app = add("prune", prune_trials, "Delete old trials, and keep the choices",
              "store prune --older-than 90", store);
    option(app, "--older-than", "DAYS", "The age from which trials go", [this](Text text) {
      options_.days = parse_number(text, 0.0, "a number of days");
    })->required();
    add_kernel_filter(app);
    app =
        add("backup", back_up, "Copy the store while it is in use", "store backup today.db", store);
    option(app, "FILE", "", "The new SQLite file", options_.output)->required();
    app = add("move", move_store, "Add a SQLite store's contents to a PostgreSQL database",
              "store move postgresql://db.example.org/shortlist", store);
    option(app, "URL", "", "The database", options_.output)->required();
    option(app, "--from", "FILE", "The SQLite store (default: the home's)", options_.file);
  }

  void add_model_commands() {
    add("train", train, "Train a model on the shipped timings and the stored trials", "train");

    CLI::App* app = add("evaluate", evaluate, "Replay searches on timings held out of training",
                        "evaluate --hold-out device --include-shipped");
    option(app, "--hold-out", "problem|device|kernel",
           "What the model has not seen (default: problem)", [this](Text text) {
             const std::string name = one_of(text, {"problem", "device", "kernel"});
             if (name == "device") options_.hold_out = v1::Evaluation::DEVICE;
             if (name == "kernel") options_.hold_out = v1::Evaluation::KERNEL;
           });
    app->add_flag("--include-shipped", options_.include_shipped, "Score the shipped timings too");
    app->add_flag("--without-source-features", options_.without_source_features,
                  "Leave out the features that come from source analysis");

    CLI::App* models =
        add("models", list_models, "List the models, or switch to another", "models");
    add("list", list_models, "List the models", "models list", models);
    app =
        add("activate", activate_model, "Use this model from now on", "models activate 2", models);
    option(app, "VERSION", "", "0 is the shipped model", [this](Text text) {
      options_.model_version = parse_number<uint32_t>(text, 0, "a model's number");
    })->required();
    add("rollback", activate_model, "Go back to the model before the active one", "models rollback",
        models);
  }

  CLI::App app_{"Tunes OpenCL and CUDA kernels by timing only the configs that a model shortlists.",
                "shortlist"};
  Options options_;
  Command command_ = nullptr;
};

}  // namespace
}  // namespace shortlist::cli

int main(int argc, char** argv) {
  using namespace shortlist;
  try {
    cli::CommandLine().run(argc, argv);
    if (!std::cout.flush()) throw std::runtime_error("the output could not be written");
    return 0;
  } catch (const kernels::BadInput& error) {
    cli::print_error(error.what());
    return cli::kBadInput;
  } catch (const Error& error) {
    cli::print_error(error.what());
    return error.code() == Error::Code::kBadInput ? cli::kBadInput : cli::kJobFailed;
  } catch (const std::exception& error) {
    cli::print_error(error.what());
    return cli::kJobFailed;
  }
}

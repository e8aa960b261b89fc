// The command that checks an installation, and says how to mend it.

#include <dlfcn.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <boost/algorithm/string/trim.hpp>
#include <fstream>
#include <functional>
#include <nlohmann/json.hpp>

#include "client/cli/commands/commands.h"
#include "client/cli/json.h"
#include "client/cli/layout.h"
#include "client/cli/terminal.h"
#include "kernels/base/backend.h"
#include "kernels/base/files.h"
#include "kernels/base/posix.h"
#include "shortlist/error.h"

namespace shortlist::cli {
namespace {

namespace fs = std::filesystem;

// The store's check reads all of it.
constexpr double kPatienceSeconds = 120;

struct Finding {
  std::string check;
  // "ok", "warning" or "failed".
  std::string status;
  std::string detail;
  std::string remedy = {};
};
using Findings = std::vector<Finding>;

// Takes what another process writes.
class Transcript {
 public:
  int descriptor() const { return file_.number(); }
  std::string text() const {
    std::ifstream file(fmt::format("/proc/self/fd/{}", descriptor()));
    return boost::trim_copy(std::string(std::istreambuf_iterator<char>(file), {}));
  }

 private:
  kernels::Descriptor file_{memfd_create("transcript", MFD_CLOEXEC)};
};

// Empty if the library loads. A child tries it, since a broken driver may crash or hang.
std::string why_it_does_not_load(const std::string& library) {
  const Transcript transcript;
  const pid_t child = fork();
  if (child < 0) kernels::throw_errno("fork");
  if (child == 0) {
    alarm(30);
    if (dlopen(library.c_str(), RTLD_LAZY | RTLD_LOCAL) != nullptr) _exit(0);
    dprintf(transcript.descriptor(), "%s", dlerror());
    _exit(1);
  }
  int status = 0;
  waitpid(child, &status, 0);
  return WIFSIGNALED(status) ? "it crashes or hangs when it is loaded" : transcript.text();
}

Finding check_icd_file(const fs::path& file) {
  // The loader takes the line as it is, a carriage return included.
  std::string library;
  std::getline(std::ifstream(file), library);
  const std::string why =
      library.empty() ? "it is empty or cannot be read" : why_it_does_not_load(library);
  if (why.empty()) return {"ICD file", "ok", fmt::format("{} names {}", file.string(), library)};
  return {"ICD file", "warning", fmt::format("{}: {}", file.string(), why),
          "install that driver or remove the file. It must hold just the library's name, in ASCII "
          "with a Unix line end"};
}

void check_icd_files(Findings& findings) {
  fs::path place = kernels::environment_variable("OCL_ICD_VENDORS");
  if (place.empty()) place = "/etc/OpenCL/vendors";
  std::vector<fs::path> files;
  std::error_code absent;
  // The loader also takes the path of a driver's library.
  if (place.extension() != ".icd" && is_regular_file(place, absent)) {
    const std::string why = why_it_does_not_load(place);
    findings.push_back(why.empty() ? Finding{"ICD file", "ok", place.string() + " loads"}
                                   : Finding{"ICD file", "warning", place.string() + ": " + why,
                                             "mend that driver, or unset OCL_ICD_VENDORS"});
    return;
  }
  for (const auto& entry : fs::directory_iterator(place, absent)) {
    if (entry.path().extension() == ".icd") files.push_back(entry.path());
  }
  if (place.extension() == ".icd" && fs::exists(place, absent)) files.push_back(place);
  std::ranges::sort(files);
  for (const fs::path& file : files) findings.push_back(check_icd_file(file));
  if (files.empty()) {
    findings.push_back({"ICD file", "warning", "there is none in " + place.string(),
                        "install your GPU's OpenCL driver, or pocl-opencl-icd for the CPU"});
  }
}

void check_devices(const client::Connection& daemon, Findings& findings) {
  const v1::ListDevicesResponse response = daemon.list_devices(/*skip_probe=*/true);
  for (const v1::Device& device : response.devices()) {
    findings.push_back(
        {"device", "ok",
         fmt::format("{}, {} driver {}", device.name(),
                     kernels::backend_title(kernels::backend_of(device)), device.driver())});
  }
  for (const v1::BackendStatus& status : response.backends()) {
    const std::string title = kernels::backend_title(status.backend());
    for (const std::string& part : status.found()) findings.push_back({title, "ok", part});
    for (const std::string& part : status.missing()) {
      findings.push_back({title, "warning", part, "do as that says, unless you tune no " + title});
    }
  }
  for (const std::string& note : response.notes()) {
    findings.push_back({"driver", "warning", "a driver needs attention", note});
  }
  if (response.devices().empty()) {
    findings.push_back({"device", "failed", "the daemon sees no device",
                        "install and register a driver, let the daemon's user open the GPU (often "
                        "the groups video and render), and restart the daemon"});
  }
}

void check_store(const Options& options, const client::Connection& daemon, Findings& findings) {
  const v1::GetStatusResponse status = daemon.get_status(/*check_store=*/true);
  findings.push_back({"store", "ok",
                      fmt::format("{} is sound, with {} trials and {} choices", status.store(),
                                  status.trials(), status.choices())});
  findings.push_back({"store", "ok", "it is " + Layout(status, options.server).description});
}

void check_model(const client::Connection& daemon, Findings& findings) {
  const v1::GetStatusResponse status = daemon.get_status();
  const std::string notes = fmt::format("{}", fmt::join(status.notes(), "; "));
  if (!status.has_model()) {
    findings.push_back({"model", "failed", "none can be loaded: " + notes,
                        "install Shortlist again, or run `shortlist train`"});
    return;
  }
  findings.push_back({"model", notes.empty() ? "ok" : "warning",
                      fmt::format("version {}, trained on {} trials{}{}", status.model().version(),
                                  status.model().trials(), notes.empty() ? "" : ": ", notes),
                      notes.empty() ? "" : "if a model is refused, run `shortlist train`"});
}

// False if there is none to ask the rest of.
bool check_daemon(Daemon& daemon, const Transcript& log, Findings& findings) {
  try {
    const std::string version = daemon.connect(log.descriptor())
                                    .bounded(client::Bounds::within(kPatienceSeconds))
                                    .get_status()
                                    .version();
    if (daemon.is_embedded()) {
      findings.push_back({"daemon", "warning", "none is running, so each command starts its own",
                          "for apps, run shortlistd, or set SHORTLIST_SERVER to a running one"});
    } else if (version != SHORTLIST_VERSION) {
      findings.push_back(
          {"daemon", "warning",
           fmt::format("it is version {}, and this is {}", version, SHORTLIST_VERSION),
           "restart it, so that it runs the installed version"});
    } else {
      findings.push_back({"daemon", "ok", "version " + version + " answers"});
    }
    return true;
  } catch (const std::runtime_error& error) {
    const std::string said = log.text();
    findings.push_back(
        {"daemon", "failed", said.empty() ? error.what() : "none can start: " + said,
         "mend that first: the devices, the store and the model are checked through it"});
    return false;
  }
}

void print_findings(const Options& options, const Findings& findings) {
  Json list = Json::array();
  for (const auto& [check, status, detail, remedy] : findings) {
    list.push_back(
        {{"check", check}, {"status", status}, {"detail", printable(detail)}, {"remedy", remedy}});
    if (options.json) continue;
    print_line(fmt::format("{:<8} {:<9} {}", status, check, detail));
    if (!remedy.empty()) print_line(fmt::format("{:19}To mend it: {}", "", remedy));
  }
  if (options.json) print_json(list);
}

}  // namespace

void doctor(const Options& options, Daemon& daemon) {
  Findings findings;
  // First, while this process has no other thread to upset fork().
  check_icd_files(findings);
  if (const Transcript log; check_daemon(daemon, log, findings)) {
    const auto attempt = [&](const char* name, const auto& check, const char* remedy) {
      try {
        check(daemon.connect().bounded(client::Bounds::within(kPatienceSeconds)), findings);
      } catch (const Error& error) {
        findings.push_back({name, "failed", error.what(), remedy});
      }
    };
    attempt("device", check_devices,
            "remove the ICD file of any broken driver, and restart the daemon");
    attempt("store", std::bind_front(check_store, std::cref(options)),
            "bring the database back or, for a damaged file, stop the daemon and put a backup in "
            "its place");
    attempt("model", check_model, "mend the store first");
  }
  print_findings(options, findings);
  const auto failed = std::ranges::count(findings, "failed", &Finding::status);
  if (failed > 0) throw std::runtime_error(fmt::format("{} of the checks failed", failed));
}

}  // namespace shortlist::cli

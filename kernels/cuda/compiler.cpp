#include "kernels/cuda/compiler.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <set>

#include "kernels/cuda/compiler_input.h"
#include "kernels/cuda/confinement.h"
#include "kernels/cuda/driver.h"
#include "kernels/cuda/host_headers.h"

namespace shortlist::kernels::cuda {
namespace {

// Of nvrtcResult. Any other failure is not the program's.
constexpr int kInvalidOption = 5;
constexpr int kCompilationFailed = 6;

// Where there is no driver to ask. It is the latest that has been tested.
constexpr int kUsualMajor = 13;
// From Hopper on, instructions such as wgmma need the architecture's own "a" target.
constexpr int kFirstSpecificTarget = 90;

// The number after `start`, as in "sm_90" or "CUDA 13.0".
int number_after(std::string_view text, std::string_view start, int otherwise) {
  if (text.starts_with(start)) std::from_chars(&text[start.size()], text.end(), otherwise);
  return otherwise;
}

// For the errors whose own words do not lead to their cause.
std::string advice(const std::string& log) {
  const auto has = [&](const char* words) { return log.find(words) != std::string::npos; };
  if (has("__nv_name_map")) {
    return "\nCheck the launch's `kernel`: it needs a kernel's name, and any template arguments "
           "must be values, types, parameters or names in [define]";
  }
  if (has("device-side kernel launch") || has("\"cudaMalloc\"") || has("\"iostream\"")) {
    return "\nOnly device code can be compiled: put host code under #ifndef __CUDACC_RTC__";
  }
  return has("is undefined")
             ? "\nIf that is a parameter, a template declares its name, and so it is no macro"
             : "";
}

// NVRTC only warns, and then every config would be the source's own.
void refuse_redefinitions(const std::string& log, const std::string& options) {
  constexpr std::string_view kWarning = "incompatible redefinition of macro \"";
  for (size_t at = log.find(kWarning); at != std::string::npos; at = log.find(kWarning, at + 1)) {
    const size_t start = at + kWarning.size();
    const std::string name = log.substr(start, log.find('"', start) - start);
    if (options.find("-D" + name + "=") == std::string::npos) continue;
    throw CompileError(fmt::format(
        "error: the source's own #define of {0} overrides the spec's; put it under #ifndef {0}",
        name));
  }
}

std::vector<const char*> pointers_to(const std::vector<std::string>& texts) {
  std::vector<const char*> pointers(texts.size());
  std::ranges::transform(texts, pointers.begin(), &std::string::c_str);
  return pointers;
}

// Spack, Nix and uv can make a toolkit of a link for each file.
std::vector<std::filesystem::path> with_link_targets(
    const std::vector<std::filesystem::path>& folders) {
  namespace fs = std::filesystem;
  std::set<fs::path> all(folders.begin(), folders.end());
  for (const fs::path& folder : folders) {
    for (const auto& entry :
         fs::recursive_directory_iterator(folder, fs::directory_options::skip_permission_denied)) {
      if (!entry.is_symlink() || !entry.exists()) continue;
      const fs::path target = fs::canonical(entry);
      all.insert(entry.is_directory() ? target : target.parent_path());
    }
  }
  return {all.begin(), all.end()};
}

}  // namespace

struct Compiler::Library {
  explicit Library(const std::filesystem::path& file)
      : handle(dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL)) {
    // NOLINTNEXTLINE(concurrency-mt-unsafe): glibc keeps the error for each thread
    if (handle == nullptr) throw Unavailable(fmt::format("NVRTC does not load: {}", dlerror()));
    call("nvrtcVersion", &major, &minor);
    // NVRTC opens this by its name alone, and its folder need not be one that the loader searches.
    const std::string builtins = fmt::format("libnvrtc-builtins.so.{}.{}", major, minor);
    dlopen((file.parent_path() / builtins).c_str(), RTLD_NOW | RTLD_LOCAL);
  }

  template <typename Result = int, typename... Arguments>
  Result attempt(const char* name, Arguments... arguments) const {
    void* function = dlsym(handle, name);
    if (function == nullptr) throw Unavailable(fmt::format("this NVRTC has no {}", name));
    return reinterpret_cast<Result (*)(Arguments...)>(function)(arguments...);
  }
  void check(const char* name, int status) const {
    if (status == 0) return;
    throw std::runtime_error(
        fmt::format("{}: {}", name, attempt<const char*>("nvrtcGetErrorString", status)));
  }
  template <typename... Arguments>
  void call(const char* name, Arguments... arguments) const {
    check(name, attempt(name, arguments...));
  }
  // Through the pair of functions, such as nvrtcGetPTXSize and nvrtcGetPTX.
  std::string get(const std::string& name, void* program) const {
    size_t size = 0;
    call((name + "Size").c_str(), program, &size);
    std::string bytes(size, '\0');
    if (size > 0) call(name.c_str(), program, bytes.data());
    return bytes;
  }

  void* handle;
  int major = 0;
  int minor = 0;
};

Compiler::Compiler(const v1::Device& device)
    : toolkit_(find_toolkit(number_after(device.platform(), "CUDA ", kUsualMajor))),
      library_(std::make_shared<const Library>(toolkit_.nvrtc)) {
  int count = 0;
  library_->call("nvrtcGetNumSupportedArchs", &count);
  std::vector<int> known(count);
  library_->call("nvrtcGetSupportedArchs", known.data());
  const int wanted = number_after(device.architecture(), "sm_", std::ranges::max(known));
  std::erase_if(known, [&](int architecture) { return architecture > wanted; });
  if (known.empty()) {
    throw Unavailable(
        fmt::format("NVRTC {}, at {}, no longer compiles for {}; set CUDA_HOME to "
                    "an older toolkit",
                    version(), toolkit_.nvrtc.string(), device.architecture()));
  }
  // Even for PTX the target is a real one, so that the log has an estimate of the registers.
  const int target = std::ranges::max(known);
  makes_ptx_ = target != wanted;
  options_ = {fmt::format("-arch=sm_{}{}", target,
                          !makes_ptx_ && target >= kFirstSpecificTarget ? "a" : ""),
              "--ptxas-options=-v",
              // Or a constant table, or a constexpr function with no `__device__`, is an error.
              "-default-device"};
  // From 12.9 on it has a cache, for which it starts the driver, and whose hits have no log.
  if (std::pair(library_->major, library_->minor) >= std::pair(12, 9)) {
    options_.emplace_back("--no-cache");
  }
  for (const std::filesystem::path& folder : toolkit_.include_folders) {
    options_.push_back("-I" + folder.string());
  }
  readable_folders_ = with_link_targets(toolkit_.include_folders);
}

std::string Compiler::version() const {
  return fmt::format("{}.{}", library_->major, library_->minor);
}

std::string Compiler::compile(v1::Program& program) const {
  CompilerInput input = compiler_input(program);
  input.options.insert(input.options.end(), options_.begin(), options_.end());
  std::vector<const char*> header_names;
  std::vector<const char*> header_texts;
  for (const auto& [name, text] : host_headers()) {
    header_names.push_back(name);
    header_texts.push_back(text);
  }
  void* created = nullptr;
  library_->call("nvrtcCreateProgram", &created, input.source.c_str(), "source",
                 static_cast<int>(header_names.size()), header_texts.data(), header_names.data());
  const std::shared_ptr<void> owner(
      created, [this](void* ended) { library_->attempt("nvrtcDestroyProgram", &ended); });
  for (const std::string& name : program.names()) {
    library_->call("nvrtcAddNameExpression", created, name.c_str());
  }
  int status = 0;
  // Thrust's headers include files that macros name, so a source could steer them anywhere.
  run_confined(readable_folders_, [&] {
    status =
        library_->attempt("nvrtcCompileProgram", created, static_cast<int>(input.options.size()),
                          pointers_to(input.options).data());
  });
  std::string log = library_->get("nvrtcGetProgramLog", created);
  std::erase(log, '\0');
  if (status == kInvalidOption || status == kCompilationFailed) {
    if (toolkit_.include_folders.empty() && log.find(" open source file") != std::string::npos) {
      log += fmt::format("\nNo headers of the CUDA toolkit were found beside {}",
                         toolkit_.nvrtc.string());
    }
    throw CompileError(log + advice(log));
  }
  refuse_redefinitions(log, program.build_options());
  library_->check("nvrtcCompileProgram", status);

  program.set_binary(library_->get(makes_ptx_ ? "nvrtcGetPTX" : "nvrtcGetCUBIN", created));
  program.clear_lowered_names();
  for (const std::string& name : program.names()) {
    const char* lowered = nullptr;
    library_->call("nvrtcGetLoweredName", created, name.c_str(), &lowered);
    program.add_lowered_names(lowered);
  }
  return log;
}

}  // namespace shortlist::kernels::cuda

#include "kernels/analysis/plan_source.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "kernels/analysis/cuda/parse_cuda.h"
#include "kernels/analysis/parser/parser.h"
#include "kernels/analysis/parser/predefined.h"

namespace shortlist::kernels::analysis {
namespace {

// Takes the next word, in which double quotes guard spaces.
std::string take_option(std::string_view& options) {
  options.remove_prefix(std::min(options.find_first_not_of(' '), options.size()));
  std::string word;
  for (bool quoted = false; !options.empty() && (quoted || options[0] != ' ');
       options.remove_prefix(1)) {
    if (options[0] == '"') {
      quoted = !quoted;
    } else {
      word += options[0];
    }
  }
  return word;
}

Macros defined_by(std::string_view options) {
  Macros macros;
  while (!options.empty()) {
    const std::string option = take_option(options);
    if (!option.starts_with("-D")) continue;
    const std::string definition = option == "-D" ? take_option(options) : option.substr(2);
    const size_t equals = definition.find('=');
    macros[definition.substr(0, equals)] =
        equals == std::string::npos ? "1" : definition.substr(equals + 1);
  }
  return macros;
}

// Each once, in the order of their first launches.
std::vector<std::string_view> kernel_names(const v1::Plan& plan) {
  std::vector<std::string_view> names;
  for (const v1::PlanLaunch& launch : plan.launches()) {
    if (std::ranges::count(names, launch.kernel()) == 0) names.emplace_back(launch.kernel());
  }
  return names;
}

// As macros, the numbers can stay symbols, so that one parse serves all of a template's instances.
void add_kernels(const v1::Plan& plan, Macros& macros) {
  std::string list;
  int numbers = 0;
  for (std::string_view name : kernel_names(plan)) {
    while (!name.empty()) {
      const size_t length =
          std::max<size_t>(std::ranges::find_if_not(name, is_name_character) - name.begin(), 1);
      std::string word(name.substr(0, length));
      name.remove_prefix(length);
      if (std::isdigit(static_cast<unsigned char>(word[0])) != 0) {
        const std::string macro = "__template_argument_" + std::to_string(numbers++);
        macros[macro] = std::exchange(word, macro);
      }
      list += word;
    }
    list += ';';
  }
  macros[kKernelsMacro] = list;
}

// "sm_90" gives 900.
std::string architecture_macro(const v1::Device& device) {
  constexpr std::string_view kPrefix = "sm_";
  const std::string& name = device.architecture();
  return name.starts_with(kPrefix) ? std::to_string(std::atoi(name.c_str() + kPrefix.size())) + '0'
                                   : kUsualCudaArchitecture;
}

ParseCache opencl_cache(bool has_double, bool has_images) {
  return {predefined_macros(has_double, has_images),
          [](const Preprocessed& text, const Macros& /*macros*/) {
            return Parser::parse(text.tokens);
          }};
}

}  // namespace

Macros macros_of(const v1::Plan& plan, const v1::Device& device) {
  Macros macros = defined_by(plan.program().build_options());
  if (plan.program().backend() == v1::CUDA) {
    macros["__CUDA_ARCH__"] = architecture_macro(device);
    add_kernels(plan, macros);
  }
  return macros;
}

const Function* find_kernel(const Program& program, const v1::Plan& plan,
                            const v1::PlanLaunch& launch) {
  if (plan.program().backend() == v1::CUDA) {
    const std::vector<std::string_view> names = kernel_names(plan);
    const size_t place = std::ranges::find(names, launch.kernel()) - names.begin();
    return place < program.launched.size() ? &program.functions[program.launched[place]] : nullptr;
  }
  const auto found = std::ranges::find(program.functions, launch.kernel(), &Function::name);
  return found == program.functions.end() ? nullptr : &*found;
}

ParseCache& cache_for(v1::Backend backend, const v1::Device& device) {
  static ParseCache cuda(predefined_cuda_macros(), parse_cuda);
  if (backend == v1::CUDA) return cuda;
  static std::array<ParseCache, 4> caches{opencl_cache(false, false), opencl_cache(false, true),
                                          opencl_cache(true, false), opencl_cache(true, true)};
  const bool has_double = !device.has_has_double() || device.has_double();
  const bool has_images = !device.has_has_images() || device.has_images();
  return caches.at((has_double ? 2 : 0) + (has_images ? 1 : 0));
}

}  // namespace shortlist::kernels::analysis

#include <algorithm>

#include "kernels/analysis/cuda/cuda_parser.h"

namespace shortlist::kernels::analysis {
namespace {

// Templates multiply, so a few lines can stand for any amount of code. This is about 0.1 s.
constexpr size_t kMaxSteps = 2'000'000;
constexpr size_t kMaxNodes = 300'000;

}  // namespace

CudaParser::CudaParser(std::span<const std::string> tokens, size_t source_start, Program& program,
                       Constants& constants)
    : Parser(tokens, program),
      source_start_(source_start),
      constants_(constants),
      scope_(make_scope(nullptr)) {}

CudaParser::Detour::Detour(CudaParser& parser, const Context& to)
    : parser_(parser), nesting_(parser.depth_), from_(parser.context()) {
  parser.spend();
  parser.go_to(to);
}

void CudaParser::go_to(const Context& context) {
  position_ = context.position;
  scope_ = context.scope;
  is_deducing_ = context.is_deducing;
  in_angles_ = context.in_angles;
}

void CudaParser::spend(size_t steps) {
  steps_ += steps;
  if (steps_ > kMaxSteps || program_.nodes.size() + scopes_.size() > kMaxNodes) {
    throw AnalysisError("it is too large once its templates are instantiated");
  }
}

Scope* CudaParser::make_scope(Scope* parent) { return &scopes_.emplace_back(Scope{parent}); }

size_t CudaParser::open_scope() {
  scope_ = make_scope(scope_);
  return 0;
}

void CudaParser::close_scope(size_t /*names_before*/) { scope_ = scope_->parent; }

const Entity* CudaParser::find_in(const Scope& scope, std::string_view name) {
  const Nesting nesting(depth_);
  spend();
  if (const auto found = scope.names.find(name); found != scope.names.end()) return &found->second;
  for (const Scope* other : scope.also) {
    if (const Entity* found = find_in(*other, name)) return found;
  }
  return nullptr;
}

const Entity* CudaParser::look_up(std::string_view name) {
  for (const Scope* scope = scope_; scope != nullptr; scope = scope->parent) {
    if (const Entity* found = find_in(*scope, name)) return found;
  }
  return nullptr;
}

// Null unless it is a class that has been defined.
Scope* CudaParser::members_of(const Type* type) const {
  const auto found = classes_.find(type);
  return found != classes_.end() ? found->second.scope : nullptr;
}

Scope* CudaParser::inside(const Entity& entity) const {
  return entity.scope != nullptr ? entity.scope : members_of(entity.type);
}

CudaParser::Name CudaParser::qualified_name() {
  const Nesting nesting(depth_);
  // A name is read once to see whether it is a type, and again for good.
  const std::pair<size_t, const Scope*> start(position_, scope_);
  if (const auto known = read_names_.find(start); known != read_names_.end()) {
    position_ = known->second.second;
    return known->second.first;
  }
  const Scope* within = accept("::") ? &scopes_.front() : nullptr;
  Name name;
  while (true) {
    accept("template");
    if (!at_name()) fail("a name");
    const bool is_dependent = name.entity != nullptr && within == nullptr;
    name = {take()};
    name.entity = is_dependent        ? &dependent_
                  : within != nullptr ? find_in(*within, name.last)
                                      : look_up(name.last);
    finish_name(name);
    if (!accept("::")) break;
    within = name.entity != nullptr ? inside(*name.entity) : nullptr;
    if (within == nullptr && (!is_deducing_ || name.entity == nullptr)) {
      throw AnalysisError("nothing is known of what is in " + std::string(name.last));
    }
  }
  if (position_ > start.first + 1) read_names_[start] = {name, position_};
  return name;
}

// Reads any template arguments.
void CudaParser::finish_name(Name& name) {
  if (name.entity == nullptr) {
    if (const Type* type = name.last == "decltype" ? type_of(*primary()) : cuda_type(name.last)) {
      name.entity = &plain_types_.try_emplace(type, Entity{.type = type}).first->second;
    }
    return;
  }
  if (peek() != "<") return;
  const auto is_template = [](const Deferred* function) {
    return !function->parameters.empty() || function->arguments_position != 0;
  };
  if (name.entity->pattern != nullptr) {
    name.entity = instantiate(*name.entity->pattern, template_arguments());
  } else if (std::ranges::any_of(name.entity->functions, is_template)) {
    name.arguments = template_arguments();
  }
}

// One token, or all that a bracket holds.
void CudaParser::skip_group() {
  int level = 0;
  do {
    spend();
    const std::string_view token = take();
    level += static_cast<int>(is_any(token, "(", "[", "{")) -
             static_cast<int>(is_any(token, ")", "]", "}"));
  } while (level > 0);
}

void CudaParser::skip_angles() {
  const Nesting nesting(depth_);
  expect("<");
  while (!accept_closing_angle()) {
    if (peek() == ";") fail("'>'");
    peek() == "<" ? skip_angles() : skip_group();
  }
}

void CudaParser::skip_to(std::initializer_list<std::string_view> ends) {
  while (std::ranges::count(ends, peek()) == 0) skip_group();
}

bool CudaParser::accept_closing_angle() { return accept(">") || accept(">>"); }

}  // namespace shortlist::kernels::analysis

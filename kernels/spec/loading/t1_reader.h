#pragma once

#include <string>
#include <vector>

#include "kernels/spec/loading/field.h"
#include "kernels/spec/loading/loader.h"

namespace shortlist::kernels {

// Reads T1 specs. One with a ProblemSize means what it does to Kernel Tuner, and any other what it
// does to KTT. docs/specs.md lists the differences.
class T1Reader {
 public:
  using Words = std::vector<std::string>;

  T1Reader(const Field& root, Loader& loader);
  void read();

 private:
  // In t1.cpp.
  void ignore(const std::string& what);
  void sort_keys(const Field& table, const Words& honoured, const Words& known = {});
  static const Field& need(const Field& table, const std::string& key);
  std::string expression(const Field& field);
  void define(const std::string& name, const std::string& text);
  void read_space(const Field& space);
  std::string source_path(const Field& file) const;
  void read_source();
  void read_options();
  void read_sizes();
  std::string as_integer(const std::string& text) const;
  std::string block_size_name(const std::string& usual) const;
  void read_grid();

  // In t1_arguments.cpp.
  void read_arguments();
  std::string buffer_size(const Field& field);
  uint64_t read_fill(const Field& field, v1::Fill& fill);
  void read_buffer(const Field& field, v1::Argument& argument);
  void read_argument(const Field& field);
  void read_shared_memory();
  void read_reference(const Field& field);

  // In t1_cuda.cpp.
  bool is_cuda() const { return spec_.backend() == v1::CUDA; }
  static bool is_cuda_option(const std::string& option);
  void add_shared_bytes(const std::string& bytes);
  void copy_to_symbol(const Field& field, v1::Argument& argument);
  void declare_unroll_factors();
  void drop_surplus_symbols();
  void complete_cuda();

  const Field& root_;
  const Field& kernel_;
  bool for_kernel_tuner_;
  Loader& loader_;
  v1::Spec& spec_;
  v1::Variant& variant_;
  v1::Launch& launch_;
  // Each parameter's values, and the ProblemSize.
  Settings lists_;
  Words ignored_;
};

}  // namespace shortlist::kernels

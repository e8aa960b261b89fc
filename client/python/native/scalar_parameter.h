#pragma once

#include <string>

#include "client/python/native/objects.h"
#include "kernels/expression/element_type.h"
#include "shortlist/v1/choice.pb.h"

namespace shortlist::python {

// A scalar of a plan. It refuses a value that its type cannot hold and, if it is one of the
// problem's sizes, any value but the tuned one.
class ScalarParameter {
 public:
  ScalarParameter(const v1::PlanArgument& argument, bool is_size);

  const std::string& name() const { return name_; }
  // The bytes that it was tuned with.
  const std::string& tuned() const { return tuned_; }

  // Writes as many bytes as tuned() has.
  void take(PyObject* value, char* bytes) const;

 private:
  // False if the value is no number.
  bool take_number(PyObject* value, char* bytes) const;
  void take_integer(PyObject* integer, char* bytes) const;
  void take_real(double real, char* bytes) const;
  [[noreturn]] void refuse_value(const std::string& value) const;

  std::string name_;
  std::string type_name_;
  kernels::ElementType type_;
  std::string tuned_;
  bool is_size_;
};

}  // namespace shortlist::python

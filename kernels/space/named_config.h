#pragma once

#include "kernels/spec/task.h"

namespace shortlist::kernels {

// The config that a user names: values may be text, and those that are left out are the defaults.
// It need not meet the conditions. Throws BadInput for a parameter or value that the spec lacks.
Config complete_config(const Task& task, const Settings& named);
// The same, but it also throws BadInput, naming the condition or limit, if the config is not valid.
Config valid_config(const Task& task, const Settings& named);

}  // namespace shortlist::kernels

#pragma once

#include "datasets/store/store.h"

namespace shortlist::server {

// Whether an app may run a config of this spec that has not been verified on its problem.
bool may_run_unchecked(datasets::Store& store, const v1::Group& group);

}  // namespace shortlist::server

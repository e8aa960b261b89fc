#pragma once

#include "datasets/store/store.h"

namespace shortlist::server {

// Whether an app may run a config of this spec that has not been verified on its problem. The spec
// must have `all_configs_correct`, and that must have been tested on the device's driver: either
// the spec lists the driver, or this store has verified enough of its configs there. One wrong
// result or crash there overrides both. So does a spec that lists the driver as having failed, and
// a store that cannot be read.
bool may_run_unchecked(datasets::Store& store, const v1::Group& group);

}  // namespace shortlist::server

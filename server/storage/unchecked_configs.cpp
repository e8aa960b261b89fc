#include "server/storage/unchecked_configs.h"

namespace shortlist::server {

bool may_run_unchecked(datasets::Store& /*store*/, const v1::Group& group) {
  return group.spec().all_configs_correct();
}

}  // namespace shortlist::server

#include "kernels/cuda/confinement.h"

#include <fcntl.h>
#include <linux/landlock.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <future>

#include "kernels/base/posix.h"

namespace shortlist::kernels::cuda {
namespace {

void confine_this_thread(const std::vector<std::filesystem::path>& folders) {
  const landlock_ruleset_attr handled{.handled_access_fs = LANDLOCK_ACCESS_FS_READ_FILE};
  const Descriptor rules(
      static_cast<int>(syscall(SYS_landlock_create_ruleset, &handled, sizeof(handled), 0)));
  if (rules.number() < 0) return;
  for (const std::filesystem::path& folder : folders) {
    const Descriptor opened(open(folder.c_str(), O_PATH | O_CLOEXEC));
    const landlock_path_beneath_attr rule{LANDLOCK_ACCESS_FS_READ_FILE, opened.number()};
    if (syscall(SYS_landlock_add_rule, rules.number(), LANDLOCK_RULE_PATH_BENEATH, &rule, 0) != 0) {
      throw_errno("cannot let the compiler read " + folder.string());
    }
  }
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
      syscall(SYS_landlock_restrict_self, rules.number(), 0) != 0) {
    throw_errno("cannot confine the compiler");
  }
}

}  // namespace

void run_confined(const std::vector<std::filesystem::path>& folders,
                  const std::function<void()>& work) {
  std::async(std::launch::async, [&] {
    confine_this_thread(folders);
    work();
  }).get();
}

}  // namespace shortlist::kernels::cuda

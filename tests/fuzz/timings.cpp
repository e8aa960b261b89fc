// Files of timings. What is read must also be written.

#include <sstream>

#include "datasets/formats/timing_files.h"
#include "tests/fuzz/target.h"
#include "tests/support/temporary_folder.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace shortlist;
  return testing::try_input(data, size, [](std::string_view text) {
    static const testing::TemporaryFolder folder;
    const datasets::Imported imported = datasets::read_timings(folder.write("timings", text));
    std::ostringstream out;
    datasets::write_csv(out, imported.timings);
    datasets::write_t4(out, imported.timings);
  });
}

// The app of docs/tutorial.md: it runs a kernel of its own, tuned from a spec file. Start
// shortlistd first.
//
//   example_smooth SPEC

#include <shortlist/shortlist.h>

#include <CL/opencl.hpp>
#include <iostream>
#include <vector>

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << "usage: example_smooth SPEC\n";
    return 2;
  }
  try {
    std::vector<float> signal(100000, 0);
    signal[2] = 3;
    const cl::CommandQueue queue = cl::CommandQueue::getDefault();
    const cl::Buffer in(queue, signal.begin(), signal.end(), /*readOnly=*/true);
    const cl::Buffer out(CL_MEM_WRITE_ONLY, signal.size() * sizeof(float));

    const shortlist::Client client;
    const shortlist::Plan plan = client.tune(queue(), argv[1], {{"n", signal.size()}});
    plan.launch({out(), in()}).wait();

    cl::copy(queue, out, signal.begin(), signal.end());
    std::cout << "smoothed:";
    for (size_t i = 0; i < 5; ++i) std::cout << ' ' << signal[i];
    std::cout << '\n';
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 1;
  }
}

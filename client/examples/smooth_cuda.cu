// The CUDA app of docs/tutorial.md: it runs a kernel of its own, tuned from a spec file, on a
// stream and then from a graph. Start shortlistd first.
//
//   nvcc -std=c++17 -DSHORTLIST_NO_OPENCL smooth_cuda.cu -lshortlist -o example_smooth_cuda
//   example_smooth_cuda SPEC

#include <shortlist/shortlist.h>

#include <iostream>
#include <vector>

namespace {

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

void print_start(const char* label, const float* on_device) {
  float start[5];
  check(cudaMemcpy(start, on_device, sizeof start, cudaMemcpyDeviceToHost));
  std::cout << label;
  for (const float value : start) std::cout << ' ' << value;
  std::cout << '\n';
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << "usage: example_smooth_cuda SPEC\n";
    return 2;
  }
  try {
    std::vector<float> signal(10000, 0);
    signal[2] = 9;
    const size_t bytes = signal.size() * sizeof(float);
    float* in = nullptr;
    float* out = nullptr;
    cudaStream_t stream = nullptr;
    check(cudaMalloc(&in, bytes));
    check(cudaMalloc(&out, bytes));
    check(cudaStreamCreate(&stream));
    check(cudaMemcpy(in, signal.data(), bytes, cudaMemcpyHostToDevice));

    const shortlist::Client client;
    const shortlist::CudaPlan plan = client.tune_cuda(stream, argv[1], {{"n", signal.size()}});
    plan.launch({out, in});
    print_start("smoothed:", out);

    cudaGraph_t graph = nullptr;
    cudaGraphExec_t again = nullptr;
    check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    plan.launch({in, out});
    check(cudaStreamEndCapture(stream, &graph));
    check(cudaGraphInstantiateWithFlags(&again, graph, 0));
    check(cudaGraphLaunch(again, stream));
    print_start("and again:", in);
    for (const std::string& note : plan.notes()) std::cerr << "note: " << note << '\n';
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 1;
  }
}

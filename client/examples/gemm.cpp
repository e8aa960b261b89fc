// Multiplies two matrices with a tuned kernel, and checks the product. Start shortlistd first.
//
//   example_gemm [M N K]

#include <shortlist/shortlist.h>

#include <CL/opencl.hpp>
#include <iostream>
#include <string>
#include <vector>

namespace {

// Small whole numbers, so that the product is exact in any order of summation.
std::vector<float> make_matrix(size_t elements, size_t period) {
  std::vector<float> matrix(elements);
  for (size_t i = 0; i < elements; ++i) matrix[i] = static_cast<float>(i % period) - 2;
  return matrix;
}

// Column-major, as the kernel is.
std::vector<float> multiply(const std::vector<float>& a, const std::vector<float>& b, size_t m,
                            size_t n, size_t k) {
  std::vector<float> c(m * n);
  for (size_t column = 0; column < n; ++column) {
    for (size_t i = 0; i < k; ++i) {
      for (size_t row = 0; row < m; ++row)
        c[column * m + row] += a[i * m + row] * b[column * k + i];
    }
  }
  return c;
}

bool run(size_t m, size_t n, size_t k) {
  const cl::CommandQueue queue = cl::CommandQueue::getDefault();
  std::vector<float> host_a = make_matrix(m * k, 5);
  std::vector<float> host_b = make_matrix(k * n, 7);
  const cl::Buffer a(queue, host_a.begin(), host_a.end(), /*readOnly=*/true);
  const cl::Buffer b(queue, host_b.begin(), host_b.end(), /*readOnly=*/true);
  const cl::Buffer c(CL_MEM_READ_WRITE, m * n * sizeof(float));

  const shortlist::Client client;
  const shortlist::Plan plan =
      client.tune(queue(), "gemm", {{"m", m}, {"n", n}, {"k", k}, {"transpose", "nn"}});
  plan.launch({a(), b(), c()}).wait();

  for (const std::string& note : plan.notes()) std::cerr << "note: " << note << '\n';
  const shortlist::Origin origin = plan.origin();
  std::cout << (origin == shortlist::Origin::kMeasured ? "measured:"
                : origin == shortlist::Origin::kCached ? "cached:"
                                                       : "default:");
  for (const auto& [name, value] : plan.config()) std::cout << ' ' << name << '=' << value.str();
  std::cout << '\n';
  if (const auto time_ms = plan.time_ms()) std::cout << *time_ms << " ms a launch\n";

  std::vector<float> product(m * n);
  cl::copy(queue, c, product.begin(), product.end());
  return product == multiply(host_a, host_b, m, n, k);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 1 && argc != 4) {
    std::cerr << "usage: example_gemm [M N K]\n";
    return 2;
  }
  try {
    const auto size = [&](int index) { return argc == 4 ? std::stoul(argv[index]) : 512; };
    const bool right = run(size(1), size(2), size(3));
    std::cout << "The product is " << (right ? "right" : "wrong") << ".\n";
    return right ? 0 : 1;
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 1;
  }
}

// Times one feature as harness/worker.py does, and prints its figures as JSON.

#include <sys/resource.h>

#include <algorithm>
#include <chrono>
#include <ctime>
#include <iostream>
#include <numeric>
#include <vector>

#include "forepanel/core/error.hpp"
#include "forepanel/core/saved.hpp"
#include "in_cpp.hpp"

namespace forepanel::features {
namespace {

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

long peak_bytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
#ifdef __APPLE__
  return usage.ru_maxrss;
#else
  return usage.ru_maxrss * 1024;
#endif
}

/// The first run warms up, unless it is long enough to need no second.
void measure(const Work& work) {
  using Clock = std::chrono::steady_clock;
  constexpr double enough_seconds = 0.5;
  constexpr std::size_t enough_runs = 15;
  std::vector<double> walls;
  std::vector<double> cpus;
  while (std::reduce(walls.begin(), walls.end()) < enough_seconds && walls.size() <= enough_runs) {
    const std::clock_t cpu = std::clock();
    const auto wall = Clock::now();
    work();
    walls.push_back(std::chrono::duration<double>(Clock::now() - wall).count());
    cpus.push_back(static_cast<double>(std::clock() - cpu) / CLOCKS_PER_SEC);
  }
  if (walls.size() > 1) {
    walls.erase(walls.begin());
    cpus.erase(cpus.begin());
  }
  std::cout << concat(R"({"wall": )", median(walls), R"(, "cpu": )", median(cpus),
                      R"(, "peak_bytes": )", peak_bytes(), "}\n");
}

}  // namespace
}  // namespace forepanel::features

int main(int argc, char** argv) try {
  using namespace forepanel;
  const std::vector<std::string> words(argv + 1, argv + argc);
  require(words.size() == 4, "usage: forepanel_features KIND VARIANT FILE ROWS");
  const std::string bytes = read_bytes(words[2]);
  const std::size_t n_rows = std::stoul(words[3]);
  const features::Matrix matrix(reinterpret_cast<const double*>(bytes.data()),
                                {n_rows, bytes.size() / sizeof(double) / n_rows});
  features::measure(features::prepare(words[0], words[1], matrix));
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}

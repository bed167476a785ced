#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <thread>

#ifdef __linux__
#include <sched.h>
#endif

#include "forepanel/core/parallel.hpp"

namespace forepanel {
namespace {

/// The container's CPU quota in cores, from cgroup v2 or v1; 0 without one.
double cpu_quota() {
  double quota = 0;
  double period = 0;
  if (!(std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period)) {
    std::ifstream("/sys/fs/cgroup/cpu/cpu.cfs_quota_us") >> quota;
    std::ifstream("/sys/fs/cgroup/cpu/cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? quota / period : 0;
}

std::size_t count_threads() {
  if (const char* setting = std::getenv("FOREPANEL_THREADS")) {
    const long threads = std::strtol(setting, nullptr, 10);
    if (threads > 0) return static_cast<std::size_t>(std::min<long>(threads, max_threads));
  }
  std::size_t cores = std::thread::hardware_concurrency();
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) {
    cores = static_cast<std::size_t>(CPU_COUNT(&allowed));
  }
#endif
  if (const double quota = cpu_quota(); quota > 0) {
    cores = std::min(cores, static_cast<std::size_t>(std::ceil(quota)));
  }
  return std::max<std::size_t>(cores, 1);
}

}  // namespace

std::size_t available_threads() {
  static const std::size_t threads = count_threads();
  return threads;
}

}  // namespace forepanel

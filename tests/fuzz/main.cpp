// forepanel_fuzz FIRST COUNT FILE...
//
// Alters each saved file with the seeds from FIRST on, loads it and uses it. An `Error` is the only
// way in which that may fail. The work runs in child processes, so one pass lists every finding.

#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdint>
#include <exception>
#include <iostream>
#include <string>
#include <vector>

#include "forepanel/core/error.hpp"
#include "forepanel/core/parallel.hpp"
#include "mutation.hpp"
#include "use.hpp"

namespace forepanel {
namespace {

/// Processor time, after which a case counts as a hang.
constexpr itimerval time_for_a_case{.it_interval = {}, .it_value = {.tv_sec = 3, .tv_usec = 0}};

/// What a child tells its parent, through memory that outlasts it.
struct Progress {
  std::uint64_t seed;
  std::uint64_t n_refused;
};

[[noreturn]] void run_cases(const Saved& original, const Use& use, std::uint64_t end,
                            Progress& progress) noexcept {
  for (; progress.seed < end; ++progress.seed) {
    setitimer(ITIMER_PROF, &time_for_a_case, nullptr);
    Saved saved = original;
    mutate(saved, progress.seed);
    progress.n_refused += use(saved) > 0 ? 1 : 0;
  }
  _exit(0);
}

std::uint64_t count_findings(const std::string& path, std::uint64_t first, std::uint64_t count,
                             Progress& progress) {
  const Saved original = Saved::from_bytes(read_bytes(path));
  const Use use = use_like(original);
  require(use(original) == 0, path, " is refused even as it is");
  std::uint64_t n_findings = 0;
  for (progress = {first, 0}; progress.seed < first + count; ++progress.seed) {
    const pid_t child = fork();
    if (child == 0) run_cases(original, use, first + count, progress);
    int status = 0;
    require(child > 0 && waitpid(child, &status, 0) == child, "cannot start a process");
    if (status == 0) break;
    Saved saved = original;
    std::cerr << "FINDING " << progress.seed << " 1 " << path << " ("
              << mutate(saved, progress.seed) << "), status " << status << '\n';
    ++n_findings;
  }
  std::cerr << path << ": " << count << " cases, " << progress.n_refused << " refused, "
            << n_findings << " findings\n";
  return n_findings;
}

}  // namespace
}  // namespace forepanel

// A small file has no reason to take much memory.
// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" __attribute__((visibility("default"))) const char* __asan_default_options() {
  return "max_allocation_size_mb=256:hard_rss_limit_mb=2048:handle_abort=1";
}

int main(int argc, char** argv) try {
  using namespace forepanel;
  const std::vector<std::string> words(argv + 1, argv + argc);
  require(words.size() > 2, "usage: forepanel_fuzz FIRST COUNT FILE...");
  const ThreadLimit limit(1);
  void* const shared =
      mmap(nullptr, sizeof(Progress), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  require(shared != MAP_FAILED, "cannot share memory");
  std::uint64_t n_findings = 0;
  for (std::size_t k = 2; k < words.size(); ++k) {
    n_findings += count_findings(words[k], std::stoull(words[0]), std::stoull(words[1]),
                                 *static_cast<Progress*>(shared));
  }
  return n_findings == 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}

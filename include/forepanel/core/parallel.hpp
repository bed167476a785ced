#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <functional>
#include <optional>
#include <string_view>

namespace forepanel {

inline constexpr int max_threads = 1024;

/// Threads that this process may use: its affinity mask and CPU quota, or `FOREPANEL_THREADS`.
[[nodiscard]] std::size_t available_threads();

/// Threads that a parallel loop started here would use; 1 inside another loop.
[[nodiscard]] std::size_t thread_count();

/// Sets the threads of the loops that this thread starts while the object lives.
class ThreadLimit {
 public:
  /// Empty keeps the current setting.
  explicit ThreadLimit(std::optional<int> threads);
  ThreadLimit(const ThreadLimit&) = delete;
  ThreadLimit& operator=(const ThreadLimit&) = delete;
  ~ThreadLimit();

 private:
  std::size_t previous_;
};

/// Watches the work that this thread starts while the object lives. Callbacks run on this thread.
class Monitor {
 public:
  using Cancelled = std::function<bool()>;
  using Progress = std::function<void(std::string_view stage, double fraction)>;

  /// `cancelled` is asked a few times a second. An empty callback defers to the outer monitor.
  explicit Monitor(Cancelled cancelled, Progress progress = {});
  Monitor(const Monitor&) = delete;
  Monitor& operator=(const Monitor&) = delete;
  ~Monitor();

 private:
  friend void checkpoint();
  friend void report_progress(std::string_view stage, double fraction);

  Monitor* outer_;
  Cancelled cancelled_;
  Progress progress_;
  std::chrono::steady_clock::time_point next_poll_;
};

/// Call this in a long serial loop; parallel loops call it between tasks.
/// @throws Error with code `cancelled` if the work should stop.
void checkpoint();

/// Tells the monitor that `fraction` of the whole job is done.
void report_progress(std::string_view stage, double fraction);

/// Runs `task(0)` to `task(count - 1)` on the shared threads.
///
/// A nested loop runs on its caller's thread. If tasks throw, the lowest one's exception is
/// rethrown. Results must not depend on which thread runs a task.
void parallel_for(std::size_t count, const std::function<void(std::size_t)>& task);

/// Runs `task(begin, end)` over blocks of `grain` items. Blocks do not depend on the threads.
template <class Task>
void parallel_blocks(std::size_t count, std::size_t grain, const Task& task) {
  parallel_for((count + grain - 1) / grain, [&](std::size_t block) {
    task(block * grain, std::min(count, (block + 1) * grain));
  });
}

/// Runs `task(i)` for each item, `grain` items to a block.
template <class Task>
void parallel_each(std::size_t count, std::size_t grain, const Task& task) {
  parallel_blocks(count, grain, [&](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i) task(i);
  });
}

/// A grain that makes a block worth a thread when one item costs about `steps` simple steps.
[[nodiscard]] inline std::size_t grain_for(std::size_t steps) {
  return 1 + 20'000 / std::max<std::size_t>(steps, 1);
}

}  // namespace forepanel

#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <thread>

#include "forepanel/conformal/calibrated.hpp"
#include "support.hpp"

namespace forepanel::bindings {

/// The user's code runs on the user's thread, one call at a time.
inline std::optional<int> threads_for(const Method& method) {
  return method.has_callbacks() ? std::optional(1) : std::nullopt;
}

/// A calibration changes in place while the GIL is released, so its calls take turns.
class Guarded {
 public:
  explicit Guarded(Calibrated calibrated) : calibrated_(std::move(calibrated)) {}

  template <class Task>
  auto with(const Task& task) {
    const Work guard;
    const std::scoped_lock lock(*turn_);
    const ThreadLimit limit(threads_for(*calibrated_.method()));
    return task(calibrated_);
  }

  /// Like `with`, and undoes the task if a callback fails halfway through the series.
  template <class Task>
  auto change(const Task& task) {
    return with([&](Calibrated& calibrated) {
      if (!calibrated.method()->has_callbacks()) return task(calibrated);
      Calibrated before = calibrated;
      try {
        return task(calibrated);
      } catch (...) {
        calibrated = std::move(before);
        throw;
      }
    });
  }

 private:
  /// A mutex that refuses the thread which holds it, instead of hanging.
  struct Turn {
    void lock() {
      require(holder != std::this_thread::get_id(),
              "a callback cannot use the calibration that called it");
      mutex.lock();
      holder = std::this_thread::get_id();
    }
    void unlock() {
      holder = std::thread::id();
      mutex.unlock();
    }

    std::mutex mutex;
    std::atomic<std::thread::id> holder;
  };

  Calibrated calibrated_;
  std::unique_ptr<Turn> turn_ = std::make_unique<Turn>();
};

}  // namespace forepanel::bindings

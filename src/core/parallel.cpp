#include "forepanel/core/parallel.hpp"

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>

#ifndef _WIN32
#include <pthread.h>
#endif

#include "forepanel/core/error.hpp"

namespace forepanel {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

constexpr auto poll_interval = 50ms;
/// Training starts a loop every few hundred microseconds; waking a sleeper takes about as long.
constexpr auto spin_time = 200us;

/// One call of `parallel_for`.
struct Job {
  const std::function<void(std::size_t)>& task;
  std::size_t count;
  std::size_t vacancies;  ///< Workers that may still join. Guarded by the pool's mutex.
  std::atomic<std::size_t> next = 0;
  std::atomic<std::size_t> workers = 0;
  std::atomic<bool> cancelled = false;
  std::mutex error_mutex;
  std::exception_ptr error;
  std::size_t error_index = 0;

  /// Call inside a `catch`. Tasks start in order, so the lowest failure always gets here.
  void record_failure(std::size_t index) {
    next = count;
    const std::scoped_lock lock(error_mutex);
    if (error && error_index < index) return;
    error = std::current_exception();
    error_index = index;
  }

  void work();
};

thread_local Job* current_job = nullptr;
thread_local Monitor* current_monitor = nullptr;
thread_local std::size_t thread_limit = 0;

void Job::work() {
  current_job = this;
  for (std::size_t i = next++; i < count; i = next++) {
    try {
      checkpoint();
      task(i);
    } catch (...) {
      record_failure(i);
    }
  }
  current_job = nullptr;
}

template <class Done>
bool spin_until(const Done& done) {
  const auto deadline = Clock::now() + spin_time;
  while (!done()) {
    if (Clock::now() > deadline) return false;
    std::this_thread::yield();
  }
  return true;
}

/// Worker threads that serve one job at a time. The caller works too, and never waits for a
/// worker that has not joined, so a busy machine slows a loop but cannot stall it.
class Pool {
 public:
  /// Never destroyed: joining threads at exit can deadlock a host process.
  static Pool& instance() {
    static Pool* pool = [] {
#ifndef _WIN32
      // A forked child has none of the workers, and may inherit a locked mutex.
      pthread_atfork(nullptr, nullptr, [] { pool = new Pool; });
#endif
      return new Pool;
    }();
    return *pool;
  }

  void run(Job& job) {
    if (!publish(job)) {  // Another thread's job has the workers.
      job.work();
      return;
    }
    job.work();
    {
      const std::scoped_lock lock(mutex_);
      job_ = nullptr;
    }
    await_workers(job);
  }

 private:
  bool publish(Job& job) {
    {
      const std::scoped_lock lock(mutex_);
      if (job_ != nullptr) return false;
      try {
        for (; n_workers_ < job.vacancies; ++n_workers_) std::thread([this] { serve(); }).detach();
      } catch (const std::system_error&) {
        job.vacancies = n_workers_;  // The system allows no more threads.
      }
      job_ = &job;
    }
    ++generation_;  // After the unlock, so that a spinning worker finds the mutex free.
    if (sleepers_ > 0) notify(started_);
    return true;
  }

  void await_workers(Job& job) {
    const auto done = [&job] { return job.workers == 0; };
    if (spin_until(done)) return;
    for (;;) {
      std::unique_lock lock(mutex_);
      if (finished_.wait_for(lock, poll_interval, done)) return;
      lock.unlock();
      try {
        checkpoint();
      } catch (...) {
        job.cancelled = true;
        job.record_failure(0);
      }
    }
  }

  void serve() {
    for (std::uint64_t seen = 0;;) {
      const auto news = [&] { return generation_ != seen; };
      const bool is_awake = spin_until(news);
      std::unique_lock lock(mutex_);
      if (!is_awake) {
        ++sleepers_;
        started_.wait(lock, news);
        --sleepers_;
      }
      seen = generation_;
      Job* job = job_;
      if (job == nullptr || job->vacancies == 0) continue;
      --job->vacancies;
      ++job->workers;
      lock.unlock();
      job->work();
      if (--job->workers == 0) notify(finished_);  // The job may be gone by now.
    }
  }

  /// Passing through the mutex keeps the news from falling between a sleeper's test and its wait.
  void notify(std::condition_variable& sleepers) {
    mutex_.lock();
    mutex_.unlock();
    sleepers.notify_all();
  }

  std::mutex mutex_;
  std::condition_variable started_;
  std::condition_variable finished_;
  std::atomic<std::uint64_t> generation_ = 0;
  std::atomic<std::size_t> sleepers_ = 0;
  Job* job_ = nullptr;
  std::size_t n_workers_ = 0;
};

}  // namespace

std::size_t thread_count() {
  if (current_job != nullptr) return 1;
  return thread_limit > 0 ? thread_limit : available_threads();
}

ThreadLimit::ThreadLimit(std::optional<int> threads) : previous_(thread_limit) {
  if (!threads) return;
  require(*threads >= 1 && *threads <= max_threads, "`threads` must be from 1 to ", max_threads,
          "; got ", *threads);
  thread_limit = static_cast<std::size_t>(*threads);
}

ThreadLimit::~ThreadLimit() { thread_limit = previous_; }

Monitor::Monitor(Cancelled cancelled, Progress progress)
    : outer_(std::exchange(current_monitor, this)),
      cancelled_(std::move(cancelled)),
      progress_(std::move(progress)),
      next_poll_(Clock::now() + poll_interval) {
  if (outer_ != nullptr && !cancelled_) cancelled_ = outer_->cancelled_;
  if (outer_ != nullptr && !progress_) progress_ = outer_->progress_;
}

Monitor::~Monitor() { current_monitor = outer_; }

void checkpoint() {
  bool stop = current_job != nullptr && current_job->cancelled;
  if (Monitor* monitor = current_monitor; !stop && monitor != nullptr && monitor->cancelled_) {
    const auto now = Clock::now();
    if (now < monitor->next_poll_) return;
    monitor->next_poll_ = now + poll_interval;
    stop = monitor->cancelled_();
  }
  if (!stop) return;
  if (current_job != nullptr) current_job->cancelled = true;
  fail(ErrorCode::cancelled, "the work was interrupted");
}

void report_progress(std::string_view stage, double fraction) {
  if (current_monitor != nullptr && current_monitor->progress_) {
    current_monitor->progress_(stage, fraction);
  }
}

void parallel_for(std::size_t count, const std::function<void(std::size_t)>& task) {
  const std::size_t threads = std::min(count, thread_count());
  if (threads <= 1) {
    for (std::size_t i = 0; i < count; ++i) {
      checkpoint();
      task(i);
    }
    return;
  }
  Job job{.task = task, .count = count, .vacancies = threads - 1};
  Pool::instance().run(job);
  if (job.error) std::rethrow_exception(job.error);
}

}  // namespace forepanel

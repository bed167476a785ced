#include "forepanel/models/neural/training_monitor.hpp"

#include <utility>

namespace forepanel {
namespace {

thread_local const TrainingMonitor* innermost = nullptr;

}  // namespace

TrainingMonitor::TrainingMonitor(Monitor::Progress progress)
    : outer_(std::exchange(innermost, this)), progress_(std::move(progress)) {}

TrainingMonitor::~TrainingMonitor() { innermost = outer_; }

void TrainingMonitor::report(std::string_view stage, double fraction) {
  if (innermost != nullptr) innermost->progress_(stage, fraction);
}

}  // namespace forepanel

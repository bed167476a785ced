#pragma once

#include <string_view>

#include "forepanel/core/parallel.hpp"

namespace forepanel {

/// Follows the networks that this thread trains while the object lives. A `Monitor` hears nothing
/// of them, as its fractions are of a whole job, which may train many.
class TrainingMonitor {
 public:
  /// `progress` is called before each batch, with the fraction of its stage that is done.
  explicit TrainingMonitor(Monitor::Progress progress);
  TrainingMonitor(const TrainingMonitor&) = delete;
  TrainingMonitor& operator=(const TrainingMonitor&) = delete;
  ~TrainingMonitor();

  /// Tells this thread's innermost monitor, if it has one.
  static void report(std::string_view stage, double fraction);

 private:
  const TrainingMonitor* outer_;
  Monitor::Progress progress_;
};

}  // namespace forepanel

#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "forepanel/pipeline/validation.hpp"

namespace forepanel::validation {

/// One test block of one split: all that a model may see, and what it is scored on.
struct Fold {
  std::size_t horizon = 0;
  Time cutoff = 0;  ///< The last time of training. With integer time, that of the latest lane.

  Panel train;                   ///< Every lane of it has a value.
  Panel ahead;                   ///< The rows after `train`, for their known-future covariates.
  std::vector<bool> is_retired;  ///< (lane of `train`), whether it ends before the cutoff

  Panel test;                           ///< Every lane of it has a value.
  std::vector<std::size_t> first_step;  ///< (lane of `test`), above 0 if it opens in the block
  std::vector<double> scales;           ///< (lane of `test`), of MASE, from its whole past
};

/// Cuts the folds of one split. With dates, all lanes share each cutoff. Integer time is each
/// lane's own clock, so there the lanes line up on their ends.
class Splitter {
 public:
  Splitter(const Panel& panel, LaneSplit split, std::size_t horizon);

  /// The fold whose block starts `back` steps before the end of the panel.
  [[nodiscard]] Fold fold(std::size_t back) const;

  /// `split_type`, `cutoff`, the row counts and what was held out.
  [[nodiscard]] Value::Map describe(const Fold& fold) const;

 private:
  /// The row of a lane that follows the cutoff. It may lie outside the lane.
  [[nodiscard]] std::int64_t row_after(std::size_t lane, std::size_t back) const;

  Panel panel_;
  LaneSplit split_;
  std::size_t horizon_;
  Time end_;
  std::vector<bool> is_chosen_;  ///< (lane), whether the split scores it
  std::vector<std::string> lanes_;
  std::vector<std::string> origins_;
};

/// The most steps that lie between a lane's first row and the end of the panel, both included.
[[nodiscard]] std::size_t span_of(const Panel& panel);

}  // namespace forepanel::validation

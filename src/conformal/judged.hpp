#pragma once

// What the diagnostics share: intervals beside their truths, one series at a time.

#include <cmath>
#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include "forepanel/conformal/windows.hpp"
#include "forepanel/core/error.hpp"
#include "forepanel/core/parallel.hpp"

namespace forepanel {

inline double mean_or_nan(double sum, double count) {
  return count > 0 ? sum / count : not_a_number;
}

inline void require_rate(double rate, std::string_view name) {
  require(rate > 0 && rate < 1, "`", name, "` must be strictly between 0 and 1, not ", rate);
}

inline void require_judgeable(const Reals& intervals, const Reals& truths) {
  Reals::Extents expected = truths.shape();
  expected.push_back(2);
  if (truths.rank() == 3 && intervals.shape() == expected) return;
  fail(ErrorCode::invalid_argument,
       "the intervals must have shape (series, windows, horizon, 2) and the truths (series, "
       "windows, horizon), not ",
       shape_text(intervals.shape()), " and ", shape_text(truths.shape()));
}

/// The entries (window, step) of one series. Answers are 0 or 1, so that loops add them unbranched.
struct Judged {
  const double* bounds;
  const double* truths;
  std::size_t size;

  [[nodiscard]] double lower(std::size_t i) const { return bounds[2 * i]; }
  [[nodiscard]] double upper(std::size_t i) const { return bounds[2 * i + 1]; }

  [[nodiscard]] double known(std::size_t i) const {
    const double has_truth = std::isnan(truths[i]) ? 0 : 1;
    return std::isunordered(lower(i), upper(i)) ? 0 : has_truth;
  }
  [[nodiscard]] double covered(std::size_t i) const {
    const double is_above = lower(i) <= truths[i] ? 1 : 0;
    return truths[i] <= upper(i) ? is_above : 0;
  }
  /// 0 for an entry that is left out.
  [[nodiscard]] double known_width(std::size_t i) const {
    const double width = upper(i) - lower(i);
    return known(i) > 0 ? width : 0;
  }
};

/// Reads series as doubles. Keep it across series to reuse its buffers.
class JudgedRows {
 public:
  JudgedRows(const Reals& intervals, const Reals& truths)
      : intervals_(&intervals), truths_(&truths) {}

  /// Lasts until the next call.
  [[nodiscard]] Judged read(std::size_t series) {
    const auto truths = truths_->row(series, truth_buffer_);
    require_no_infinity(truths, "truths", series);
    return {intervals_->row(series, bound_buffer_).data(), truths.data(), truths.size()};
  }

 private:
  const Reals* intervals_;
  const Reals* truths_;
  std::vector<double> bound_buffer_, truth_buffer_;
};

/// Runs `task(series, judged)` for each series, on all threads.
template <class Task>
void judge_each(const Reals& intervals, const Reals& truths, const Task& task) {
  parallel_blocks(truths.extent(0), grain_for(truths.row_size()),
                  [&](std::size_t begin, std::size_t end) {
                    JudgedRows rows(intervals, truths);
                    for (std::size_t i = begin; i < end; ++i) task(i, rows.read(i));
                  });
}

}  // namespace forepanel

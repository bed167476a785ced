#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "forepanel/conformal/reals.hpp"
#include "forepanel/core/error.hpp"

namespace forepanel {

/// How far apart the origins of some windows are.
struct Spacing {
  /// The least distance between two origins of one series. Empty means at least the horizon.
  std::optional<std::size_t> step_size;
  /// (window), ascending, if the origins are unevenly spaced.
  std::vector<std::int64_t> origins;
  /// Columns are the cutoffs of all series, so only a series' own windows count as steps.
  bool is_aligned = false;

  /// @throws Error with code `invalid_argument` unless `step_size` is empty or positive.
  [[nodiscard]] static Spacing every(std::optional<std::int64_t> step_size);

  /// From the widths of growing histories, or else from how successive `truths` overlap.
  [[nodiscard]] static Spacing infer(std::span<const std::int64_t> widths, const Reals& truths);

  static void fields(auto& self, auto&& visit) {
    visit("step_size", self.step_size);
    visit("origins", self.origins);
    visit("is_aligned", self.is_aligned);
  }
};

/// Forecasts from successive origins, oldest first. NaN marks what is absent.
struct Windows {
  Reals predictions;  ///< (series, window, step), or quantile pairs (series, window, step, 2)
  Reals truths;       ///< (series, window, step), unless they are yet to come
  Reals features;     ///< (series, window, step, feature), or not given
  Spacing spacing;

  [[nodiscard]] std::size_t n_series() const { return predictions.extent(0); }
  [[nodiscard]] std::size_t n_windows() const { return predictions.extent(1); }
  [[nodiscard]] std::size_t horizon() const { return predictions.extent(2); }
  [[nodiscard]] std::size_t n_features() const {
    return features.is_given() ? features.extent(3) : 0;
  }
  [[nodiscard]] bool is_single() const {
    return predictions.is_single() && (!truths.is_given() || truths.is_single());
  }

  /// @throws Error with code `invalid_argument` unless the shapes agree.
  void check_shapes(bool has_pairs) const;
};

/// One series of `Windows` as doubles. Keep it across series to reuse its buffers.
class SeriesWindows {
 public:
  explicit SeriesWindows(const Windows& windows);

  /// @throws Error with code `invalid_argument` if the series holds an infinite value.
  void read(std::size_t series);

  [[nodiscard]] std::size_t series() const { return series_; }
  [[nodiscard]] std::size_t n_windows() const { return n_windows_; }
  [[nodiscard]] std::size_t horizon() const { return horizon_; }

  /// The ends of a quantile pair; for a point forecast, both are the point.
  [[nodiscard]] double low(std::size_t window, std::size_t step) const {
    return predictions_[(window * horizon_ + step) * width_];
  }
  [[nodiscard]] double high(std::size_t window, std::size_t step) const {
    return predictions_[(window * horizon_ + step + 1) * width_ - 1];
  }
  [[nodiscard]] double truth(std::size_t window, std::size_t step) const {
    return truths_[window * horizon_ + step];
  }
  /// (step, feature)
  [[nodiscard]] std::span<const double> features(std::size_t window) const {
    const std::size_t size = horizon_ * windows_->n_features();
    return features_.subspan(window * size, size);
  }

  /// The truth minus the middle of the forecast; NaN if either is absent.
  [[nodiscard]] double residual(std::size_t window, std::size_t step) const {
    return truth(window, step) - (low(window, step) + high(window, step)) / 2;
  }

  /// The windows that have a forecast and a truth at one step.
  [[nodiscard]] std::size_t count(std::size_t step);

  /// Which scores `scores` collects.
  enum class Side : std::uint8_t {
    below,  ///< low - truth
    above,  ///< truth - high
    either  ///< The larger of them: the absolute residual of a point forecast.
  };

  /// The scores of one step, oldest first and without the absent ones. The span may be
  /// reordered, and lasts until the next call. Changing `side` costs a pass over all steps.
  [[nodiscard]] std::span<double> scores(std::size_t step, Side side);

  /// (window): the time of each origin, in steps from an arbitrary start.
  [[nodiscard]] std::vector<std::int64_t> origins() const;

 private:
  void score_all(Side side);

  const Windows* windows_;
  std::size_t n_windows_;
  std::size_t horizon_;
  std::size_t width_;  ///< 1 for points, 2 for pairs.
  std::size_t series_ = 0;
  std::span<const double> predictions_, truths_, features_;
  std::vector<double> prediction_buffer_, truth_buffer_, feature_buffer_, scores_;
  std::optional<Side> scored_side_;
  std::vector<double> all_scores_;                  ///< (window, step), of `scored_side_`
  std::vector<std::optional<std::size_t>> counts_;  ///< (step), once they are known
};

/// Runs `task(one)` for each series, on all threads. `cost` is its rough work per value.
void for_each_series(const Windows& windows, const std::function<void(SeriesWindows&)>& task,
                     std::size_t cost = 1);

/// @throws Error with code `invalid_argument` if `values`, one series of `name`, hold an infinity.
void require_no_infinity(std::span<const double> values, std::string_view name, std::size_t series);

/// Throws an `Error` that reads "series A, B and 3 more: <problem>". Without `ids` it names rows.
[[noreturn]] void reject_series(ErrorCode code, std::vector<std::size_t> offenders,
                                std::span<const std::string> ids, std::string_view problem,
                                Value::Map details = {});

/// Moves each series' valid windows, those without NaN in any cube, to the right.
/// With `truncate`, every series keeps only as many as the poorest has; with `aligned`, the cubes
/// are only checked.
[[nodiscard]] std::vector<Reals> pack_windows(const std::vector<Reals>& cubes, bool aligned,
                                              bool truncate);

}  // namespace forepanel

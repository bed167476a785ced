#pragma once

// Split conformal prediction that can be moved to other covariates or other series.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "forepanel/conformal/calibrated.hpp"
#include "forepanel/conformal/scale.hpp"

namespace forepanel {

/// Weighted split conformal prediction (Tibshirani et al. 2019). `Transfer` adapts it.
struct WeightedSplit : MethodOptions {
  enum class Pooling : std::uint8_t { per_series, global };
  static constexpr MethodTraits traits{.name = "WeightedSplit"};

  Pooling pooling = Pooling::per_series;
  std::optional<ScaleEstimator> scale_estimator;

  static void options(auto& self, auto&& visit) {
    MethodOptions::options(self, visit);
    visit("pooling", self.pooling, one_of({"per_series", "global"}),
          "Calibrate each series on its own errors, or all on everyone's scaled errors.");
    visit("scale_estimator", self.scale_estimator, one_of({"mad", "std", "iqr"}),
          "How the first differences of a series give its scale.");
  }

  [[nodiscard]] bool is_global() const { return pooling == Pooling::global; }
  void check() const;
  /// Under global pooling the floor applies to the pool, so no series needs windows of its own.
  [[nodiscard]] Floor floor(std::size_t delay) const;
  [[nodiscard]] std::unique_ptr<MethodState> start(const Layout& layout) const;
};

/// What is known of the domain to which a calibration is moved.
struct TransferTarget {
  Reals weights;           ///< (series, window, step), or not given for equal ones
  double test_weight = 1;  ///< Of a forecast that brings no weight of its own.
  Reals scales;            ///< (target series), from `Transfer::scales_of`; or not given
};

/// A `WeightedSplit` calibration adapted to a target. Immutable, and independent of its source.
class Transfer {
 public:
  struct Bounds {
    Reals intervals;              ///< (series, window, step, 2)
    std::size_t n_too_heavy = 0;  ///< Infinite only because of the forecast's own weight.
  };

  /// `ids` name the source series, and may be empty.
  /// @throws Error with code `insufficient_samples` if the weights leave a series too few scores.
  Transfer(const Calibrated& source, const TransferTarget& target,
           std::span<const std::string> ids = {});

  /// (target series): the scales of a history (target series, time) that NaN pads on the left.
  [[nodiscard]] static Reals scales_of(const Calibrated& source, const Reals& history,
                                       std::span<const std::string> ids = {});

  /// `test_weights` (series, window, step) need not be given, and count only if not pooled.
  [[nodiscard]] Bounds interval(const Reals& predictions, const Reals& test_weights = {}) const;

  /// (target series, step): the half-widths.
  [[nodiscard]] Reals thresholds() const;
  /// Those before scaling: (series, step), or (1, step) under global pooling.
  [[nodiscard]] Reals base() const { return state_.base; }
  /// (target series): what multiplies `base`; empty if nothing does.
  [[nodiscard]] const std::vector<double>& ratios() const { return state_.ratios; }
  /// (target series), or empty.
  [[nodiscard]] const std::vector<double>& target_scales() const { return state_.target_scales; }
  /// The least, median and largest weight of the scores.
  [[nodiscard]] const std::vector<double>& weight_summary() const { return state_.weight_summary; }

  /// Adds a second block to the saved source.
  void save_to(Saved& saved) const;
  [[nodiscard]] static Transfer load_from(const Saved& saved);

 private:
  /// The upper end of the weighted scores of each step of a series: all that a query can reach.
  struct UpperScores {
    std::vector<double> totals;       ///< (step): the sum of all weights
    std::vector<std::uint64_t> ends;  ///< (step): where its scores end
    std::vector<double> scores;       ///< Ascending within a step.
    std::vector<double> cumulative;   ///< The weight up to and including each score.

    [[nodiscard]] double quantile(std::size_t step, double test_weight, double alpha) const;

    static void fields(auto& self, auto&& visit) {
      visit("totals", self.totals);
      visit("ends", self.ends);
      visit("scores", self.scores);
      visit("cumulative", self.cumulative);
    }
  };

  struct State {
    double alpha = 0;
    bool is_single = false;
    Array<double, 2> base;
    std::vector<double> ratios;
    std::vector<double> target_scales;
    std::vector<double> weight_summary;
    std::vector<UpperScores> upper;  ///< (series); empty for those that are not weighted

    static void fields(auto& self, auto&& visit) {
      visit("alpha", self.alpha);
      visit("is_single", self.is_single);
      visit("base", self.base);
      visit("ratios", self.ratios);
      visit("target_scales", self.target_scales);
      visit("weight_summary", self.weight_summary);
      visit("upper", self.upper);
    }
  };

  Transfer() = default;

  void weigh_series(const Calibrated& source, const TransferTarget& target,
                    std::span<const std::string> ids);
  [[nodiscard]] std::size_t n_series() const;
  [[nodiscard]] double scaled(std::size_t series, double threshold) const;

  State state_;
};

}  // namespace forepanel

#pragma once

// Weights from a classifier that tells source rows (0) from target rows (1): its odds are
// proportional to the ratio of their densities (Tibshirani et al. 2019). The caller runs the
// classifier; everything around it is here.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "forepanel/conformal/reals.hpp"
#include "forepanel/core/options.hpp"

namespace forepanel {

/// @throws Error with code `invalid_argument` unless `weights` are (series, window, step), finite
///   and not negative.
void check_weights(const Reals& weights);

struct DensityRatioOptions {
  int cv = 5;
  std::optional<double> clip_quantile;
  bool standardize = true;
  std::int64_t seed = 0;

  static void options(auto& self, auto&& visit) {
    visit("cv", self.cv, at_least(0),
          "Folds, so that no row is weighted by a classifier that saw it. Below 2 there are none.");
    visit("clip_quantile", self.clip_quantile, above_and_at_most(0, 1),
          "Cap all weights at this quantile of the calibration's. It costs coverage.");
    visit("standardize", self.standardize, any_value(),
          "Give each feature mean 0 and variance 1 before the classifier sees it.");
    visit("seed", self.seed, at_least(0), "Seed of the folds.");
  }
};

/// What the classifier is trained on: the source rows, and then the target's.
struct ClassifierRows {
  Array<double, 2> features;        ///< (row, feature), standardized
  std::vector<std::int64_t> folds;  ///< (row), each class spread evenly; empty without folds
  std::vector<double> means;        ///< (feature)
  std::vector<double> scales;       ///< (feature)
  double prior_odds = 1;            ///< Those of a row that is as likely in both domains.
};

/// `source` and `target` are (row, feature).
/// @throws Error with code `invalid_argument` if either is empty or not finite.
[[nodiscard]] ClassifierRows classifier_rows(const DensityRatioOptions& options,
                                             const Reals& source, const Reals& target);

/// `rows` (row, feature) as the classifier saw its own.
[[nodiscard]] Array<double, 2> standardized(const Reals& rows, std::span<const double> means,
                                            std::span<const double> scales);

/// The finite odds of some probabilities, at most `cap`.
[[nodiscard]] std::vector<double> capped_odds(std::span<const double> probabilities, double cap);

/// The cap that `clip_quantile` sets, given the probabilities of the source rows.
[[nodiscard]] double odds_cap(const DensityRatioOptions& options,
                              std::span<const double> probabilities);

}  // namespace forepanel

#include "forepanel/conformal/weights.hpp"

#include <algorithm>
#include <cmath>

#include "forepanel/conformal/scale.hpp"
#include "forepanel/core/parallel.hpp"
#include "forepanel/core/random.hpp"

namespace forepanel {
namespace {

void standardize(View<double, 2> rows, std::span<const double> means,
                 std::span<const double> scales) {
  for (std::size_t row = 0; row < rows.extent(0); ++row) {
    for (std::size_t f = 0; f < means.size(); ++f) {
      rows(row, f) = (rows(row, f) - means[f]) / scales[f];
    }
  }
}

void copy_finite(const Reals& rows, std::string_view name, double* out) {
  for (std::size_t i = 0; i < rows.extent(0) * rows.extent(1); ++i) {
    out[i] = rows[i];
    require(std::isfinite(out[i]), "feature ", i % rows.extent(1), " of `", name,
            "` is not finite in a window that is present; fill it in or leave the window out");
  }
}

void deal_folds(std::span<std::int64_t> folds, std::size_t n_folds, Random& random) {
  for (std::size_t i = 0; i < folds.size(); ++i) {
    folds[i] = static_cast<std::int64_t>(i % n_folds);
    std::swap(folds[i], folds[random.below(i + 1)]);
  }
}

}  // namespace

void check_weights(const Reals& weights) {
  require(weights.rank() == 3, "the weights must have shape (series, windows, horizon), not ",
          shape_text(weights.shape()));
  parallel_each(weights.extent(0), grain_for(weights.row_size()), [&](std::size_t series) {
    std::vector<double> buffer;
    std::size_t n_bad = 0;
    double total = 0;
    for (const double weight : weights.row(series, buffer)) {
      n_bad += weight < 0 ? 1 : 0;
      total += weight;
    }
    require(n_bad == 0 && std::isfinite(total), "the weights of the series at row ", series,
            " must be finite and not negative; give absent windows a weight of 0");
  });
}

ClassifierRows classifier_rows(const DensityRatioOptions& options, const Reals& source,
                               const Reals& target) {
  require(source.rank() == 2 && target.rank() == 2, "the rows must be matrices");
  const std::size_t n_source = source.extent(0);
  const std::size_t n_target = target.extent(0);
  const std::size_t n_features = source.extent(1);
  require(target.extent(1) == n_features, "the calibration had ", count_of(n_features, "feature"),
          " in `X`, but `target_X` has ", target.extent(1));
  const bool has_folds = options.cv > 1;
  require(n_features > 0 && std::min(n_source, n_target) > (has_folds ? 1U : 0U),
          "`X` and `target_X` each need a feature and a row, or two rows unless `cv=0`");

  const std::size_t n_rows = n_source + n_target;
  ClassifierRows rows{.features = Array<double, 2>::uninitialized({n_rows, n_features}),
                      .means = std::vector<double>(n_features, 0),
                      .scales = std::vector<double>(n_features, 1),
                      .prior_odds = static_cast<double>(n_target) / static_cast<double>(n_source)};
  copy_finite(source, "X", rows.features.data());
  copy_finite(target, "target_X", &rows.features(n_source, 0));
  if (options.standardize) {
    std::vector<double> column(n_rows);
    for (std::size_t f = 0; f < n_features; ++f) {
      // Measured from its first value, a constant feature has a deviation of exactly zero.
      const double first = rows.features(0, f);
      double sum = 0;
      for (std::size_t row = 0; row < n_rows; ++row) {
        column[row] = rows.features(row, f) - first;
        sum += column[row];
      }
      rows.means[f] = first + sum / static_cast<double>(n_rows);
      const double deviation = scale_of(column, ScaleEstimator::deviation);
      if (deviation > 0) rows.scales[f] = deviation;
    }
    standardize(rows.features, rows.means, rows.scales);
  }
  if (has_folds) {
    const std::size_t n_folds = std::min(static_cast<std::size_t>(options.cv), n_source);
    Random random(static_cast<std::uint64_t>(options.seed));
    rows.folds.resize(n_rows);
    deal_folds(std::span(rows.folds).first(n_source), n_folds, random);
    deal_folds(std::span(rows.folds).last(n_target), n_folds, random);
  }
  return rows;
}

Array<double, 2> standardized(const Reals& rows, std::span<const double> means,
                              std::span<const double> scales) {
  require(rows.rank() == 2 && means.size() == scales.size(), "the rows must be a matrix");
  require(rows.extent(1) == means.size(), "the calibration had ", count_of(means.size(), "feature"),
          " in `X`, but this call has ", rows.extent(1));
  auto result = Array<double, 2>::uninitialized({rows.extent(0), rows.extent(1)});
  copy_finite(rows, "X", result.data());
  standardize(result, means, scales);
  return result;
}

std::vector<double> capped_odds(std::span<const double> probabilities, double cap) {
  std::vector<double> odds;
  odds.reserve(probabilities.size());
  for (const double p : probabilities) {
    require(p >= 0 && p <= 1, "`predict_proba` must give probabilities, not ", p);
    odds.push_back(std::min(cap, p / std::max(1 - p, 1e-12)));
  }
  return odds;
}

double odds_cap(const DensityRatioOptions& options, std::span<const double> probabilities) {
  if (!options.clip_quantile || probabilities.empty()) return infinity;
  std::vector<double> odds = capped_odds(probabilities, infinity);
  return interpolated_quantile(odds, *options.clip_quantile);
}

}  // namespace forepanel

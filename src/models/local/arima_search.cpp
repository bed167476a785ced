#include "models/local/arima_search.hpp"

#include <algorithm>
#include <cmath>

#include "forepanel/core/numerics.hpp"
#include "models/local/stl.hpp"

namespace forepanel {
namespace {

constexpr double rejected = std::numeric_limits<double>::infinity();
constexpr std::size_t most_models = 94;
constexpr double search_tolerance = 0.02;

/// Whether the test of Kwiatkowski et al. (1992) rejects a stationary level at 5%.
bool needs_difference(const std::vector<double>& values, double rounding) {
  const OrthogonalRegression level(values, {std::vector(values.size(), 1.0)});
  if (level.scale() <= rounding) return false;
  std::vector<double> errors(values.size());
  level.residuals({}, errors);
  const auto n = static_cast<double>(errors.size());
  const auto lags = static_cast<std::size_t>(3 * std::sqrt(n) / 13);
  double long_run = n;
  for (std::size_t lag = 1; lag <= lags; ++lag) {
    const double weight = 1 - static_cast<double>(lag) / static_cast<double>(lags + 1);
    long_run += 2 * weight * dot_product(std::span(errors).subspan(lag), errors);
  }
  double total = 0;
  double squares = 0;
  for (const double error : errors) {
    total += error;
    squares += total * total;
  }
  return squares > 0.463 * n * long_run;
}

/// Whether a factor from the `first` on has a root of modulus below 1.01.
bool is_near_unit_root(const ArimaEstimate& estimate, std::size_t first = 0) {
  for (std::size_t which = first; which < estimate.form.orders.size(); ++which) {
    std::vector<double> factor = estimate.factor(which);
    double power = 1;
    for (double& value : factor) value *= power *= 1.01;
    if (!coefficients_to_partials(factor)) return true;
  }
  return false;
}

class StepwiseSearch {
 public:
  StepwiseSearch(const ArimaSample& sample, const AutoArima& config)
      : sample_(sample),
        n_values_(sample.n - std::min(sample.n, sample.series.n_gaps)),
        is_exact_(sample.series.values.size() <= 150 && sample.series.m <= 12) {
    const std::size_t m = sample.series.m;
    const std::size_t third = (sample.series.values.size() - sample.series.n_gaps) / 3;
    const std::size_t cycles = m > 1 && m <= longest_arima_season ? third / m : 0;
    const auto most = [](int option, std::size_t limit) {
      return std::min(static_cast<std::size_t>(option), limit);
    };
    most_ = {most(config.max_p, third), most(config.max_q, third),
             most(config.max_seasonal_p, cycles), most(config.max_seasonal_q, cycles)};
    for (std::size_t k = 0; k < 2; ++k) {  // A plain lag must not double as a seasonal one.
      if (most_[k + 2] > 0) most_[k] = std::min(most_[k], m - 1);
    }
    // All models leave out the same errors, so that their sums compare.
    skip_ = std::min(most_[0] + m * most_[2], sample.n / 5);
  }

  ArimaEstimate run() {
    const std::size_t differences = sample_.d + sample_.seasonal_d;
    const bool constant = differences <= 1;
    // On a few values the penalty alone would drop the mean, and forecast zero.
    const bool may_toggle = constant && (differences == 1 || n_values_ >= 20);
    const ArimaForm white_noise{.has_constant = constant};
    attempt(white_noise, false);
    for (ArimaForm form : {ArimaForm{{2, 2, 1, 1}, constant}, ArimaForm{{1, 0, 1, 0}, constant},
                           ArimaForm{{0, 1, 0, 1}, constant}}) {
      for (std::size_t k = 0; k < most_.size(); ++k)
        form.orders[k] = std::min(form.orders[k], most_[k]);
      attempt(form, false);
    }
    if (may_toggle) attempt({}, false);
    while (move(may_toggle)) {
    }
    if (is_exact_) return tried_[best_].estimate;

    std::ranges::stable_sort(tried_, {}, &Candidate::aicc);
    for (auto& [estimate, aicc] : tried_) {
      if (aicc == rejected) continue;
      fit_arima_exact(sample_, estimate, arima_tolerance);
      if (criterion(estimate) < rejected) return estimate;
      if (!is_near_unit_root(estimate, 2)) continue;
      for (Candidate& other : tried_) {  // The same seasonal terms would fail again.
        if (std::ranges::equal(std::span(other.estimate.form.orders).last(2),
                               std::span(estimate.form.orders).last(2))) {
          other.aicc = rejected;
        }
      }
    }
    return ArimaEstimate::zero(sample_, white_noise);
  }

 private:
  struct Candidate {
    ArimaEstimate estimate;
    double aicc;
  };

  [[nodiscard]] double criterion(const ArimaEstimate& estimate) const {
    const auto k = static_cast<double>(estimate.x.size() + 1);
    const auto n = static_cast<double>(n_values_);
    if (n <= k + 1 || !std::isfinite(estimate.deviance) || is_near_unit_root(estimate)) {
      return rejected;
    }
    return estimate.deviance * n / static_cast<double>(sample_.n) + 2 * k * n / (n - k - 1);
  }

  /// Starts from the best model so far: a new partial autocorrelation of zero changes nothing.
  void warm_up(ArimaEstimate& estimate) const {
    const ArimaEstimate& best = tried_[best_].estimate;
    std::span<const double> from = best.x;
    std::span<double> to = estimate.x;
    for (std::size_t k = 0; k < most_.size(); ++k) {
      std::copy_n(from.begin(), std::min(best.form.orders[k], estimate.form.orders[k]), to.begin());
      from = from.subspan(best.form.orders[k]);
      to = to.subspan(estimate.form.orders[k]);
    }
    if (best.form.has_constant == estimate.form.has_constant) std::ranges::copy(from, to.begin());
  }

  /// Fits a form if it is new and allowed, and tells whether it is the best so far.
  bool attempt(const ArimaForm& form, bool is_neighbour) {
    const auto is_same = [&](const Candidate& other) { return other.estimate.form == form; };
    if (tried_.size() >= most_models || std::ranges::any_of(tried_, is_same) ||
        !std::ranges::equal(form.orders, most_, std::less_equal())) {
      return false;
    }
    ArimaEstimate estimate = ArimaEstimate::zero(sample_, form);
    if (is_neighbour) warm_up(estimate);
    if (is_exact_) {
      fit_arima_exact(sample_, estimate, search_tolerance);
      // A leader must converge first, as it may be creeping towards a unit root.
      if (tried_.empty() || criterion(estimate) < tried_[best_].aicc) {
        fit_arima_exact(sample_, estimate, arima_tolerance);
      }
    } else {
      fit_arima_conditional(sample_, estimate, skip_, search_tolerance);
    }
    const double aicc = criterion(estimate);
    tried_.push_back({std::move(estimate), aicc});
    if (!(aicc < tried_[best_].aicc)) return false;
    best_ = tried_.size() - 1;
    return true;
  }

  /// Moves to the first better neighbour, if there is one.
  bool move(bool may_toggle) {
    static constexpr std::array<std::array<int, 2>, 8> steps = {
        {{-1, 0}, {0, -1}, {1, 0}, {0, 1}, {-1, -1}, {-1, 1}, {1, -1}, {1, 1}}};
    const ArimaForm from = tried_[best_].estimate.form;
    for (const std::size_t first : {2U, 0U}) {
      for (const auto& step : steps) {
        ArimaForm form = from;  // An order below zero wraps round, past every limit.
        form.orders[first] += static_cast<std::size_t>(step[0]);
        form.orders[first + 1] += static_cast<std::size_t>(step[1]);
        if (attempt(form, true)) return true;
      }
    }
    return may_toggle && attempt({from.orders, !from.has_constant}, true);
  }

  const ArimaSample& sample_;
  std::size_t n_values_;
  bool is_exact_;
  std::array<std::size_t, 4> most_{};
  std::size_t skip_ = 0;
  std::vector<Candidate> tried_;
  std::size_t best_ = 0;
};

}  // namespace

ArimaSample choose_differences(const ArimaSeries& series, const AutoArima& config) {
  ArimaColumns columns = series.regressors;
  columns.insert(columns.begin(), std::vector(series.filled.size(), 1.0));
  const OrthogonalRegression regression(series.filled, std::move(columns));
  if (regression.scale() <= series.rounding) return {series, 0, 0};
  std::vector<double> errors(series.filled.size());
  regression.residuals({}, errors);

  // Each difference must leave values for the regression and the variance.
  const auto has_room = [&](std::size_t lag) {
    return errors.size() >= lag + series.n_gaps + series.regressors.size() + 3;
  };
  const std::size_t m = series.m;
  const bool is_seasonal = config.max_seasonal_d > 0 && m > 1 && errors.size() > 2 * m &&
                           has_room(m) && seasonal_strength(errors, m) > 0.64;
  if (is_seasonal) take_differences(errors, m);
  std::size_t d = 0;
  while (std::cmp_less(d, config.max_d) && has_room(1) &&
         needs_difference(errors, series.rounding / regression.scale())) {
    take_differences(errors, 1);
    ++d;
  }
  return {series, d, is_seasonal ? 1U : 0U};
}

ArimaEstimate choose_orders(const ArimaSample& sample, const AutoArima& config) {
  for (const bool constant : {false, true}) {  // A perfect fit has no likelihood to compare.
    if (constant && sample.d + sample.seasonal_d > 1) break;
    if (sample.regressions[constant ? 1 : 0].scale() <= sample.series.rounding) {
      return ArimaEstimate::zero(sample, {.has_constant = constant});
    }
  }
  return StepwiseSearch(sample, config).run();
}

}  // namespace forepanel

// AcMCP's forecast of the residual at step h averages two models (Wang and Hyndman 2024):
//
// - An MA(h - 1) of the h-step residuals. The latest known one is h periods old, beyond the
//   model's memory, so its forecast is its mean whatever the coefficients are.
// - A regression on the same origin's earlier steps, evaluated at their own forecasts.

#include <algorithm>
#include <array>
#include <cmath>

#include "conformal/controllers.hpp"
#include "forepanel/conformal/pid.hpp"

namespace forepanel {
namespace {

/// A step is regressed on this many before it at most, or memory would grow with horizon cubed.
constexpr std::size_t max_predictors = 24;

constexpr std::size_t n_predictors(std::size_t step) { return std::min(step, max_predictors); }

/// Least squares with an intercept, one row at a time, by Givens rotations without square roots
/// (Gentleman 1973). A view of `size(k)` numbers: the count of rows, the means of the k predictors
/// and of the target, and for each predictor its scale and its row of the unit triangle.
template <class T>
class RunningRegression {
 public:
  static constexpr std::size_t size(std::size_t k) { return 2 + k + k * (k + 3) / 2; }

  RunningRegression(T* data, std::size_t k) : data_(data), k_(k) {}

  /// With fewer than two rows for each coefficient it would mostly fit noise.
  [[nodiscard]] bool is_ready() const { return data_[0] >= 2 * static_cast<double>(k_ + 1); }

  /// `row` holds the predictors, then the target. It is overwritten.
  void add(std::span<double> row) {
    const double n = ++data_[0];
    double magnitude = 0;
    for (std::size_t j = 0; j <= k_; ++j) {
      magnitude = std::max(magnitude, std::abs(row[j]));
      row[j] -= means()[j];
      means()[j] += row[j] / n;
    }
    double weight = (n - 1) / n;
    T* line = triangle();
    for (std::size_t j = 0; j < k_ && weight > 0; line += k_ - j + 1, ++j) {
      const double x = row[j];
      // A predictor that the earlier ones explain up to rounding stays out.
      if (line[0] == 0 && std::abs(x) <= 1e-5 * magnitude) continue;
      const double scale = line[0] + weight * x * x;
      if (scale == 0) continue;
      const double gain = weight * x / scale;
      const double keep = line[0] / scale;
      weight *= keep;
      line[0] = scale;
      for (std::size_t i = 1; j + i <= k_; ++i) {
        const double value = row[j + i];
        row[j + i] -= x * line[i];
        line[i] = keep * line[i] + gain * value;
      }
    }
  }

  [[nodiscard]] double predict(std::span<const double> predictors) const {
    // Eliminating the predictors from a row whose target is 0 leaves minus its fitted value.
    std::array<double, max_predictors + 1> row{};
    for (std::size_t j = 0; j < k_; ++j) row[j] = predictors[j] - means()[j];
    const T* line = triangle();
    for (std::size_t j = 0; j < k_; line += k_ - j + 1, ++j) {
      const double x = row[j];
      for (std::size_t i = 1; j + i <= k_; ++i) row[j + i] -= x * line[i];
    }
    return means()[k_] - row[k_];
  }

 private:
  [[nodiscard]] T* means() const { return data_ + 1; }
  [[nodiscard]] T* triangle() const { return data_ + 2 + k_; }

  T* data_;
  std::size_t k_;
};

class AcmcpState final : public StateOf<AcmcpState> {
 public:
  AcmcpState(const AcMCP& config, const Layout& layout)
      : controllers_(config, config.tails(), layout),
        means_({layout.n_series, layout.horizon}, 0),
        offsets_(layout.horizon + 1) {
    for (std::size_t h = 0; h < layout.horizon; ++h) {
      offsets_[h + 1] = offsets_[h] + RunningRegression<double>::size(n_predictors(h));
    }
    regressions_ = {{layout.n_series, offsets_.back()}, 0};
  }

  void issue(std::size_t series, Ticket& ticket) const override {
    ticket.memo.resize(ticket.steps.size());
    forecast_residuals(series, ticket.memo);
    controllers_.issue(series, ticket);
  }

  void settle(std::size_t series, std::size_t h, const Ticket& ticket, std::size_t delay) override {
    controllers_.settle(series, h, ticket, delay);
    const auto count = static_cast<double>(controllers_.cell(series, h).recent.count);
    means_(series, h) += (ticket.steps[h].residual() - means_(series, h)) / count;

    const std::size_t k = n_predictors(h);
    std::array<double, max_predictors + 1> row{};
    for (std::size_t j = 0; j <= k; ++j) {
      row[j] = ticket.steps[h - k + j].residual();
      if (std::isnan(row[j])) return;
    }
    RunningRegression(&regressions_(series, offsets_[h]), k).add(row);
  }

  [[nodiscard]] Reals attribute(std::string_view name) const override {
    if (name != "residual_forecast") return controllers_.attribute(name);
    Array<double, 2> forecasts(means_.shape(), 0);
    for (std::size_t series = 0; series < forecasts.extent(0); ++series) {
      forecast_residuals(series, forecasts[series]);
    }
    return forecasts;
  }

  static void fields(auto& self, auto&& visit) {
    Controllers::fields(self.controllers_, visit);
    visit("means", self.means_);
    visit("regressions", self.regressions_);
  }

 private:
  /// NaN for a step without residuals. A regression that is ready has none such as a predictor.
  void forecast_residuals(std::size_t series, std::span<double> forecasts) const {
    for (std::size_t h = 0; h < forecasts.size(); ++h) {
      const bool is_known = controllers_.cell(series, h).recent.count > 0;
      forecasts[h] = is_known ? means_(series, h) : not_a_number;
      const std::size_t k = n_predictors(h);
      const RunningRegression regression(&regressions_(series, offsets_[h]), k);
      if (k == 0 || !regression.is_ready()) continue;
      forecasts[h] = (forecasts[h] + regression.predict(forecasts.subspan(h - k, k))) / 2;
    }
  }

  Controllers controllers_;
  Array<double, 2> means_;            ///< (series, step), of the known residuals
  std::vector<std::size_t> offsets_;  ///< (step + 1): where its regression starts in a row
  Array<double, 2> regressions_;      ///< (series, numbers of all its regressions)
};

}  // namespace

std::unique_ptr<MethodState> AcMCP::start(const Layout& layout) const {
  return std::make_unique<AcmcpState>(*this, layout);
}

}  // namespace forepanel

#include "forepanel/models/local/kalman.hpp"

#include <numbers>

#include "models/local/local.hpp"
#include "models/local/multistep.hpp"
#include "models/local/structural_search.hpp"

namespace forepanel {
namespace {

struct KalmanState {
  StructuralFilter filter;  ///< Of the values less `center`, divided by `unit`.
  double center = 0;
  double unit = 1;
  double sigma = 0;  ///< The root of the factor that turns the filter's variances into true ones.
  double log_likelihood = 0;
  bool is_cut_short = false;
  Array<double, 2> responses;  ///< Only while forecasting.

  static void fields(auto& self, auto&& visit) {
    visit("filter", self.filter);
    visit("center", self.center);
    visit("unit", self.unit);
    visit("sigma", self.sigma);
    visit("log_likelihood", self.log_likelihood);
    visit("is_cut_short", self.is_cut_short);
  }

  [[nodiscard]] bool is_intact() const { return filter.is_intact(); }

  [[nodiscard]] std::vector<double> standardize(std::span<const double> values) const {
    std::vector<double> result(values.size());
    std::ranges::transform(values, result.begin(), [&](double y) { return (y - center) / unit; });
    return result;
  }

  void observe(std::span<const double> values) { filter.observe(standardize(values)); }

  void look_ahead(const Future& /*future*/, std::size_t /*series*/, std::size_t horizon) {
    responses = filter.responses(horizon);
  }

  void predict(std::span<double> mean, std::span<double> sd) const {
    filter.predict(mean, sd);
    for (double& value : mean) value = center + unit * value;
    for (double& value : sd) value = sigma * std::sqrt(value);
  }

  void simulate(Random& random, std::span<double> path) const {
    std::vector<double> errors(path.size());
    filter.predict(path, errors);
    for (double& error : errors) error = sigma * random.normal();
    filter.respond(responses, errors);
    for (std::size_t h = 0; h < path.size(); ++h) path[h] = center + unit * path[h] + errors[h];
  }

  void fitted_values(std::span<const double> values, std::span<double> out) const {
    StructuralFilter replay(filter.form(), filter.variances());
    double variance = 0;
    replay.start(standardize(values),
                 [&](std::size_t t) { replay.predict(out.subspan(t, 1), {&variance, 1}); });
    for (double& value : out) value = center + unit * value;
  }

  [[nodiscard]] Value::Map summary() const {
    const auto& [has_slope, period] = filter.form();
    const auto& [noise, level, slope, season] = filter.variances();
    const double factor = sigma * sigma;
    std::string model = has_slope ? "Local linear trend" : "Local level";
    if (period > 1) model += concat(" with season ", period);
    Value::Map result = {{"model", model}, {"level_process_variance", factor * level}};
    if (has_slope) result.emplace_back("trend_process_variance", factor * slope);
    result.emplace_back("observation_variance", factor * noise);
    result.emplace_back("seasonal_process_variance", factor * season);
    result.emplace_back("level", center + unit * (filter.level() - filter.slope()));
    if (has_slope) result.emplace_back("slope", unit * filter.slope());
    result.emplace_back("log_likelihood", log_likelihood);
    return result;
  }

  [[nodiscard]] std::optional<Note> note() const {
    if (!is_cut_short) return {};
    return Note{.code = "search_cut_short",
                .message = "the search for the variances ran out of steps; it kept the best ones"};
  }
};

/// The mean absolute change between values that are `present`, or 1 if they are all the same.
double typical_change(std::span<const double> present) {
  double total = 0;
  for (std::size_t t = 1; t < present.size(); ++t) total += std::abs(present[t] - present[t - 1]);
  return total > 0 ? total / static_cast<double>(present.size() - 1) : 1;
}

/// The summed absolute errors of forecasts up to a cycle ahead, after the first two cycles.
double cycle_error(StructuralForm form, StructuralVariances variances,
                   std::span<const double> values) {
  const std::size_t m = form.period;
  const std::size_t stride = origin_stride(m);
  StructuralFilter filter(form, variances);
  std::vector<double> mean(m);
  std::vector<double> variance(m);
  double sum = 0;
  filter.start(values, [&](std::size_t origin) {
    if (origin < 2 * m || origin % stride != 0) return;
    filter.predict(mean, variance);
    for (std::size_t t = origin; t < std::min(origin + m, values.size()); ++t) {
      if (!std::isnan(values[t])) sum += std::abs(values[t] - mean[t - origin]);
    }
  });
  return sum;
}

/// `estimate`, or the one with a fixed slope if its own slope makes forecasts drift away.
StructuralEstimate check_slope(const StructuralEstimate& estimate, StructuralForm form,
                               StructuralVariances given, std::span<const double> values) {
  const bool is_only_variance = given.noise == 0 && given.level == 0;
  if (!std::isnan(given.slope) || estimate.variances.slope == 0 || is_only_variance)
    return estimate;
  given.slope = 0;
  const StructuralEstimate fixed = estimate_variances(form, given, values);
  const double cycles = static_cast<double>(values.size()) / static_cast<double>(form.period);
  const bool runs_away = drifts(cycle_error(form, estimate.variances, values),
                                cycle_error(form, fixed.variances, values), cycles);
  return runs_away ? fixed : estimate;
}

/// `given` is NaN where a variance is to be estimated.
KalmanState fit_series(std::span<const double> y, StructuralForm form, StructuralVariances given,
                       bool checks_slope) {
  const auto is_present = [](double value) { return !std::isnan(value); };
  std::vector<double> present;
  std::ranges::copy_if(y, std::back_inserter(present), is_present);
  if (present.size() < 2 * form.period + 2) form.period = 1;
  if (present.size() <= form.order()) {
    fail(ErrorCode::too_short, "fewer than ", form.order() + 1,
         " values are present; drop such series or choose a simpler model");
  }
  if (form.period > StructuralOptions::max_season_length) {
    fail(ErrorCode::invalid_argument, "a structural model takes a season of at most ",
         StructuralOptions::max_season_length, " steps, not ", form.period,
         "; set `season_length` to a shorter one, or to 1 for none");
  }
  if (form.period == 1) given.season = 0;

  const auto [low, high] = std::ranges::minmax(present);
  KalmanState state{.center = std::clamp(mean_of(present), low, high),
                    .unit = typical_change(present)};
  for (double* variance : {&given.noise, &given.level, &given.slope, &given.season}) {
    *variance = *variance / state.unit / state.unit;
  }
  const std::vector<double> values = state.standardize(y);
  const std::span<const double> seen(
      std::ranges::find_if(values, is_present),
      std::find_if(values.rbegin(), values.rend(), is_present).base());
  StructuralEstimate estimate = estimate_variances(form, given, seen);
  if (checks_slope && form.period > 1) estimate = check_slope(estimate, form, given, seen);

  state.filter = StructuralFilter(form, estimate.variances);
  const double vague = std::pow((high - low) / (2 * state.unit), 2);
  const InnovationSums sums = state.filter.start(values);
  const double factor = estimate.is_relative ? sums.squares / sums.count : 1;
  state.sigma = state.unit * std::sqrt(factor);
  if (!std::isfinite(state.sigma + sums.log_variances + state.filter.level()) || sums.count == 0) {
    fail(ErrorCode::fit_failed, "the given variances are out of all proportion to the values; ",
         "rescale them, or leave them to be estimated");
  }
  state.filter.settle(factor > 1e-12 ? vague / factor : 0);
  const double squares = estimate.is_relative ? sums.count : sums.squares;
  state.log_likelihood =
      -sums.count * (std::log(state.sigma) + std::log(2 * std::numbers::pi) / 2) -
      (sums.log_variances + squares) / 2;
  state.is_cut_short = estimate.is_cut_short;
  return state;
}

template <class Config>
FittedPtr fit_structural(const Config& config, const Panel& panel, bool has_slope,
                         std::optional<double> slope_variance, bool checks_slope) {
  const StructuralForm form{has_slope, panel.calendar().season_or(config.season_length)};
  const StructuralVariances given{config.observation_variance.value_or(not_a_number),
                                  config.level_process_variance.value_or(not_a_number),
                                  slope_variance.value_or(not_a_number),
                                  config.seasonal_process_variance.value_or(not_a_number)};
  return fit_local(config, panel, 200 * (form.period + 4), [&](std::span<const double> y) {
    return fit_series(y, form, given, checks_slope);
  });
}

void require_some_variance(const StructuralOptions& options, std::optional<double> slope_variance) {
  require(options.observation_variance != 0.0 || options.level_process_variance != 0.0 ||
              slope_variance != 0.0,
          "the variances of noise, level and slope cannot all be 0; raise one or leave it out");
}

}  // namespace

void Kalman::check() const { require_some_variance(*this, trend_process_variance); }

FittedPtr Kalman::fit(const Panel& panel) const {
  return fit_structural(*this, panel, true, trend_process_variance, multistep_check);
}

FittedPtr Kalman::load(Reader& /*global*/, Reader& series) const {
  return load_local<KalmanState>(*this, series);
}

void LocalLevelKalman::check() const { require_some_variance(*this, 0.0); }

FittedPtr LocalLevelKalman::fit(const Panel& panel) const {
  return fit_structural(*this, panel, false, 0.0, false);
}

FittedPtr LocalLevelKalman::load(Reader& /*global*/, Reader& series) const {
  return load_local<KalmanState>(*this, series);
}

}  // namespace forepanel

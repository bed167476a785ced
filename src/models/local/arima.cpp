#include "forepanel/models/local/arima.hpp"

#include <numbers>

#include "models/local/arima_search.hpp"
#include "models/local/local.hpp"
#include "models/local/seasonal.hpp"

namespace forepanel {
namespace {

[[noreturn]] void reject_regressor(const std::string& name, const std::string& date,
                                   std::string_view way_out) {
  fail(ErrorCode::invalid_data, "the regressor '", name, "' has no value for ", date, "; ",
       way_out);
}

std::size_t find_regressor(const Panel& panel, const std::string& name) {
  const auto c = panel.find_covariate(name);
  require(c && panel.covariate_role(*c) == Role::known_future, "`extra_regressors` names '", name,
          "', which is not a known-future covariate of these rows; declare it as one");
  return *c;
}

/// A regressor may be missing only where the target is.
ArimaColumns read_regressors(const SeriesRows& rows, const std::vector<std::string>& names) {
  const Panel& panel = rows.panel;
  const auto y = rows.values();
  ArimaColumns columns;
  for (const std::string& name : names) {
    const auto x = panel.covariate(find_regressor(panel, name), rows.series);
    for (std::size_t t = 0; t < x.size(); ++t) {
      if (std::isfinite(x[t]) || std::isnan(y[t])) continue;
      const Time time = panel.time(rows.series, static_cast<std::int64_t>(t));
      reject_regressor(name, panel.calendar().format(time), "fill it in");
    }
    columns.emplace_back(x.begin(), x.end());
  }
  return columns;
}

struct ArimaState {
  ArimaModel model;
  ArimaFilter first_filter;     ///< `model.filter` before any value.
  std::uint64_t first_row = 0;  ///< The first that is not missing; `model` counts from it.
  std::uint64_t head = 0;       ///< Rows that differencing uses up.
  std::uint64_t row = 0;        ///< The next one, as `model` counts.
  double sigma = 0;
  Value description;
  std::optional<Note> shortcut;
  std::vector<std::string> regressors;
  std::optional<Calendar> calendar;  ///< To date a missing regressor, if there are any.
  Time last_time = 0;
  ArimaColumns ahead;  ///< (regressor, step), only while forecasting

  static void fields(auto& self, auto&& visit) {
    visit("model", self.model);
    visit("first_filter", self.first_filter);
    visit("first_row", self.first_row);
    visit("head", self.head);
    visit("row", self.row);
    visit("sigma", self.sigma);
    visit("description", self.description);
    visit("shortcut", self.shortcut);
    visit("regressors", self.regressors);
    visit("calendar", self.calendar);
    visit("last_time", self.last_time);
  }

  [[nodiscard]] bool is_intact() const {
    return model.filter.is_intact() && first_filter.is_intact() &&
           model.slopes.size() == regressors.size() && (regressors.empty() || calendar) &&
           description.get_if<Value::Map>() != nullptr && first_row + head >= head;
  }

  /// Filters the training rows, and calls `visit(position, forecast, innovation)` for each.
  ArimaFilter replay(const SeriesRows& rows, const auto& visit) const {
    const auto y = rows.values();
    const ArimaColumns columns = read_regressors(rows, regressors);
    ArimaFilter filter = first_filter;
    for (std::size_t t = first_row + head; t < y.size(); ++t) {
      const double regression = model.regression(t - first_row, columns, t);
      const double forecast = regression + filter.mean();
      visit(t, forecast, filter.step(y[t] - regression));
    }
    return filter;
  }

  void observe(const SeriesRows& rows) {
    const auto y = rows.values();
    if (y.empty()) return;
    const ArimaColumns columns = read_regressors(rows, regressors);
    for (std::size_t t = 0; t < y.size(); ++t) {
      model.filter.step(y[t] - model.regression(row++, columns, t));
    }
    last_time = rows.panel.last_time(rows.series);
  }

  void look_ahead(const Future& future, std::size_t series, std::size_t horizon) {
    for (const std::string& name : regressors) {
      auto& column = ahead.emplace_back(horizon);
      for (std::size_t h = 0; h < horizon; ++h) {
        column[h] = future.value(name, series, h);
        if (std::isfinite(column[h])) continue;
        const Time time = calendar->shift(last_time, static_cast<std::int64_t>(h) + 1);
        reject_regressor(name, calendar->format(time), "supply it with the future rows");
      }
    }
  }

  void predict(std::span<double> mean, std::span<double> sd) const {
    ArimaFilter filter = model.filter;
    for (std::size_t h = 0; h < mean.size(); ++h) {
      mean[h] = model.regression(row + h, ahead, h) + filter.mean();
      sd[h] = sigma * std::sqrt(filter.step(not_a_number).variance);
    }
  }

  void simulate(Random& random, std::span<double> path) const {
    ArimaFilter filter = model.filter;
    for (std::size_t h = 0; h < path.size(); ++h) {
      const double error = filter.mean() + sigma * std::sqrt(filter.variance()) * random.normal();
      filter.step(error);
      path[h] = model.regression(row + h, ahead, h) + error;
    }
  }

  void fitted_values(const SeriesRows& rows, std::span<double> out) const {
    replay(rows, [&](std::size_t t, double forecast, auto /*innovation*/) { out[t] = forecast; });
  }

  [[nodiscard]] Value::Map summary() const { return *description.get_if<Value::Map>(); }
  [[nodiscard]] std::optional<Note> note() const { return shortcut; }
};

std::string form_in_words(const ArimaSample& sample, const ArimaForm& form) {
  const auto [p, q, seasonal_p, seasonal_q] = form.orders;
  std::string text = concat("ARIMA(", p, ",", sample.d, ",", q, ")");
  if (seasonal_p + sample.seasonal_d + seasonal_q > 0) {
    text += concat("(", seasonal_p, ",", sample.seasonal_d, ",", seasonal_q, ")[", sample.series.m,
                   "]");
  }
  if (form.has_constant) text += sample.differences.empty() ? " with mean" : " with drift";
  return text;
}

void describe_coefficients(const ArimaState& state, const ArimaEstimate& estimate,
                           Value::Map& out) {
  if (estimate.form.has_constant && state.head == 0) out.emplace_back("mean", state.model.mean);
  if (estimate.form.has_constant && state.head > 0) out.emplace_back("drift", state.model.drift);
  for (std::size_t c = 0; c < state.regressors.size(); ++c) {
    out.emplace_back("beta_" + state.regressors[c], state.model.slopes[c]);
  }
  constexpr std::array names = {"ar", "ma", "sar", "sma"};
  for (std::size_t which = 0; which < names.size(); ++which) {
    const std::vector<double> factor = estimate.factor(which);
    for (std::size_t i = 0; i < factor.size(); ++i) {
      out.emplace_back(concat(names[which], i + 1), which % 2 == 0 ? factor[i] : -factor[i]);
    }
  }
}

std::size_t first_value(std::span<const double> y) {
  const auto found = std::ranges::find_if(y, [](double value) { return !std::isnan(value); });
  return static_cast<std::size_t>(found - y.begin());
}

ArimaSeries series_of(const SeriesRows& rows, const std::vector<std::string>& regressors,
                      std::size_t m, std::size_t fewest) {
  const std::size_t first = first_value(rows.values());
  auto y = rows.values().subspan(first);
  while (std::isnan(y.back())) y = y.first(y.size() - 1);
  ArimaColumns columns = read_regressors(rows, regressors);
  for (auto& column : columns) column = interpolated(std::span(column).subspan(first, y.size()));
  ArimaSeries series(y, std::move(columns), m);
  if (y.size() - series.n_gaps < fewest) {
    fail(ErrorCode::too_short, "ARIMA needs at least ", fewest,
         " values that are not missing; drop such series or choose a simpler model");
  }
  return series;
}

/// Corrects `estimate` for the gaps that it bridged, and filters the series with it.
ArimaState finish(const SeriesRows& rows, const std::vector<std::string>& regressors,
                  const ArimaSample& sample, ArimaEstimate estimate) {
  ArimaState state;
  if (sample.series.n_gaps > 0 && !fit_arima_with_gaps(sample, estimate)) {
    state.shortcut = Note{.code = "gaps_bridged",
                          .message = "the coefficients were estimated with the gaps interpolated"};
  }
  state.model = ArimaModel::of(sample, estimate);
  state.first_filter = state.model.filter;
  state.first_row = first_value(rows.values());
  state.head = sample.differences.size();
  state.row = rows.values().size() - state.first_row;
  state.regressors = regressors;
  if (!regressors.empty()) state.calendar = rows.panel.calendar();
  state.last_time = rows.panel.last_time(rows.series);

  double n = 0;
  double squares = 0;
  double log_variances = 0;
  state.model.filter = state.replay(rows, [&](std::size_t, double, auto innovation) {
    if (std::isnan(innovation.error)) return;
    n += 1;
    squares += innovation.error * innovation.error / innovation.variance;
    log_variances += std::log(innovation.variance);
  });
  if (n == 0 || !std::isfinite(squares + log_variances)) {
    fail(ErrorCode::fit_failed, "the ARIMA likelihood is not finite; choose a simpler model");
  }
  const auto k = static_cast<double>(estimate.x.size());
  state.sigma = std::sqrt(squares / std::max(n - k, 1.0));
  const double deviance = n * (1 + std::log(2 * std::numbers::pi * squares / n)) + log_variances;
  Value::Map description{
      {"model", form_in_words(sample, estimate.form)},
      {"sigma", state.sigma},
      {"log_likelihood", squares > 0 ? -deviance / 2 : not_a_number},
      {"aicc", squares > 0 && n > k + 2 ? deviance + 2 * (k + 1) * n / (n - k - 2) : not_a_number}};
  describe_coefficients(state, estimate, description);
  state.description = std::move(description);
  return state;
}

ArimaForm form_of(const Arima& config) {
  const auto size = [](int order) { return static_cast<std::size_t>(order); };
  return {{size(config.p), size(config.q), size(config.seasonal_p), size(config.seasonal_q)},
          config.constant.value_or(config.d + config.seasonal_d == 0)};
}

}  // namespace

void Arima::check() const {
  require(!constant.value_or(false) || d + seasonal_d <= 1,
          "`constant` needs `d` and `D` to add up to at most 1");
}

std::size_t Arima::min_length(const Calendar& calendar) const {
  const ArimaForm form = form_of(*this);
  return static_cast<std::size_t>(d + (form.has_constant ? 2 : 1)) + form.n_terms() +
         regressors.size() +
         calendar.season_or(season_length) * static_cast<std::size_t>(seasonal_d);
}

FittedPtr Arima::fit(const Panel& panel) const {
  const std::size_t m = panel.calendar().season_or(season_length);
  require(m > 1 || seasonal_p + seasonal_d + seasonal_q == 0,
          "`P`, `D` and `Q` need a season; give a `season_length` above 1");
  require(m <= longest_arima_season || seasonal_p + seasonal_q == 0,
          "`P` and `Q` need a `season_length` of at most ", longest_arima_season);
  const std::size_t fewest = min_length(panel.calendar());
  return fit_local(*this, panel, 2000, [&](const SeriesRows& rows) {
    const ArimaSeries series = series_of(rows, regressors, m, fewest);
    const ArimaSample sample(series, static_cast<std::size_t>(d),
                             static_cast<std::size_t>(seasonal_d));
    return finish(rows, regressors, sample, fit_arima_form(sample, form_of(*this)));
  });
}

FittedPtr Arima::load(Reader& /*global*/, Reader& series) const {
  return load_local<ArimaState>(*this, series);
}

FittedPtr AutoArima::fit(const Panel& panel) const {
  const std::size_t m = panel.calendar().season_or(season_length);
  const std::size_t fewest = min_length(panel.calendar());
  return fit_local(*this, panel, 20'000, [&](const SeriesRows& rows) {
    const ArimaSeries series = series_of(rows, regressors, m, fewest);
    const ArimaSample sample = choose_differences(series, *this);
    ArimaState state = finish(rows, regressors, sample, choose_orders(sample, *this));
    if (m > longest_arima_season && max_seasonal_p + max_seasonal_q > 0) {
      state.shortcut = Note{.code = "search_cut_short",
                            .message = concat("a season of over ", longest_arima_season,
                                              " steps gets no seasonal terms but a difference")};
    }
    return state;
  });
}

FittedPtr AutoArima::load(Reader& /*global*/, Reader& series) const {
  return load_local<ArimaState>(*this, series);
}

}  // namespace forepanel

#include "forepanel/models/local/piecewise_linear.hpp"

#include "models/components/recent.hpp"
#include "models/local/domain.hpp"
#include "models/local/local.hpp"
#include "models/local/piecewise_state.hpp"

namespace forepanel {
namespace {

using Config = PiecewiseLinearSeasonal;

/// The components that are the same for every series, without the holidays.
ComponentOptions common_components(const Config& config) {
  ComponentOptions options;
  options.trend = config.growth == Config::Growth::flat ? ComponentOptions::Trend::flat
                                                        : ComponentOptions::Trend::piecewise_linear;
  options.changepoints_range = config.changepoint_range;
  options.daily_fourier_order = config.daily_fourier_order.value_or(0);
  options.weekly_fourier_order = config.weekly_fourier_order.value_or(0);
  options.yearly_fourier_order = config.yearly_fourier_order.value_or(0);
  options.custom_seasonalities = config.custom_seasonalities;
  options.events = config.events;
  options.seasonality_mode = options.event_mode = config.component_mode;
  for (const std::string& name : config.extra_regressors) {
    options.future_regressors[name] = config.component_mode;
  }
  return options;
}

/// The mean time from one row to the next, in the unit of a `FourierSeason`'s period.
double step_length(const Calendar& calendar) {
  const auto step = static_cast<double>(calendar.step);
  switch (calendar.unit) {
    case Calendar::Unit::microsecond:
      return step / static_cast<double>(microseconds_per_day);
    case Calendar::Unit::business_day:
      return step * 7 / 5;
    case Calendar::Unit::month:
      return step * 365.25 / 12;
    default:
      return step;
  }
}

/// Adds the seasons of which `count` values make two cycles, to the order that the rows resolve.
void add_seasons(const Config& config, const Calendar& calendar, std::size_t count,
                 ComponentOptions& options) {
  const double step = step_length(calendar);
  const auto order_for = [&](double period, double most) {
    const double steps = period / step;
    const bool is_seen_twice = static_cast<double>(count) >= 2 * std::floor(steps + 1e-9);
    return is_seen_twice ? static_cast<int>(std::min(most, steps / 2 + 1e-9)) : 0;
  };
  const auto is_taken = [&](const char* name) {
    return std::ranges::count(config.custom_seasonalities, name, &FourierSeason::name) > 0;
  };
  if (config.season_length || !calendar.is_dated()) {
    const double period = step * static_cast<double>(calendar.season_or(config.season_length));
    const int order = is_taken("season") ? 0 : order_for(period, 10);
    if (order > 0) options.custom_seasonalities.push_back({"season", period, order});
    return;
  }
  const auto choose = [&](const char* name, std::optional<int> given, double period, double most) {
    return given.value_or(is_taken(name) ? 0 : order_for(period, most));
  };
  options.daily_fourier_order = choose("daily", config.daily_fourier_order, 1, 4);
  options.weekly_fourier_order = choose("weekly", config.weekly_fourier_order, 7, 3);
  options.yearly_fourier_order = choose("yearly", config.yearly_fourier_order, 365.25, 10);
}

std::vector<double> penalties_of(const Config& config, const Features& features) {
  const std::array by_group = {0.0, config.seasonality_l2_regularization,
                               config.event_l2_regularization, config.regressor_l2_regularization};
  std::vector<double> penalties(features.size());
  for (std::size_t j = 0; j < penalties.size(); ++j) {
    penalties[j] = features.is_bend(j) ? config.changepoint_l2_regularization
                                       : by_group[static_cast<std::size_t>(features.group(j))];
  }
  return penalties;
}

/// Fills in the `count` rows that have a value, and returns what it divided the targets by.
double gather(const SeriesRows& series, const Features& features, std::size_t count,
              TrendRows& rows) {
  FeatureInputs inputs = features.inputs(series.panel, series.series);
  inputs.trend_end = features.basis().end;
  const auto values = series.values();
  const auto weights = series.panel.weights(series.series);
  rows.features = Array<double, 2>::uninitialized({count, features.size()});
  double unit = 0;
  for (std::size_t t = 0; t < values.size(); ++t) {
    if (std::isnan(values[t])) continue;
    features.row(inputs, t, rows.features[rows.targets.size()]);
    rows.targets.push_back(values[t]);
    rows.weights.push_back(weights.empty() ? 1 : weights[t]);
    unit = std::max(unit, std::abs(values[t]));
  }
  const double usual_weight = mean_of(rows.weights);
  if (!(usual_weight > 0)) fail(ErrorCode::invalid_data, "all sample weights are 0; raise some");
  if (unit == 0) unit = 1;
  for (double& weight : rows.weights) weight /= usual_weight;
  for (double& target : rows.targets) target /= unit;
  return unit;
}

/// What each row would leave unexplained if the trend had no bends.
std::vector<double> departures_of(const TrendRegression& regression, const TrendRows& rows) {
  const std::size_t n_straight = std::min<std::size_t>(regression.n_trend, 2);
  std::vector<double> departures = rows.targets;
  for (std::size_t t = 0; t < departures.size(); ++t) {
    const auto x = rows.features[t];
    const TrendRegression::Sums sums = regression.sums(x);
    const double straight = dot_product(x.first(n_straight), regression.coefficients);
    departures[t] +=
        regression.link(sums.line) - regression.link(straight) - regression.value(sums);
  }
  return departures;
}

PiecewiseState fit_series(const Config& config, const HolidayTable& holidays, SeriesRows series) {
  const auto& [panel, i] = series;
  const auto values = series.values();
  const auto is_present = [](double y) { return !std::isnan(y); };
  const auto count = static_cast<std::size_t>(std::ranges::count_if(values, is_present));
  if (count < 3) {
    fail(ErrorCode::too_short,
         "fewer than 3 values are present; drop such series or choose a simpler model");
  }
  ComponentOptions options = common_components(config);
  options.n_changepoints =
      static_cast<int>(std::min(static_cast<std::size_t>(config.changepoints), count / 4));
  add_seasons(config, panel.calendar(), count, options);

  // The trend is laid over the rows from the first value to the last.
  const Slice seen{
      i, static_cast<std::size_t>(std::ranges::find_if(values, is_present) - values.begin()),
      static_cast<std::size_t>(values.rend() -
                               std::find_if(values.rbegin(), values.rend(), is_present))};
  const Panel own = panel.slice(std::span(&seen, 1));
  PiecewiseState state{.basis = Features::Basis::of(options, own)};
  state.basis.holidays = holidays;
  const Features features(state.basis);
  state.recent = {.id = panel.id(i), .last_time = panel.last_time(i), .trend_end = state.basis.end};
  start_recent(state.recent, features, panel, i, 0);

  TrendRows rows;
  state.unit = gather(series, features, count, rows);
  const double mean = mean_of(rows.targets);
  state.regression = {
      .link = config.cap ? TrendLink::logistic(mean, config.floor.value_or(0) / state.unit,
                                               *config.cap / state.unit)
                         : TrendLink{.offset = mean},
      .n_trend = features.n_trend(),
      .is_multiplicative = config.component_mode == ComponentOptions::Mode::multiplicative};
  state.regression.fit(rows, penalties_of(config, features),
                       config.fit_loss == Config::Loss::huber ? config.huber_delta : 0);
  state.wander = Wander::of(departures_of(state.regression, rows));
  return state;
}

}  // namespace

void PiecewiseLinearSeasonal::check() const {
  ComponentOptions components = common_components(*this);
  static_cast<HolidayOptions&>(components) = *this;
  components.check();
  if (growth == Growth::logistic) {
    require(cap && *cap > floor.value_or(0), "logistic growth needs a `cap` above the `floor`");
  } else {
    require(!cap && !floor, "`cap` and `floor` need growth=\"logistic\"");
  }
}

FittedPtr PiecewiseLinearSeasonal::fit(const Panel& panel) const {
  if (floor && *floor >= 0) {
    reject_values(
        panel, [](double y) { return y < 0; }, "the `floor` rules out negative values",
        "lower it or leave it out");
  }
  const HolidayTable table(*this, panel);
  return fit_local(*this, panel, 500,
                   [&](SeriesRows series) { return fit_series(*this, table, series); });
}

FittedPtr PiecewiseLinearSeasonal::load(Reader& /*global*/, Reader& series) const {
  return load_local<PiecewiseState>(*this, series);
}

}  // namespace forepanel

#include "models/components/features.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <numeric>
#include <set>
#include <utility>

#include "forepanel/core/archive.hpp"
#include "panel/intact.hpp"

namespace forepanel {
namespace {

std::size_t find_column(const Panel& panel, const std::string& name) {
  const auto c = panel.find_covariate(name);
  if (!c || panel.covariate_role(*c) == Role::historical) {
    fail(ErrorCode::invalid_data, "the model reads column '", name, "' on future dates, but it is ",
         c ? "historical" : "not a covariate of the data",
         "; name it in `known_future_covariates`");
  }
  return *c;
}

/// The mean and standard deviation of a column; 0 and 1 for a binary one.
std::pair<double, double> standardize(const Panel& panel, std::span<const std::size_t> order,
                                      std::size_t c) {
  const auto each = [&](const auto& visit) {
    for (const std::size_t i : order) {
      for (const double value : panel.covariate(c, i)) {
        if (!std::isnan(value)) visit(value);
      }
    }
  };
  double count = 0;
  double sum = 0;
  bool is_binary = true;
  each([&](double value) {
    count += 1;
    sum += value;
    is_binary = is_binary && (value == 0 || value == 1);
  });
  if (is_binary) return {0, 1};
  const double mean = sum / count;
  double squares = 0;
  each([&](double value) { squares += (value - mean) * (value - mean); });
  const double sd = std::sqrt(squares / count);
  return {mean, sd > 1e-10 * std::abs(mean) ? sd : std::max(std::abs(mean), 1.0)};
}

}  // namespace

std::vector<std::size_t> order_by_id(const Panel& panel) {
  std::vector<std::size_t> order(panel.n_series());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, [&](std::size_t a, std::size_t b) { return panel.id(a) < panel.id(b); });
  return order;
}

double constant_of(std::span<const double> values) {
  double first = not_a_number;
  for (const double value : values) {
    if (std::isnan(first)) first = value;
    if (std::abs(value - first) > static_tolerance) return not_a_number;
  }
  return first;
}

Features::Basis Features::Basis::of(const ComponentOptions& options, const Panel& panel) {
  Basis basis{.settings = options,
              .calendar = panel.calendar(),
              .end = std::numeric_limits<Time>::min(),
              .holidays = HolidayTable(options, panel)};
  for (std::size_t i = 0; i < panel.n_series(); ++i) {
    basis.end = std::max(basis.end, panel.last_time(i));
  }
  for (std::size_t i = 0; i < panel.n_series(); ++i) {
    const Time end = basis.calendar.is_dated() ? basis.end : panel.last_time(i);
    basis.span = std::max(basis.span, static_cast<double>(end - panel.time(i, 0)));
  }
  for (const std::string& name : options.columns()) find_column(panel, name);
  const auto order = order_by_id(panel);
  for (const auto& regressor : options.future_regressors) {
    const auto [center, spread] = standardize(panel, order, find_column(panel, regressor.first));
    basis.centers.push_back(center);
    basis.spreads.push_back(spread);
  }
  return basis;
}

Features::Features(Basis basis) : basis_(std::move(basis)) {
  using Trend = ComponentOptions::Trend;
  const ComponentOptions& options = basis_.settings;
  basis_.holidays.check_intact();
  require_intact(basis_.centers.size() == options.future_regressors.size() &&
                 basis_.spreads.size() == basis_.centers.size() && is_intact(basis_.calendar));
  for (std::string& name : options.columns()) columns_.push_back({std::move(name)});

  const Trend trend = options.trend.value_or(Trend::piecewise_linear);
  for (int k = 1; trend == Trend::piecewise_linear && k <= options.n_changepoints; ++k) {
    changepoints_.push_back(options.changepoints_range * k / (options.n_changepoints + 1));
  }
  groups_.assign((trend >= Trend::linear ? 2 : 1) + changepoints_.size(), Group::trend);

  const double day = basis_.calendar.is_dated() ? static_cast<double>(microseconds_per_day) : 1;
  for (const auto& [name, period, order, condition] : options.seasonalities()) {
    cycles_.push_back({period * day, order});
    if (condition) {
      cycles_.back().condition = position_of(*condition);
      columns_[position_of(*condition)].is_flag = true;
    }
    for (int k = 1; k <= order; ++k) {
      for (const char* wave : {":sin:", ":cos:"}) {
        add_term(concat("seasonality:", name, wave, k), Group::seasonality,
                 options.seasonality_mode);
      }
    }
  }

  const auto event_mode = options.holidays_mode.value_or(options.event_mode);
  for (const auto& [name, offsets] : options.events) {
    const std::size_t c = position_of(name);
    columns_[c].is_flag = columns_[c].is_event = true;
    for (const int steps : std::set(offsets.begin(), offsets.end())) {
      offsets_.push_back({c, steps});
      std::size_t& reach = steps > 0 ? lag_ : lead_;
      reach = std::max(reach, static_cast<std::size_t>(std::abs(steps)));
      add_term(concat("event:", name, ":", steps), Group::event, event_mode);
    }
  }
  for (const std::string& name : basis_.holidays.names()) {
    require(position_of(name) == columns_.size(), "'", name,
            "' names both a holiday and a column that the model reads; rename one");
    add_term(concat("event:", name, ":0"), Group::event, event_mode);
  }
  for (const auto& [name, mode] : options.future_regressors) {
    regressors_.push_back(position_of(name));
    add_term(name, Group::regressor, mode);
  }
}

void Features::add_term(std::string name, Group group, ComponentOptions::Mode mode) {
  require(size() < max_size, "the components have more than ", max_size,
          " features; use lower Fourier orders, or fewer event offsets, holidays or regressors");
  groups_.push_back(group);
  terms_.push_back({std::move(name), mode == ComponentOptions::Mode::multiplicative});
}

std::size_t Features::position_of(const std::string& column) const {
  return static_cast<std::size_t>(std::ranges::find(columns_, column, &Source::name) -
                                  columns_.begin());
}

void Features::check_value(std::size_t c, double value, const std::string& id, std::size_t i,
                           Time time, bool is_future) const {
  const bool is_missing = std::isnan(value);
  if (!is_missing && (!columns_[c].is_flag || value == 0 || value == 1)) return;
  const std::string problem = is_missing ? "has no value" : concat("holds ", value);
  const char* supply = is_future ? "supply it in `known_future`" : "fill it in";
  const std::string date = basis_.calendar.format(time);
  Error error(ErrorCode::invalid_data,
              concat("column '", columns_[c].name, "' ", problem, " for series ", id, " at ", date,
                     "; ", is_missing ? supply : "an event or a condition is 0 or 1"),
              {i});
  error.ids = {id};
  error.details = {{"column", columns_[c].name}, {"time", date}};
  throw std::move(error);
}

std::span<const double> Features::column(std::size_t c, const Panel& panel, std::size_t i) const {
  const auto values = panel.covariate(find_column(panel, columns_[c].name), i);
  const auto targets = panel.values(i);
  for (std::size_t t = 0; t < values.size(); ++t) {
    const double value = values[t];
    const bool is_fine = std::isnan(value) ? std::isnan(targets[t])
                                           : !columns_[c].is_flag || value == 0 || value == 1;
    if (is_fine) continue;
    check_value(c, value, panel.id(i), i, panel.time(i, static_cast<std::int64_t>(t)), false);
  }
  return values;
}

FeatureInputs Features::inputs(const Panel& panel, std::size_t i) const {
  FeatureInputs inputs{panel.time(i, 0),
                       basis_.calendar.is_dated() ? basis_.end : panel.last_time(i)};
  for (std::size_t c = 0; c < columns_.size(); ++c) inputs.columns.push_back(column(c, panel, i));
  return inputs;
}

double Features::row(const FeatureInputs& inputs, std::size_t row, std::span<double> x) const {
  const Calendar& calendar = basis_.calendar;
  const Time time = calendar.shift(inputs.start, static_cast<std::int64_t>(row));
  const Time past_end = Calendar{}.floor_steps(inputs.trend_end, time);  // A checked difference.
  const double position = 1 + static_cast<double>(past_end) / basis_.span;
  const auto read = [&](std::size_t c, int steps_back, double otherwise) {
    const auto values = inputs.columns[c];
    const std::size_t at = row - static_cast<std::size_t>(steps_back);  // Wraps before row 0.
    return at < values.size() && !std::isnan(values[at]) ? values[at] : otherwise;
  };

  std::size_t j = 0;
  x[j++] = 1;
  if (n_trend() > 1) x[j++] = position;
  for (const double changepoint : changepoints_) x[j++] = std::max(position - changepoint, 0.0);

  const double clock = cycles_.empty() ? 0 : static_cast<double>(calendar.wall_clock(time));
  for (const Cycle& cycle : cycles_) {
    const double turns = clock / cycle.period;
    const double angle = 2 * std::numbers::pi * (turns - std::floor(turns));
    const double sin_step = std::sin(angle);
    const double cos_step = std::cos(angle);
    // Each harmonic is the last one turned by the angle.
    double sine = 0;
    double cosine = cycle.condition ? read(*cycle.condition, 0, 0) : 1;
    for (int k = 0; k < cycle.order; ++k) {
      const double turned = sine * cos_step + cosine * sin_step;
      cosine = cosine * cos_step - sine * sin_step;
      sine = turned;
      x[j++] = sine;
      x[j++] = cosine;
    }
  }

  for (const Offset& offset : offsets_) x[j++] = read(offset.column, offset.steps, 0);
  const std::size_t n_holidays = basis_.holidays.names().size();
  basis_.holidays.mark(calendar, time, x.subspan(j, n_holidays));
  j += n_holidays;
  for (std::size_t r = 0; r < regressors_.size(); ++r) {
    const double center = basis_.centers[r];
    x[j++] = (read(regressors_[r], 0, center) - center) / basis_.spreads[r];
  }
  return position;
}

}  // namespace forepanel

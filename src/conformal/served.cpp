#include "forepanel/conformal/served.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "forepanel/backtest/backtest.hpp"
#include "forepanel/backtest/eras.hpp"
#include "forepanel/conformal/matrix.hpp"
#include "forepanel/core/parallel.hpp"

namespace forepanel {
namespace {

/// The row of `train`, possibly outside it, at which `history` starts.
std::int64_t locate(std::span<const double> train, std::span<const double> history) {
  // Floats are compared, since the history may have been stored as such.
  const auto same = [](double a, double b) {
    return std::isnan(a) || static_cast<float>(a) == static_cast<float>(b);
  };
  const std::int64_t n_train = std::ssize(train);
  const std::int64_t n_history = std::ssize(history);
  std::int64_t best = n_train - n_history;
  // A shorter run of equal values could be chance.
  std::int64_t longest = std::min<std::int64_t>({n_train, n_history, 5}) - 1;
  const auto consider = [&](std::int64_t start) {
    const auto a = train.subspan(static_cast<std::size_t>(std::max<std::int64_t>(start, 0)));
    const auto b = history.subspan(static_cast<std::size_t>(std::max<std::int64_t>(-start, 0)));
    if (std::min(std::ssize(a), std::ssize(b)) <= longest) return;
    const std::int64_t run = std::ranges::mismatch(a, b, same).in1 - a.begin();
    if (run <= longest) return;
    longest = run;
    best = start;
  };
  // Of equally good places the usual ones win: a common start, then a common end.
  consider(0);
  consider(n_train - n_history);
  for (std::int64_t start = 1 - n_history; start < n_train; ++start) consider(start);
  return best;
}

/// The means or the quantiles, (series, step, level).
Array<double, 3> values_of(const Forecast& forecast, std::span<const double> levels) {
  if (!levels.empty()) return forecast.quantiles(levels);
  return Array<double, 3>(
      View<const double, 3>(forecast.mean().data(), {forecast.n_series(), forecast.horizon(), 1}));
}

/// The sorted cutoffs of all series.
std::vector<Time> all_cutoffs(const Panel& panel, const Plan& plan, std::size_t min_length) {
  std::vector<Time> cutoffs;
  for (std::size_t i = 0; i < panel.n_series(); ++i) {
    for (std::size_t window = 0; window < plan.n_windows(); ++window) {
      const std::size_t rows = plan.train_length(panel.length(i), window);
      if (rows > 0 && rows >= min_length) cutoffs.push_back(moment_after(panel, i, rows));
    }
  }
  std::ranges::sort(cutoffs);
  cutoffs.erase(std::unique(cutoffs.begin(), cutoffs.end()), cutoffs.end());
  return cutoffs;
}

Reals absent(Reals::Extents shape) {
  Reals array = Reals::uninitialized(std::move(shape), false);
  const std::vector<double> row(array.row_size(), not_a_number);
  parallel_each(array.extent(0), grain_for(row.size()),
                [&](std::size_t i) { array.set_row(i, row); });
  return array;
}

}  // namespace

Plan WindowPlan::cutoffs(std::size_t horizon, std::size_t longest) const {
  require(n_windows > 0 && step_size > 0, "`n_windows` and `step_size` must be at least 1");
  if (longest <= horizon) {
    fail(ErrorCode::too_short, "a backtest with horizon ", horizon,
         " needs more values than that, and the longest series has ", longest);
  }
  return Plan::rolling(horizon, std::min(n_windows, (longest - horizon - 1) / step_size + 1),
                       step_size);
}

Windows backtest_windows(const Model& model, const Panel& panel, std::size_t horizon,
                         const WindowPlan& plan, std::span<const double> levels, Notes& notes) {
  std::size_t longest = 0;
  for (std::size_t i = 0; i < panel.n_series(); ++i) longest = std::max(longest, panel.length(i));
  const Plan cutoffs = plan.cutoffs(horizon, longest);
  const auto moments = plan.aligned
                           ? all_cutoffs(panel, cutoffs, model.min_length(panel.calendar()))
                           : std::vector<Time>();
  Reals::Extents shape{panel.n_series(), plan.aligned ? moments.size() : cutoffs.n_windows(),
                       horizon};
  require(static_cast<double>(panel.n_series() * shape[1] * horizon) <= max_cells,
          "a backtest of shape ", shape_text(shape), " exceeds ", max_cells,
          " values; use fewer windows", plan.aligned ? ", or `aligned=False`" : "");
  Windows windows{.truths = absent(shape),
                  .spacing = {.step_size = plan.step_size, .is_aligned = plan.aligned}};
  if (!levels.empty()) shape.push_back(levels.size());
  windows.predictions = absent(shape);

  const auto receive = [&](const Issued& issued) {
    const Array<double, 3> values = values_of(issued.forecast, levels);
    for (std::size_t row = 0; row < issued.series.size(); ++row) {
      const std::size_t i = issued.series[row];
      const std::size_t rows = cutoffs.train_length(panel.length(i), issued.window);
      const auto column = plan.aligned ? latest_until(moments, moment_after(panel, i, rows)).value()
                                       : issued.window;
      windows.predictions.set_row(i, values[row].flat(), column * values[row].size());
      windows.truths.set_row(i, panel.values(i).subspan(rows, horizon), column * horizon);
    }
  };
  for (const Failure& failure : backtest(model, panel, cutoffs, plan.refit_every, receive)) {
    notes.push_back({panel.id(failure.series), "windows_left_out", failure.reason});
  }
  return windows;
}

std::size_t usual_horizon(const Model& model, const Calendar& calendar) {
  const Value options(model.options());
  for (const char* name : {"n_forecasts", "horizon", "season_length"}) {
    const Value* option = options.find(name);
    const auto* steps = option == nullptr ? nullptr : option->get_if<std::int64_t>();
    if (steps != nullptr && *steps > 0) return static_cast<std::size_t>(*steps);
  }
  return static_cast<std::size_t>(calendar.season_length);
}

std::vector<std::int64_t> locate_history(const Reals& train, const Reals& history) {
  const std::vector<std::size_t> known = history_lengths(train, {});
  const std::vector<std::size_t> lengths = history_lengths(history, {});
  require(lengths.size() == known.size(), "a history must have ", known.size(), " rows");
  std::vector<std::int64_t> starts(lengths.size());
  parallel_each(lengths.size(), grain_for(history.row_size()), [&](std::size_t i) {
    std::vector<double> train_buffer;
    std::vector<double> buffer;
    starts[i] =
        locate(train.row(i, train_buffer).last(known[i]), history.row(i, buffer).last(lengths[i]));
  });
  return starts;
}

Panel date_history(const Panel& train, const Reals& history, std::size_t ahead) {
  PanelData data{.calendar = train.calendar(), .offsets = {0}};
  for (std::size_t i = 0; i < train.n_series(); ++i) data.ids.push_back(train.id(i));
  const std::vector<std::size_t> lengths = history_lengths(history, data.ids);
  for (const std::size_t length : lengths) {
    data.offsets.push_back(data.offsets.back() + static_cast<std::int64_t>(length + ahead));
  }
  data.starts.resize(lengths.size());
  data.values.assign(static_cast<std::size_t>(data.offsets.back()), not_a_number);
  for (std::size_t c = 0; c < train.n_covariates(); ++c) {
    data.covariates.push_back({train.covariate_name(c), train.covariate_role(c), data.values});
  }

  parallel_each(lengths.size(), grain_for(history.row_size()), [&](std::size_t i) {
    std::vector<double> buffer;
    const auto values = history.row(i, buffer).last(lengths[i]);
    const std::int64_t start = locate(train.values(i), values);
    data.starts[i] = train.time(i, start);
    std::ranges::copy(values, data.values.begin() + data.offsets[i]);
    for (std::size_t c = 0; c < train.n_covariates(); ++c) {
      const auto known = train.covariate(c, i);
      const bool is_fixed = train.covariate_role(c) == Role::fixed;
      for (std::int64_t at = data.offsets[i]; at < data.offsets[i + 1]; ++at) {
        const std::int64_t row = is_fixed ? 0 : start + at - data.offsets[i];
        if (row < 0 || row >= std::ssize(known)) continue;
        data.covariates[c].values[static_cast<std::size_t>(at)] =
            known[static_cast<std::size_t>(row)];
      }
    }
  });
  return Panel(std::move(data));
}

Reals forecast_history(const FittedModel& fitted, const Panel& train, const Reals& history,
                       std::size_t horizon, const Reals& features, std::span<const double> levels) {
  const Panel rows = date_history(train, history, horizon);
  PanelData next = rows.keep_last(horizon).copy_data();
  std::vector<Covariate*> known;
  for (Covariate& covariate : next.covariates) {
    if (covariate.role == Role::known_future) known.push_back(&covariate);
  }
  if (features.is_given() && !known.empty()) {
    const Reals::Extents shape{train.n_series(), 1, horizon, known.size()};
    require(features.shape() == shape, "`X` must have shape ", shape_text(shape),
            ", one feature for each known-future covariate, not ", shape_text(features.shape()));
    for (std::size_t i = 0; i < next.values.size() * known.size(); ++i) {
      require(!std::isinf(features[i]), "`X` holds an infinite value");
      known[i % known.size()]->values[i / known.size()] = features[i];
    }
  }

  const Future future = Future::of(Panel(std::move(next)), horizon);
  const auto values =
      values_of(fitted.serve(rows.drop_last(horizon))->forecast(horizon, future), levels);
  Reals::Extents shape{train.n_series(), horizon};
  if (!levels.empty()) shape.push_back(levels.size());
  Reals result = Reals::uninitialized(shape, history.is_single());
  for (std::size_t i = 0; i < train.n_series(); ++i) result.set_row(i, values[i].flat());
  return result;
}

}  // namespace forepanel

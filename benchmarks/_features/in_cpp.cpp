#include "in_cpp.hpp"

#include <cmath>
#include <map>
#include <memory>
#include <tuple>
#include <vector>

#include "forepanel/backtest/backtest.hpp"
#include "forepanel/conformal/calibrated.hpp"
#include "forepanel/conformal/coverage.hpp"
#include "forepanel/models/forecaster.hpp"
#include "forepanel/models/registry.hpp"
#include "forepanel/pipeline/run.hpp"
#include "forepanel/pipeline/validation.hpp"
#include "forepanel/reserving/board.hpp"
#include "forepanel/scoring/leaderboard.hpp"
#include "forepanel/scoring/rule_arrays.hpp"
#include "forepanel/scoring/significance.hpp"
#include "forepanel/scoring/stacking.hpp"

namespace forepanel::features {
namespace {

// As in inputs.py.
constexpr int horizon = 7;
constexpr int n_models = 4;
constexpr double premium = 1000;
constexpr Time first_day = 14'613;

/// Columns `begin` to `end` of a matrix as a long table, which `rows` borrows.
struct LongTable {
  LongTable(Matrix matrix, std::size_t begin, std::size_t end) {
    for (std::size_t i = 0; i < matrix.extent(0); ++i) {
      ids.push_back(concat("o", i % 10, ":d", concat(100'000 + i / 10).substr(1)));
      for (std::size_t t = begin; t < end; ++t) {
        const auto day = static_cast<Time>(t);
        series.push_back(static_cast<std::int64_t>(i));
        times.push_back((first_day + day) * microseconds_per_day);
        cutoffs.push_back(times.back() - (day % horizon + 1) * microseconds_per_day);
        values.push_back(matrix(i, t));
      }
    }
  }
  explicit LongTable(Matrix matrix) : LongTable(matrix, 0, matrix.extent(1)) {}

  [[nodiscard]] Rows rows() const {
    return {.ids = ids, .series = series, .is_dated = true, .times = times, .values = values};
  }

  [[nodiscard]] Panel panel() const {
    Notes notes;
    return make_panel(rows(), {}, notes);
  }

  std::vector<std::string> ids;
  std::vector<std::int64_t> series;
  std::vector<Time> times;
  std::vector<Time> cutoffs;  ///< Of backtest windows that follow each other.
  std::vector<double> values;
};

Run before_last_day(Matrix matrix) {
  return run_forecast(LongTable(matrix, 0, matrix.extent(1) - 1).rows(),
                      {.horizon = horizon, .preset = RunOptions::Preset::fast});
}

Work on_panel(const std::string& kind, const std::string& name, Matrix matrix) {
  const LongTable table(matrix);
  if (kind == "frame") return [=] { std::ignore = table.panel(); };
  if (kind == "job") {
    return [=] { std::ignore = run_forecast(table.rows(), {.horizon = horizon}).forecast(); };
  }
  if (kind == "validate") {
    const LaneValidationOptions options{
        .horizon = horizon, .models = {"lane_neural_panel", "seasonal_naive"}, .n_seeds = 1};
    return [=] { std::ignore = validate_lanes(table.panel(), options); };
  }
  if (kind == "backtest") {
    return [panel = table.panel()] {
      backtest(*make_model("seasonal_naive"), panel, Plan::rolling(horizon, 6, horizon), 0,
               [](const Issued&) {});
    };
  }
  const ModelPtr model = make_model(name)->for_horizon(horizon);
  return [=] { std::ignore = Forecaster(model, table.panel()).predict(horizon); };
}

Work on_run(const std::string& kind, const std::string& /*variant*/, Matrix matrix) {
  const Run run = before_last_day(matrix);
  if (kind == "update") {
    const LongTable last(matrix, matrix.extent(1) - 1, matrix.extent(1));
    return [=] { std::ignore = run.update(last.rows()).forecast(); };
  }
  Work save = [=] { write_atomically("run.fpl", run.save().to_bytes()); };
  if (kind == "save") return save;
  save();
  return [] { std::ignore = Run::load(Saved::from_bytes(read_bytes("run.fpl"))); };
}

Work on_windows(const std::string& kind, const std::string& name, Matrix matrix) {
  const std::size_t n_series = matrix.extent(0);
  const std::size_t n_windows = matrix.extent(1) / horizon;
  const Reals truths = Reals::borrow({std::shared_ptr<const void>(), matrix.data()},
                                     {n_series, n_windows, horizon}, false);
  if (kind == "coverage") {
    Array<double, 4> bounds({n_series, n_windows, horizon, 2}, 2);
    for (std::size_t k = 0; k < bounds.size(); k += 2) bounds.data()[k] = -2;
    return [=, intervals = Reals(std::move(bounds))] {
      std::ignore = measure_coverage(intervals, truths, 0.1);
    };
  }
  Value::Map options{{"alpha", 0.1}};
  if (name.starts_with("Sequential")) options.emplace_back("window_size", 10);
  const MethodPtr method = find_method(name).make(options);
  const auto zeros = [&](std::size_t count) {
    return method->traits().consumes_quantiles
               ? Reals(Array<double, 4>({n_series, count, horizon, 2}, 0))
               : Reals(Array<double, 3>({n_series, count, horizon}, 0));
  };
  return [=, windows = Windows{.predictions = zeros(n_windows), .truths = truths},
          next = zeros(1)] { std::ignore = Calibrated(method, windows).interval(next); };
}

Work on_draws(const std::string& kind, const std::string& /*variant*/, Matrix matrix) {
  const Draws draws{.data = matrix.data(),
                    .n_cells = matrix.extent(0),
                    .n_draws = matrix.extent(1),
                    .cell_stride = static_cast<std::ptrdiff_t>(matrix.extent(1))};
  const std::vector<double> observed(draws.n_cells, 1);
  const std::vector<double> jitter(draws.n_cells, 0.5);
  if (kind == "crps") return [=] { std::ignore = scores::crps(observed, draws); };
  if (kind == "pit") return [=] { std::ignore = scores::pit(observed, draws, jitter); };
  return [=] { std::ignore = scores::logmeanexp(draws); };
}

/// Each model's forecasts of a table: means, or ten draws that all cells share.
class Backtests {
 public:
  Backtests(const LongTable& table, bool has_draws) : numbers_(n_models) {
    const Rows rows = table.rows();
    const auto cells = std::make_shared<const HoldoutCells>(
        HoldoutCells::of(HoldoutRows{.outcomes = rows, .cutoffs = table.cutoffs}, cell_of_row_));
    for (std::size_t k = 0; k < numbers_.size(); ++k) {
      std::vector<double>& numbers = numbers_[k];
      numbers.assign(has_draws ? 10 : cell_of_row_.size(), static_cast<double>(k) / 10);
      ForecastArrays arrays{.cells = cell_of_row_};
      if (has_draws) {
        for (int draw = 0; draw < 10; ++draw) numbers[draw] += draw * 4.0 / 9 - 2;
        arrays.draws = {.data = numbers.data(), .n_cells = cell_of_row_.size(), .n_draws = 10};
      } else {
        arrays.mean = numbers;
      }
      const auto scored = std::make_shared<ScoredForecast>(concat("model", k), cells);
      scored->add(arrays);
      kept_.push_back({scored, arrays});
    }
  }

  [[nodiscard]] std::span<const KeptForecast> kept() const { return kept_; }

  [[nodiscard]] ForecastPanel aligned() const {
    std::vector<ScoredPtr> forecasts;
    forecasts.reserve(kept_.size());
    for (const KeptForecast& each : kept_) forecasts.push_back(each.scored);
    return align_panel(forecasts);
  }

 private:
  std::vector<std::int64_t> cell_of_row_;
  std::vector<std::vector<double>> numbers_;
  std::vector<KeptForecast> kept_;
};

Work on_backtests(const std::string& kind, const std::string& /*variant*/, Matrix matrix) {
  if (kind == "stack") {
    const std::size_t half = matrix.extent(1) / 2;
    const auto early = std::make_shared<Backtests>(LongTable(matrix, 0, half), true);
    const auto late = std::make_shared<Backtests>(LongTable(matrix, half, 2 * half), true);
    return [=, panel = early->aligned()] {
      std::ignore = stack(panel, early->kept(), late->kept(), {.score = "crps"});
    };
  }
  const LongTable table(matrix);
  if (kind == "leaderboard") {
    return [=] { std::ignore = leaderboard(Backtests(table, false).aligned()); };
  }
  return [panel = Backtests(table, false).aligned()] {
    std::ignore = diebold_mariano(panel, "squared_error");
    std::ignore = model_confidence_set(panel, "squared_error");
  };
}

LossTable loss_table(Matrix matrix) {
  const auto n = static_cast<std::size_t>(std::lround(std::sqrt(matrix.extent(1))));
  std::vector<std::string> companies;
  std::vector<std::string> origins;
  std::vector<std::string> valuations;
  std::vector<double> paid;
  std::vector<double> reported;
  for (std::size_t i = 0; i < matrix.extent(0); ++i) {
    for (std::size_t origin = 0; origin < n; ++origin) {
      for (std::size_t lag = 0; origin + lag < n; ++lag) {
        companies.push_back(concat(i));
        origins.push_back(concat(2000 + origin));
        valuations.push_back(concat(2000 + origin + lag));
        paid.push_back(matrix(i, origin * n + lag));
        reported.push_back(0.6 * paid.back() + 0.28 * premium);
      }
    }
  }
  Table periods;
  periods.add_texts("origin", origins);
  periods.add_texts("valuation", valuations);
  LossTable table{
      .origin = periods["origin"], .eval_date = periods["valuation"], .measure = "cumulative"};
  table.segments.add_texts("company", companies);
  table.values.add_reals("paid_loss", paid);
  table.values.add_reals("reported_loss", reported);
  table.values.add_reals("earned_premium", std::vector<double>(paid.size(), premium));
  return table;
}

Work on_losses(const std::string& kind, const std::string& name, Matrix matrix) {
  const LossTable table = loss_table(matrix);
  if (kind == "triangle") return [=] { std::ignore = Triangle::of(table); };
  const Triangle triangle = Triangle::of(table);
  if (kind == "holdout") {
    const std::vector<ReserveRequest> requests{{.model = "mack"}, {.model = "meyers_csr"}};
    return [=] { std::ignore = leaderboard(compare_reserve_models(triangle, requests, {})); };
  }
  ReserveRequest request{.model = name};
  if (name == "bornhuetter_ferguson") request.options = {{"expected_loss_ratio", 0.7}};
  return [=] { std::ignore = ReserveBook(triangle, request).reserves(); };
}

}  // namespace

Work prepare(const std::string& kind, const std::string& variant, Matrix matrix) {
  const std::map<std::string, decltype(&on_panel)> families{
      {"frame", on_panel},       {"job", on_panel},
      {"validate", on_panel},    {"backtest", on_panel},
      {"model", on_panel},       {"update", on_run},
      {"save", on_run},          {"load", on_run},
      {"conformal", on_windows}, {"coverage", on_windows},
      {"crps", on_draws},        {"pit", on_draws},
      {"logmeanexp", on_draws},  {"leaderboard", on_backtests},
      {"stack", on_backtests},   {"significance", on_backtests},
      {"triangle", on_losses},   {"reserve", on_losses},
      {"holdout", on_losses}};
  return families.at(kind)(kind, variant, matrix);
}

}  // namespace forepanel::features

#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "forepanel/core/saved.hpp"
#include "forepanel/core/table.hpp"
#include "forepanel/panel/note.hpp"
#include "forepanel/panel/panel.hpp"
#include "forepanel/panel/rows.hpp"
#include "forepanel/pipeline/options.hpp"

namespace forepanel {

/// The group of each series, for totals: a table with a row for each id. Rows may repeat.
struct Groups {
  std::vector<std::string> columns;
  std::vector<std::string> ids;                  ///< (row)
  std::vector<std::vector<std::string>> values;  ///< (column)(row)
};

class Digest;
class Survey;

/// Which part of a split panel holds each series; see parts.hpp.
struct Routing {
  std::int64_t seed = 0;
  std::uint64_t lead_limit = UINT64_MAX;  ///< The highest rank in part 0.
  std::uint64_t n_parts = 0;              ///< Beside part 0.

  [[nodiscard]] std::size_t part_of(std::string_view id) const;

  static void fields(auto& self, auto&& visit) {
    visit("seed", self.seed);
    visit("lead_limit", self.lead_limit);
    visit("n_parts", self.n_parts);
  }
};

/// What the main job reads beside the history. All are borrowed, and may be null.
struct RunExtras {
  const Rows* future = nullptr;  ///< The known-future covariates of the steps to be forecast.
  const Groups* groups = nullptr;
  const Survey* whole = nullptr;  ///< Of a larger panel, whose part 0 the rows are.
};

/// The rows of `Run::scores`.
enum class ScoresBy : std::uint8_t { source, step, time, series };

struct RunState;

/// What the main job produced, and all that it takes to go on. Immutable, and cheap to copy.
class Run {
 public:
  explicit Run(std::shared_ptr<const RunState> state);

  [[nodiscard]] const RunOptions& options() const;
  [[nodiscard]] const Panel& history() const;

  /// `id`, `time`, `forecast`, `forecast-median` and the bounds.
  [[nodiscard]] Table forecast() const;

  /// A row for each model and for their `combination`, best first.
  [[nodiscard]] const Table& leaderboard() const;

  /// Sums over the next `total_steps` and over groups: `group:NAME` for each group column, `id`,
  /// `time` (the first one covered), `steps`, `n_series`, `forecast` and the bounds.
  [[nodiscard]] Table totals() const;

  /// `id` and, for each model, its weight in the series' median.
  [[nodiscard]] Table weights() const;

  /// How the combination and its bounds fared: `source` ("backtest" or "issued"), `step`, `time` or
  /// `id`, then `n_cells`, `mase`, `bias`, `volume` and `coverage_80` and so on.
  ///
  /// `is_pooled` joins neighbouring steps or times into at most 48 rows of each source, with enough
  /// cells in each to be more than noise in a chart.
  [[nodiscard]] Table scores(ScoresBy rows, bool is_pooled = false) const;

  /// Every fallback; those on the whole panel first, then by series.
  [[nodiscard]] Notes notes() const;

  /// What was inferred and chosen.
  [[nodiscard]] Value summary() const;

  /// `id`, `time`, `cutoff`, `target` and, for each row of the leaderboard, its mean, median and
  /// bounds, named as in `forecast`. Unless they were kept, the backtests are run again.
  [[nodiscard]] Table backtests() const;
  [[nodiscard]] bool has_kept_backtests() const;

  /// The run after `rows`: further actuals, in the form of those that it began with.
  ///
  /// It scores the forecasts that were issued, moves the models and the calibration on, and
  /// forecasts the series that changed. Rows that it holds already are ignored, and changed ones
  /// restate the past. With `refit` the whole job runs again, and keeps the scores. If nothing is
  /// new, the result `is` this run.
  /// @throws Error with code `invalid_data` if all rows together do not form a panel.
  [[nodiscard]] Run update(const Rows& rows, const RunExtras& extras = {},
                           bool refit = false) const;

  /// The whole job again on this run's rows. It keeps the scores of what was issued.
  [[nodiscard]] Run refitted() const;

  /// This lead, with what `digest` says of all other parts; see parts.hpp. It may be null.
  [[nodiscard]] Run with_parts(const Digest* digest) const;

  [[nodiscard]] const Routing& routing() const;

  /// Whether the two are copies of one run.
  [[nodiscard]] bool is(const Run& other) const { return state_ == other.state_; }

  [[nodiscard]] Saved save() const;
  [[nodiscard]] static Run load(const Saved& saved);

 private:
  friend class Brief;
  friend class Digest;

  [[nodiscard]] const RunState& state() const { return *state_; }

  std::shared_ptr<const RunState> state_;
};

/// The main job: backtest, combine, calibrate, refit and forecast.
///
/// Every series gets a forecast and finite, nested bounds. Nothing that serves a series was
/// learned from rows dated after its end. Every covariate of the panel is used in its role, and
/// `notes` are those of building the panel.
/// @throws Error with code `invalid_data` if a future value is missing, or a series has not exactly
///   one group.
[[nodiscard]] Run run_forecast(const Panel& history, const RunOptions& options,
                               const RunExtras& extras = {}, Notes notes = {});

/// The same from a long table. Without a future, rows after a series' last value stand in for it.
/// @throws Error with code `invalid_data` if the rows do not form a panel.
[[nodiscard]] Run run_forecast(const Rows& rows, const RunOptions& options, RunExtras extras = {});

}  // namespace forepanel

#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "forepanel/core/array.hpp"
#include "forepanel/core/table.hpp"
#include "forepanel/models/components/options.hpp"
#include "forepanel/panel/future.hpp"
#include "forepanel/panel/panel.hpp"

namespace forepanel {

class Reader;
class Writer;

/// What `Components` needs to go on from the end of one series.
struct ComponentState {
  std::string id;
  Time last_time = 0;
  Time trend_end = 0;  ///< The end of the training period, on this series' clock.
  double mean = 0;
  double scale = 0;             ///< The standard deviation; 0 for a constant series.
  std::vector<double> local;    ///< The series' own coefficients.
  std::uint64_t n_recent = 0;   ///< Rows in `recent`.
  std::vector<double> recent;   ///< (column, n_recent), NaN before the series starts
  std::vector<double> statics;  ///< (column), NaN for one that has varied

  static void fields(auto& self, auto&& visit) {
    visit("id", self.id);
    visit("last_time", self.last_time);
    visit("trend_end", self.trend_end);
    visit("mean", self.mean);
    visit("scale", self.scale);
    visit("local", self.local);
    visit("n_recent", self.n_recent);
    visit("recent", self.recent);
    visit("statics", self.statics);
  }
};

/// One named contribution.
struct ComponentTerm {
  std::string name;  ///< `seasonality:weekly:sin:1`, `event:<name>:<offset>` or a column's name.
  bool is_multiplicative = false;
};

/// The components of some rows, in target units. A row's trend and terms add up to its total.
struct ComponentBreakdown {
  std::vector<double> trend;  ///< (rows), with the series' level
  Array<double, 2> terms;     ///< (rows, term), in the order of `Components::terms`
};

/// A fitted regression y = trend * (1 + multiplicative terms) + additive terms.
///
/// Immutable; copies share the storage. All results are in target units and include the level.
class Components {
 public:
  /// Weighs rows by the panel's weights, and with `favor_recent` also by `recency_weight`.
  /// @throws Error if a column is absent, historical, has a gap, or is not 0/1 where it must be.
  [[nodiscard]] static Components fit(const ComponentOptions& options, const Panel& panel,
                                      bool favor_recent = false);

  [[nodiscard]] static Components load(Reader& reader);
  void save(Writer& writer) const;

  /// @throws Error with code `corrupt_file` unless a loaded state suits these components.
  void check_intact(const ComponentState& state) const;

  [[nodiscard]] const std::vector<ComponentTerm>& terms() const;

  /// The state at the end of series `i`, from which `total` can look `memory` rows back.
  /// An id that the fit did not see gets the shared coefficients, at the level of its history.
  [[nodiscard]] ComponentState start(const Panel& history, std::size_t i, std::size_t memory) const;

  /// Moves a state over the rows of series `i`, which may be none.
  void advance(ComponentState& state, const Panel& new_rows, std::size_t i) const;

  /// The total in each row of series `i`; `out` has the series' length.
  void history_total(const Panel& history, std::size_t i, std::span<double> out) const;
  [[nodiscard]] ComponentBreakdown history_breakdown(const Panel& history, std::size_t i) const;

  /// The total in the state's last `n_past` rows and then in the steps after them, until `out` is
  /// full. `i` is the series' position in `future`.
  ///
  /// Past totals are not final until the future is known: an event may act before its date.
  /// @throws Error with code `invalid_data` that names column, series and date of a missing value.
  void total(const ComponentState& state, const Future& future, std::size_t i, std::size_t n_past,
             std::span<double> out) const;
  [[nodiscard]] ComponentBreakdown breakdown(const ComponentState& state, const Future& future,
                                             std::size_t i, std::size_t horizon) const;

  struct Fit;

 private:
  explicit Components(std::shared_ptr<const Fit> fit);

  std::shared_ptr<const Fit> fit_;
};

/// The weight of a row at `position`, from 0.5 at the panel's start (0) to 1 at its end (1).
[[nodiscard]] double recency_weight(double position);

/// The next `periods` rows of each series: `id`, `time`, `target`, the covariates and the holidays.
/// Holidays and static values are filled in; other cells are NaN.
[[nodiscard]] Table future_table(const ComponentOptions& options, const Panel& panel,
                                 std::size_t periods, bool include_history);

}  // namespace forepanel

#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "forepanel/core/options.hpp"
#include "forepanel/panel/note.hpp"
#include "forepanel/panel/panel.hpp"

namespace forepanel {

/// A long table in any order, borrowed from the caller. NaN is an empty cell.
struct Rows {
  struct Extra {
    std::string name;
    Role role = Role::known_future;
    std::span<const double> values;
  };

  std::vector<std::string> ids;          ///< Distinct, in the order that the panel will have.
  std::span<const std::int64_t> series;  ///< Positions in `ids`.
  bool is_dated = false;
  std::span<const Time> times;     ///< Integers, or wall-clock microseconds if dated.
  std::span<const Time> instants;  ///< The same times in UTC; empty without a time zone.
  std::span<const double> values;
  std::span<const double> weights;  ///< Or empty.
  std::vector<Extra> covariates;
  std::vector<UtcOffset> zone;  ///< The time zone, over these times and those to be forecast.
};

/// How rows become a panel.
struct PanelOptions {
  enum class Gaps : std::uint8_t { error, zero, missing };
  enum class Duplicates : std::uint8_t { error, sum };
  enum class Period : std::uint8_t { day, week, month, quarter, year };

  std::optional<std::string> freq;
  std::optional<int> season_length;
  Gaps gaps = Gaps::error;
  Duplicates duplicates = Duplicates::error;
  std::optional<Period> aggregate;
  std::optional<int> retire_after;

  static void options(auto& self, auto&& visit) {
    visit("freq", self.freq, any_value(),
          "Spacing of the rows, such as 15min, h, D, B, W, MS, ME, QS or YS. Default: inferred.");
    visit_season_length(self.season_length, visit);
    visit("gaps", self.gaps, one_of({"error", "zero", "missing"}),
          "What an absent date or an empty target means.");
    visit("duplicates", self.duplicates, one_of({"error", "sum"}),
          "What to do with several rows for one series and time.");
    visit("aggregate", self.aggregate, one_of({"D", "W", "M", "Q", "Y"}),
          "Sum the rows into days, weeks from Monday, months, quarters or years.");
    visit("retire_after", self.retire_after, at_least(1),
          "End a series after so many steps without a sale. A later sale revives it.");
  }
};

/// Sorts and checks the rows, and infers their calendar. What it changes goes to `notes`.
///
/// Empty targets before a series' first value or after its last are dropped.
/// @throws Error with code `invalid_data` for duplicates, gaps, infinite values, a static
///   covariate that varies, a weight that is not positive, or times that follow no grid.
[[nodiscard]] Panel make_panel(const Rows& rows, const PanelOptions& options, Notes& notes);

/// Like `make_panel`, for rows that continue a panel whose calendar is known. With `aggregate`
/// that is the calendar of the periods, and the rows are still the finer ones. For a part of a
/// larger panel, `fill_limit` is that one's last time, up to which `gaps=zero` fills.
[[nodiscard]] Panel make_panel_on(const Calendar& calendar, const Rows& rows,
                                  const PanelOptions& options, Notes& notes,
                                  std::optional<Time> fill_limit = {});

/// The long form: `id`, `time`, `target`, the covariates, and `weight` if there are weights.
/// Rows without a value are left out.
[[nodiscard]] Table to_table(const Panel& panel);

}  // namespace forepanel

#pragma once

// The combination on one series. It alternates between taking in outcomes and issuing a forecast,
// so it cannot see its own future. A backtest replays that, and an update goes on with it.

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "forepanel/panel/panel.hpp"
#include "pipeline/fan.hpp"
#include "pipeline/lessons.hpp"
#include "pipeline/opinions.hpp"
#include "pipeline/tally.hpp"
#include "pipeline/terms.hpp"

namespace forepanel {

class Reader;
class Writer;

/// Scaled errors beyond this only say that a model has run away.
inline constexpr double largest_offset = 1e6;

/// A forecast whose outcomes are not all known.
struct OpenForecast {
  /// The first guess on each side, and the mean of both once corrected.
  enum Reach : std::uint8_t { first_below, first_above, corrected, n_reaches };

  std::size_t origin = 0;  ///< The rows that it saw.
  Time clock = 0;          ///< The job's, at the origin.
  Source source = Source::backtest;
  SeriesKind kind = SeriesKind::dense;
  bool has_floor = false;
  bool is_all_zero = false;
  double weight = 1;  ///< Less than 1 if the forecast before it shares outcomes.
  double scale = 0;
  double rate = 0;
  Demands demands;  ///< Only of a sparse series.

  /// The first steps, which have met their outcomes and are gone from the arrays below.
  std::size_t n_forgotten = 0;
  Array<double, 2> told;     ///< (step, mean | median | ascending bounds)
  Array<double, 2> reaches;  ///< (step, reach)
  /// (step, point, model): each model's scaled distance from `told`. Empty if there is no choice.
  Array<float, 3> offsets;
  std::vector<float> signs;  ///< (step, sign); empty unless the series teaches the panel

  std::vector<double> total;       ///< Of the first steps: the sum of the means, then its bounds.
  double total_reach = 0;          ///< Before correction.
  std::vector<float> total_signs;  ///< (sign)

  [[nodiscard]] std::size_t horizon() const { return n_forgotten + told.extent(0); }

  /// Frees the steps whose outcomes are among the first `n_rows`; at least one must be left.
  void forget_before(std::size_t n_rows);

  static void fields(auto& self, auto&& visit) {
    visit("origin", self.origin);
    visit("clock", self.clock);
    visit("source", self.source);
    visit("kind", self.kind);
    visit("has_floor", self.has_floor);
    visit("is_all_zero", self.is_all_zero);
    visit("weight", self.weight);
    visit("scale", self.scale);
    visit("rate", self.rate);
    Demands::fields(self.demands, visit);
    visit("n_forgotten", self.n_forgotten);
    visit("told", self.told);
    visit("reaches", self.reaches);
    visit("offsets", self.offsets);
    visit("signs", self.signs);
    visit("total", self.total);
    visit("total_reach", self.total_reach);
    visit("total_signs", self.total_signs);
  }
};

/// One series of a panel, and where its outcomes are reported.
struct Witness {
  const Panel& panel;
  std::size_t series;
  const std::string* group;  ///< Null if it counts towards none.
  Tally& tally;
  Evidence* evidence;  ///< Null unless the series teaches the panel.
};

/// When a forecast is made.
struct Occasion {
  std::size_t origin;  ///< The rows that it sees.
  Time clock;
  Source source;
  const Lesson& lesson;
};

struct Track {
  std::size_t n_seen = 0;          ///< The rows that it has taken in.
  std::size_t last_origin = 0;     ///< Of the latest forecast that has met an outcome.
  std::vector<OpenForecast> open;  ///< Oldest first.
  OwnLosses losses;
  RecentErrors errors;
  RecentErrors total_errors;
  Marks in_backtests;
  Marks since_issue;
  std::vector<float> weights;  ///< (model), behind the latest median

  /// Scores the open forecasts on the rows before `n_rows`, and learns from them.
  void take_in(std::size_t n_rows, const Witness& witness, const Terms& terms);

  /// Combines and calibrates `opinions` (model, step), of which at least one is present. A single
  /// row may stand in for all models. It replaces a forecast from the same origin.
  Fan issue(View<const Opinion, 2> opinions, const Occasion& occasion, const Witness& witness,
            const Terms& terms);

  [[nodiscard]] bool is_intact(std::size_t n_rows, const Terms& terms) const;

  /// Only the plain members; `save_tracks` adds the rest.
  static void fields(auto& self, auto&& visit) {
    visit("n_seen", self.n_seen);
    visit("last_origin", self.last_origin);
    visit("weights", self.weights);
  }
};

void save_tracks(const std::vector<Track>& tracks, Writer& writer);
[[nodiscard]] std::vector<Track> load_tracks(Reader& reader);

}  // namespace forepanel

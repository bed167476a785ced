#include "forepanel/models/local/mstl.hpp"

#include <numeric>
#include <set>
#include <utility>

#include "models/local/ets_state.hpp"
#include "models/local/local.hpp"
#include "models/local/stl.hpp"

namespace forepanel {
namespace {

/// The cycles over which loess smooths the k-th shortest season, as in the paper.
std::size_t window_of(std::size_t k) { return 11 + 4 * k; }

/// The latest cycle of one season.
struct Season {
  std::vector<double> cycle;   ///< (phase)
  std::vector<double> recent;  ///< (phase), the latest adjusted values
  double recent_sum = 0;
  double weight = 0;        ///< Of a new value in its phase.
  double variance = 0;      ///< Of the change in a phase's value over one cycle.
  std::uint64_t phase = 0;  ///< Of the next step.

  static void fields(auto& self, auto&& visit) {
    visit("cycle", self.cycle);
    visit("recent", self.recent);
    visit("recent_sum", self.recent_sum);
    visit("weight", self.weight);
    visit("variance", self.variance);
    visit("phase", self.phase);
  }

  [[nodiscard]] bool is_intact() const {
    return phase < cycle.size() && recent.size() == cycle.size();
  }

  [[nodiscard]] double at(std::size_t step) const { return cycle[(phase + step) % cycle.size()]; }

  /// Corrects the phase of half a cycle ago, whose trend is now known from both sides.
  void observe(double adjusted) {
    const std::size_t m = cycle.size();
    recent_sum += adjusted - recent[phase];
    recent[phase] = adjusted;
    const std::size_t middle = (phase + m - m / 2) % m;
    cycle[middle] += weight * (recent[middle] - recent_sum / static_cast<double>(m));
    if (++phase == m) phase = 0;
  }

  /// The variance of the season's change by a step of the forecast.
  [[nodiscard]] double variance_at(std::size_t step) const {
    const std::size_t cycles = step / cycle.size() + 1;
    return variance * static_cast<double>(cycles);
  }
};

/// The weight that loess gives a value in its own phase. Tricube weights average 0.58 of the top
/// one.
double own_weight(std::size_t n, std::size_t period, std::size_t k) {
  return 1 / std::min(static_cast<double>(n) / static_cast<double>(period),
                      0.58 * static_cast<double>(window_of(k)));
}

/// The share of a season's variance that is not noise of the remainder (James and Stein 1961).
double signal_share(std::span<const double> y, const StlParts& parts, double weight) {
  double season = 0;
  double remainder = 0;
  for (std::size_t t = 0; t < y.size(); ++t) {
    season += std::pow(parts.season[t], 2);
    remainder += std::pow(y[t] - parts.trend[t] - parts.season[t], 2);
  }
  const double noise = remainder * weight / (1 - weight);
  return season > noise ? 1 - noise / season : 0;
}

struct Decomposition {
  std::vector<std::vector<double>> seasons;  ///< (period, step)
  std::vector<double> seasonal;              ///< Their sum.
  std::vector<double> adjusted;              ///< The series without them; NaN where it is missing.
  std::vector<double> shares;                ///< (period), by which each season was shrunk
};

/// Fits each of the ascending `periods` in turn to what the others leave, and shrinks it.
Decomposition decompose(std::span<const double> y, std::span<const std::size_t> periods) {
  const std::size_t n = y.size();
  Decomposition parts{std::vector(periods.size(), std::vector<double>(n)),
                      std::vector<double>(n),
                      {y.begin(), y.end()},
                      std::vector<double>(periods.size())};
  // A line across a gap flattens the season, so each pass fills the gaps with the seasons so far.
  const bool has_gaps = std::ranges::any_of(y, [](double value) { return std::isnan(value); });
  const int passes = has_gaps ? 8 : periods.size() > 1 ? 2 : 1;
  for (int pass = 0; pass < passes; ++pass) {
    for (std::size_t k = 0; k < periods.size(); ++k) {
      std::vector<double> rest = interpolated(parts.adjusted);
      std::ranges::transform(rest, parts.seasons[k], rest.begin(), std::plus());
      const StlParts fit = stl(rest, periods[k], window_of(k));
      parts.shares[k] = signal_share(rest, fit, own_weight(n, periods[k], k));
      for (std::size_t t = 0; t < n; ++t) {
        const double season = parts.shares[k] * fit.season[t];
        parts.seasonal[t] += season - std::exchange(parts.seasons[k][t], season);
        parts.adjusted[t] = y[t] - parts.seasonal[t];
      }
    }
  }
  return parts;
}

/// The end of the k-th season of `parts`, whose period is `m`.
Season last_cycle(const Decomposition& parts, std::size_t k, std::size_t m) {
  const std::span<const double> values = parts.seasons[k];
  const std::vector<double> adjusted = interpolated(parts.adjusted);
  const std::size_t n = values.size();
  Season season{.cycle = {values.data() + n - m, values.data() + n},
                .recent = {adjusted.data() + n - m, adjusted.data() + n}};
  season.recent_sum = std::accumulate(season.recent.begin(), season.recent.end(), 0.0);
  const double weight = own_weight(n, m, k);
  season.weight = parts.shares[k] * weight;
  // Loess spreads a step of a random walk over 1 / weight cycles, which shrinks its square as much.
  double squares = 0;
  for (std::size_t t = m; t < n; ++t) squares += std::pow(values[t] - values[t - m], 2);
  season.variance = squares / static_cast<double>(n - m) / weight;
  return season;
}

struct MstlState {
  std::vector<Season> seasons;  ///< Shortest first.
  EtsState ets;                 ///< With additive errors, so the forecast is normal.
  std::uint64_t skipped = 0;    ///< A period that was asked for but is too long, or 0.

  static void fields(auto& self, auto&& visit) {
    visit("seasons", self.seasons);
    visit("ets", self.ets);
    visit("skipped", self.skipped);
  }

  [[nodiscard]] bool is_intact() const {
    return ets.is_intact() && std::ranges::all_of(seasons, &Season::is_intact);
  }

  [[nodiscard]] double season_at(std::size_t step) const {
    double sum = 0;
    for (const Season& season : seasons) sum += season.at(step);
    return sum;
  }

  void observe(std::span<const double> values) {
    for (const double y : values) {
      const double adjusted = y - season_at(0);
      const double known = std::isnan(y) ? ets.filter.forecast() : adjusted;
      for (Season& season : seasons) season.observe(known);
      ets.observe(std::span(&adjusted, 1));
    }
  }

  void predict(std::span<double> mean, std::span<double> sd) const {
    ets.predict(mean, sd);
    for (std::size_t h = 0; h < mean.size(); ++h) {
      double variance = sd[h] * sd[h];
      for (const Season& season : seasons) variance += season.variance_at(h);
      mean[h] += season_at(h);
      sd[h] = std::sqrt(variance);
    }
  }

  void simulate(Random& random, std::span<double> path) const {
    ets.simulate(random, path);
    for (const Season& season : seasons) {
      const std::size_t m = season.cycle.size();
      const double sigma = std::sqrt(season.variance);
      for (std::size_t first = 0; first < std::min(m, path.size()); ++first) {
        double value = season.at(first);
        for (std::size_t h = first; h < path.size(); h += m) {
          value += sigma * random.normal();
          path[h] += value;
        }
      }
    }
  }

  /// The components are not kept, so this decomposes the training rows again.
  void fitted_values(std::span<const double> values, std::span<double> out) const {
    std::vector<std::size_t> periods;
    periods.reserve(seasons.size());
    for (const Season& season : seasons) periods.push_back(season.cycle.size());
    require(periods.empty() || values.size() > 2 * periods.back(),
            "the history must hold the rows that were fitted");
    const Decomposition parts = decompose(values, periods);
    ets.fitted_values(parts.adjusted, out);
    std::ranges::transform(out, parts.seasonal, out.begin(), std::plus());
  }

  [[nodiscard]] Value::Map summary() const {
    std::string periods;
    for (const Season& season : seasons) {
      periods += concat(periods.empty() ? "" : ",", season.cycle.size());
    }
    Value::Map parts = ets.summary();
    parts.front().second = concat("MSTL[", periods, "] + ", ets.filter.form.name());
    return parts;
  }

  [[nodiscard]] std::optional<Note> note() const {
    if (skipped == 0) return {};
    return Note{.code = "season_skipped",
                .message = concat("mstl left out the season of ", skipped,
                                  " steps, which needs more than two cycles of data")};
  }
};

MstlState fit_mstl(std::span<const double> y, const std::set<std::size_t>& wanted,
                   std::size_t longer) {
  MstlState state;
  std::vector<std::size_t> periods;
  for (const std::size_t m : wanted) {
    if (m < 2) continue;
    if (y.size() > 2 * m) {
      periods.push_back(m);
    } else if (state.skipped == 0) {
      state.skipped = m;
    }
  }
  if (longer > 0 && y.size() >= 3 * longer) periods.push_back(longer);
  const Decomposition parts = decompose(y, periods);
  for (std::size_t k = 0; k < periods.size(); ++k) {
    state.seasons.push_back(last_cycle(parts, k, periods[k]));
  }
  state.ets = EtsState::of(parts.adjusted, {.error = EtsError::additive});
  // A mean over k cycles absorbs 1/k of the noise that it was fitted to, and adds as much to new
  // errors.
  for (const Season& season : state.seasons) {
    state.ets.sigma *= std::sqrt((1 + season.weight) / (1 - season.weight));
  }
  return state;
}

}  // namespace

FittedPtr Mstl::fit(const Panel& panel) const {
  const Calendar& calendar = panel.calendar();
  const SeasonLengths lengths = season_length.value_or(SeasonLengths{calendar.season_length});
  const std::set<std::size_t> wanted(lengths.begin(), lengths.end());
  const std::size_t longer = season_length ? 0 : longer_season(calendar);
  return fit_local(*this, panel, 500,
                   [&](std::span<const double> y) { return fit_mstl(y, wanted, longer); });
}

FittedPtr Mstl::load(Reader& /*global*/, Reader& series) const {
  return load_local<MstlState>(*this, series);
}

}  // namespace forepanel

#pragma once

// A per-series model is the state of one series; `FittedLocal` does the rest. A state has:
//
//   static void fields(auto& self, auto&& visit);      // For saving.
//   bool is_intact() const;                            // Whether a loaded one's sizes agree.
//   void observe(const SeriesRows&);                   // Moves on; NaN is a missing value.
//   void predict(span<double> mean, span<double> sd) const;
//   void simulate(Random&, span<double> path) const;
//   void fitted_values(const SeriesRows&, span<double> out) const;  // Of its training rows.
//   Value::Map summary() const;                        // `model` in words, then parameters.
//
// Its forecast is normal unless it also has these; each may fall back on `NormalSteps`:
//
//   void median(span<double> out) const;               // `out` holds the mean at first.
//   void quantiles(const NormalSteps&, Random&, span<const double> levels,
//                  span<const double> scores, View<double, 2> out) const;
//   void log_density(const NormalSteps&, Random&, span<const double> outcomes,
//                    span<double> out) const;
//   static constexpr const char* no_density;           // The reason, if it has none.
//
// And if it needs them:
//
//   void look_ahead(const Future&, size_t series, size_t horizon);  // On a copy, before `predict`.
//   std::optional<Note> note() const;                  // What the fit cut short; without an id.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <functional>
#include <span>

#include "forepanel/core/random.hpp"
#include "forepanel/panel/model.hpp"

namespace forepanel {

/// The rows of one series. It converts to their values, which is all that most states read.
struct SeriesRows {
  const Panel& panel;
  std::size_t series;

  [[nodiscard]] std::span<const double> values() const { return panel.values(series); }
  operator std::span<const double>() const { return values(); }
};

/// What `predict` gave for each step, as a normal distribution.
struct NormalSteps {
  std::span<const double> mean;
  std::span<const double> sd;

  /// Fills `out` (step, level) at standard normal `scores`.
  void quantiles(std::span<const double> scores, View<double, 2> out) const;
  void log_density(std::span<const double> outcomes, std::span<double> out) const;
};

/// Fills `out` with the forecast before each of `values`, from a state that has seen none of them.
template <class State>
void one_step_forecasts(State state, std::span<const double> values, std::span<double> out) {
  double sd = 0;
  for (std::size_t t = 0; t < values.size(); ++t) {
    state.predict(out.subspan(t, 1), std::span(&sd, 1));
    state.observe(values.subspan(t, 1));
  }
}

}  // namespace forepanel

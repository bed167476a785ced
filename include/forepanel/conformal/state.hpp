#pragma once

// The arithmetic of a conformal method. `Calibrated` does everything around it: it checks the
// inputs, counts scores, enforces the floor, delays feedback, rounds bounds and saves.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "forepanel/conformal/windows.hpp"
#include "forepanel/core/archive.hpp"

namespace forepanel {

/// The sizes that a state is built for.
struct Layout {
  std::size_t n_series = 0;
  std::size_t horizon = 0;
  std::size_t n_windows = 0;   ///< Of the calibration.
  std::size_t n_features = 0;  ///< Of the calibration.
  std::size_t step_size = 1;   ///< Between calibration origins; the horizon if not known.
  bool is_single = false;      ///< The calibration data are floats.

  /// How many origins pass until `step`, counted from 0, is known (Wang and Hyndman 2024).
  [[nodiscard]] std::size_t delay(std::size_t step) const { return step / step_size + 1; }

  static void fields(auto& self, auto&& visit) {
    visit("n_series", self.n_series);
    visit("horizon", self.horizon);
    visit("n_windows", self.n_windows);
    visit("n_features", self.n_features);
    visit("step_size", self.step_size);
    visit("is_single", self.is_single);
  }
};

/// One step of one forecast, from its prediction to its truth.
struct Step {
  double low = not_a_number;  ///< The quantile pair; both are the point for a point forecast.
  double high = not_a_number;
  double lower = not_a_number;  ///< The bounds that were issued.
  double upper = not_a_number;
  double truth = not_a_number;  ///< NaN until it is due.
  bool is_open = false;         ///< The cell had reached its floor, so the method sets the bounds.
  bool is_empty = false;        ///< The bounds crossed and were collapsed to their midpoint.

  /// Moves the ends outwards. Infinity gives the whole line, minus infinity the empty set.
  void widen(double down, double up) {
    lower = low - down;
    upper = high + up;
  }
  void widen(double threshold) { widen(threshold, threshold); }

  /// Makes the bounds final: ordered, and in the precision in which the user receives them.
  void seal(bool is_single) {
    is_empty = lower > upper;
    if (is_empty)
      lower = upper = std::isfinite(lower + upper) ? (lower + upper) / 2 : (low + high) / 2;
    lower = rounded(lower, is_single);
    upper = rounded(upper, is_single);
  }

  [[nodiscard]] double residual() const { return truth - (low + high) / 2; }
  /// The absolute residual, or the quantile score of a pair.
  [[nodiscard]] double score() const { return std::max(low - truth, truth - high); }
  [[nodiscard]] bool is_miss() const { return is_empty || truth < lower || truth > upper; }

  static void fields(auto& self, auto&& visit) {
    visit("low", self.low);
    visit("high", self.high);
    visit("lower", self.lower);
    visit("upper", self.upper);
    visit("truth", self.truth);
    visit("is_open", self.is_open);
    visit("is_empty", self.is_empty);
  }
};

/// One series' forecast from one origin. It is kept, and saved, until all its steps are known.
struct Ticket {
  std::vector<Step> steps;
  std::vector<double> features;  ///< (step, feature), or empty
  /// For the method: what `settle` must know about the moment of issue, such as each expert's
  /// bounds. Tickets are reused, so `issue` sizes and fills it.
  std::vector<double> memo;
  /// False while a fit replays its windows: a method may then skip bounds that it does not learn
  /// from.
  bool is_shown = true;

  static void fields(auto& self, auto&& visit) {
    visit("steps", self.steps);
    visit("features", self.features);
    visit("memo", self.memo);
  }
};

/// What a method has learned. Calls for different series run at the same time.
class MethodState {
 public:
  virtual ~MethodState() = default;

  /// Learns from all calibration windows of one series at once. A method that must see its own
  /// past bounds returns false, and is taken through the windows by `issue` and `settle`.
  virtual bool learn(SeriesWindows& /*windows*/) { return false; }

  /// Runs once after every series has been learned, for what the series share. `ids` may be empty.
  virtual void finish(const Windows& /*windows*/, std::span<const std::string> /*ids*/) {}

  /// Sets the bounds of the open steps.
  virtual void issue(std::size_t series, Ticket& ticket) const = 0;

  /// Learns from `ticket.steps[step]`, whose forecast and truth are both present. It may not have
  /// been open. Each cell is settled in the order of issue, and a ticket's steps in ascending
  /// order. `delay` is the number of origins that passed while the step was pending.
  virtual void settle(std::size_t /*series*/, std::size_t /*step*/, const Ticket& /*ticket*/,
                      std::size_t /*delay*/) {}

  /// A part of the state for the user to see, such as "alpha_t"; not given if there is none.
  [[nodiscard]] virtual Reals attribute(std::string_view /*name*/) const { return {}; }

  [[nodiscard]] virtual std::unique_ptr<MethodState> clone() const = 0;
  virtual void save(Writer& writer) const = 0;
  /// Overwrites a state that `Method::start` has just made.
  virtual void load(Reader& reader) = 0;
};

/// Derives copying and saving from `Derived::fields`. Options need no field: `start` sets them.
template <class Derived>
class StateOf : public MethodState {
 public:
  [[nodiscard]] std::unique_ptr<MethodState> clone() const final {
    return std::make_unique<Derived>(static_cast<const Derived&>(*this));
  }

  void save(Writer& writer) const final { writer.write(static_cast<const Derived&>(*this)); }

  /// An `Array` that `start` allocated must come back in the same shape.
  void load(Reader& reader) final {
    const auto before = shapes();
    reader.read(static_cast<Derived&>(*this));
    const auto after = shapes();
    for (std::size_t i = 0; i < before.size(); ++i) {
      require_intact(before[i].empty() || before[i] == after[i]);
    }
  }

 private:
  StateOf() = default;
  friend Derived;

  [[nodiscard]] std::vector<Reals::Extents> shapes() const {
    std::vector<Reals::Extents> all;
    Derived::fields(static_cast<const Derived&>(*this), [&](const char*, const auto& field) {
      if constexpr (requires { field.shape(); }) {
        all.emplace_back(field.shape().begin(), field.shape().end());
        if (field.empty()) all.back().clear();
      }
    });
    return all;
  }
};

}  // namespace forepanel

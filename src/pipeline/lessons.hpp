#pragma once

#include <cstddef>
#include <vector>

#include "forepanel/panel/calendar.hpp"
#include "pipeline/launches.hpp"
#include "pipeline/weights.hpp"
#include "pipeline/widths.hpp"

namespace forepanel {

/// The weights and widths that the outcomes up to a moment (see backtest/eras.hpp) have taught.
struct Lesson {
  Time moment = 0;
  Array<double, 3> weights;    ///< (kind, point, model)
  std::vector<Widths> widths;  ///< (subject)
  Launches launches;

  [[nodiscard]] const Widths& widths_of(Subject subject) const {
    return widths[static_cast<std::size_t>(subject)];
  }

  [[nodiscard]] bool is_intact(std::size_t n_models) const;

  static void fields(auto& self, auto&& visit) {
    visit("moment", self.moment);
    visit("weights", self.weights);
    visit("widths", self.widths);
    visit("launches", self.launches);
  }
};

/// The errors of many series, from which lessons are drawn.
struct Evidence {
  PanelLosses losses;
  std::vector<ErrorPool> pools;  ///< (subject)
  Launches launches;

  [[nodiscard]] static Evidence none(std::size_t n_models);

  [[nodiscard]] ErrorPool& pool_of(Subject subject) {
    return pools[static_cast<std::size_t>(subject)];
  }

  void add(const Evidence& other);
  void pass_steps(double steps, const RecentErrors::Pace& pace);

  /// Also trims the pools.
  [[nodiscard]] Lesson teach(Time moment, std::size_t horizon);

  [[nodiscard]] bool is_intact(std::size_t n_models) const;

  static void fields(auto& self, auto&& visit) {
    visit("losses", self.losses);
    visit("pools", self.pools);
    visit("launches", self.launches);
  }
};

/// The latest of the ascending `lessons` that is not after `moment`, or else the first. That one
/// must rest on no evidence.
[[nodiscard]] const Lesson& lesson_at(const std::vector<Lesson>& lessons, Time moment);

}  // namespace forepanel

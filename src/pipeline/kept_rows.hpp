#pragma once

#include <cmath>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "forepanel/panel/rows.hpp"

namespace forepanel {

/// A long table that owns its columns, ordered by series and time. A run keeps in one what its
/// panel does not hold: planned covariates, and the rows behind aggregated periods.
struct KeptRows {
  std::vector<std::string> ids;
  std::vector<std::int64_t> series;
  bool is_dated = false;
  std::vector<Time> times;
  std::vector<Time> instants;
  std::vector<double> values;
  std::vector<double> weights;
  std::vector<Covariate> covariates;
  std::vector<UtcOffset> zone;

  [[nodiscard]] static KeptRows of(const Panel& panel);

  /// Lays each of `layers` over those before it. A series and time gets the rows of the last layer
  /// that has a value for it, and their empty cells take the last that is not empty. So an empty
  /// cell erases nothing, and duplicates within a layer stay for `make_panel` to judge.
  ///
  /// The result has the covariates of `like`, and weights if it has them.
  /// @throws Error with code `invalid_data` if the layers' times differ in kind.
  [[nodiscard]] static KeptRows overlay(std::span<const Rows> layers, const Panel& like);

  /// The rows after the end of their series in `panel`, and all those of other series.
  [[nodiscard]] KeptRows after(const Panel& panel) const;

  /// Borrows the columns.
  [[nodiscard]] Rows view() const;

  [[nodiscard]] bool is_same(const KeptRows& other) const;
  [[nodiscard]] bool is_intact() const;

  static void fields(auto& self, auto&& visit) {
    visit("ids", self.ids);
    visit("series", self.series);
    visit("is_dated", self.is_dated);
    visit("times", self.times);
    visit("instants", self.instants);
    visit("values", self.values);
    visit("weights", self.weights);
    visit("covariates", self.covariates);
    visit("zone", self.zone);
  }
};

/// Equal, or both empty.
[[nodiscard]] inline bool is_same_cell(double a, double b) {
  return a == b || (std::isnan(a) && std::isnan(b));
}

}  // namespace forepanel

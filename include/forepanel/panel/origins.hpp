#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "forepanel/core/table.hpp"
#include "forepanel/panel/panel.hpp"

namespace forepanel {

/// Where each series of a panel ends: what it takes to date a forecast.
struct Origins {
  Calendar calendar;
  std::vector<std::string> ids;
  std::vector<Time> times;  ///< (series), of each last row

  [[nodiscard]] static Origins of(const Panel& panel);

  [[nodiscard]] std::size_t n_series() const { return ids.size(); }

  /// The position of each wanted id, if it is among these series.
  [[nodiscard]] std::vector<std::optional<std::size_t>> find(
      std::span<const std::string> wanted) const;

  /// The columns `id` and `time` of a table with `horizon` rows for each series.
  [[nodiscard]] Table future_rows(std::size_t horizon) const;

  /// `rows` in the order of these series; one that it lacks gets no rows.
  /// @throws Error with code `invalid_data` for an unknown id, or rows that do not follow on.
  [[nodiscard]] Panel continuation(const Panel& rows) const;

  static void fields(auto& self, auto&& visit) {
    visit("calendar", self.calendar);
    visit("ids", self.ids);
    visit("times", self.times);
  }
};

}  // namespace forepanel

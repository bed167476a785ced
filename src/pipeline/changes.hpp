#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "forepanel/panel/note.hpp"
#include "forepanel/panel/panel.hpp"

namespace forepanel {

/// What the latest update brought. The counts of disjoint sets of series add up.
struct UpdateCounts {
  std::int64_t n_new_rows = 0;
  std::int64_t n_new_series = 0;
  std::int64_t n_restated_rows = 0;
  std::int64_t n_restated_series = 0;
  std::int64_t n_new_plans = 0;  ///< Parts whose future has changed.

  [[nodiscard]] bool any() const { return n_new_rows + n_restated_series + n_new_plans > 0; }
  void add(const UpdateCounts& other);

  static void fields(auto& self, auto&& visit) {
    visit("n_new_rows", self.n_new_rows);
    visit("n_new_series", self.n_new_series);
    visit("n_restated_rows", self.n_restated_rows);
    visit("n_restated_series", self.n_restated_series);
    visit("n_new_plans", self.n_new_plans);
  }
};

/// How a panel differs from an earlier one.
struct Changes {
  struct Series {
    std::optional<std::size_t> before;  ///< Its position in the earlier panel.
    std::size_t n_unchanged = 0;        ///< Its rows then, or 0 if any of them has changed.
    std::size_t n_prepended = 0;
    std::size_t n_appended = 0;
    bool is_cut = false;  ///< It has lost rows, so what was known of it no longer fits.
  };

  std::vector<Series> series;  ///< In the order of the later panel.
  UpdateCounts counts;
  Notes notes;

  [[nodiscard]] static Changes between(const Panel& before, const Panel& after);
};

}  // namespace forepanel

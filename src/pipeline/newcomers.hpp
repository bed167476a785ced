#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "forepanel/core/array.hpp"
#include "forepanel/panel/origins.hpp"
#include "pipeline/job.hpp"

namespace forepanel {

struct RunState;

/// The series that have no history yet. One pooled forecast, from the panel's last time, serves
/// all.
struct Newcomers {
  std::vector<std::string> ids;
  Array<double, 2> told;      ///< (step, mean | median | ascending bounds); empty without ids
  std::vector<double> total;  ///< Of the first `total_steps`: the mean, then its bounds.
  std::string basis;          ///< What it was pooled from, in words.

  void add_notes(Notes& notes) const;
  [[nodiscard]] bool is_intact(const Terms& terms) const;

  static void fields(auto& self, auto&& visit) {
    visit("ids", self.ids);
    visit("told", self.told);
    visit("total", self.total);
    visit("basis", self.basis);
  }
};

/// The forecast that any newcomer would get, without ids.
[[nodiscard]] Newcomers pooled_forecast(const RunState& run);

/// Sets `run.newcomers`, once the teaching sample has been forecast. They are the earlier ones that
/// still have no history, and such ids of `future`, which may be null. If `future` has a target, it
/// holds a history too, and only ids with a row after the panel's last time count.
void pool_newcomers(RunState& run, const Rows* future);

/// The origins of the history's series, followed by those of the newcomers.
[[nodiscard]] Origins origins_with_newcomers(const RunState& run);

}  // namespace forepanel

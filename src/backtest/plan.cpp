#include "forepanel/backtest/plan.hpp"

#include <algorithm>

#include "forepanel/core/error.hpp"

namespace forepanel {

Plan Plan::rolling(std::size_t horizon, std::size_t n_windows, std::size_t step) {
  constexpr std::size_t limit = 1'000'000;
  require(horizon >= 1, "`horizon` must be at least 1");
  require(n_windows >= 1 && n_windows <= limit, "`n_windows` must be from 1 to ", limit);
  require(step >= 1 && step <= limit, "`step_size` must be from 1 to ", limit);
  Plan plan{.horizon = horizon};
  for (std::size_t age = n_windows; age-- > 0;) plan.held_out.push_back(horizon + age * step);
  return plan;
}

std::size_t Plan::train_length(const Panel& panel, std::size_t series, std::size_t window) const {
  if (fixed.empty()) return train_length(panel.length(series), window);
  const std::size_t rows = panel.rows_until(series, fixed[window]);
  if (window > 0 && rows == panel.rows_until(series, fixed[window - 1])) return 0;
  return rows + horizon <= panel.length(series) ? rows : 0;
}

std::size_t auto_step(std::size_t length, std::size_t horizon, std::size_t n_windows) {
  const std::size_t room = length / 2 > horizon ? length / 2 - horizon : 0;
  return std::max<std::size_t>(std::min(room / (n_windows > 1 ? n_windows - 1 : 1), horizon), 1);
}

}  // namespace forepanel

#include "forepanel/backtest/attempt.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace forepanel {

std::vector<std::size_t> attempt(
    const Panel& panel, std::vector<std::size_t> series, Failures& failures,
    const std::function<void(const Panel& chosen, const std::vector<std::size_t>& series)>& task) {
  while (!series.empty()) {
    try {
      task(panel.select(series), series);
      break;
    } catch (const Error& error) {
      if (error.code != ErrorCode::invalid_data && error.code != ErrorCode::too_short &&
          error.code != ErrorCode::fit_failed) {
        throw;
      }
      const Value details = error.details;
      const Value* problem = details.find("problem");
      const std::string reason =
          problem != nullptr ? *problem->get_if<std::string>() : error.what();
      std::vector<std::size_t> kept;
      for (std::size_t k = 0; k < series.size(); ++k) {
        if (error.series.empty() || std::ranges::binary_search(error.series, k)) {
          failures.push_back({series[k], error.code, reason});
        } else {
          kept.push_back(series[k]);
        }
      }
      if (kept.size() == series.size()) throw;
      series = std::move(kept);
    }
  }
  return series;
}

FittedPtr fit_accepted(const Model& model, const Panel& panel, Failures& failures) {
  std::vector<std::size_t> all(panel.n_series());
  std::iota(all.begin(), all.end(), 0);
  FittedPtr fitted;
  attempt(panel, std::move(all), failures,
          [&](const Panel& chosen, const auto& /*series*/) { fitted = model.fit(chosen); });
  return fitted;
}

}  // namespace forepanel

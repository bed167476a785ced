#include "models/local/local.hpp"

#include <map>
#include <mutex>

namespace forepanel {

void fit_each(const Panel& panel, const std::function<void(std::size_t)>& fit_series) {
  if (panel.n_series() == 0) return;
  std::mutex mutex;
  std::map<std::size_t, Error> failures;
  const std::size_t grain = grain_for(20 * (1 + panel.n_rows() / panel.n_series()));
  parallel_each(panel.n_series(), grain, [&](std::size_t i) {
    try {
      fit_series(i);
    } catch (const Error& error) {
      if (error.code == ErrorCode::cancelled) throw;
      const std::scoped_lock lock(mutex);
      failures.emplace(i, error);
    }
  });
  if (failures.empty()) return;
  const Error& first = failures.begin()->second;
  std::vector<std::size_t> offenders;
  for (const auto& [i, error] : failures) {
    if (std::string_view(error.what()) == first.what()) offenders.push_back(i);
  }
  panel.reject(first.code, std::move(offenders), first.what());
}

}  // namespace forepanel

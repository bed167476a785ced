#include "models/local/local.hpp"

#include <map>
#include <mutex>

#include "forepanel/core/parallel.hpp"

namespace forepanel {

std::shared_ptr<const LocalSeries> LocalSeries::of(std::vector<std::string> ids) {
  std::vector<std::uint64_t> keys(ids.size());
  std::ranges::transform(ids, keys.begin(), stable_hash);
  return std::make_shared<const LocalSeries>(LocalSeries{std::move(ids), std::move(keys)});
}

std::shared_ptr<const LocalSeries> LocalSeries::of(const Panel& panel) {
  std::vector<std::string> ids(panel.n_series());
  for (std::size_t i = 0; i < ids.size(); ++i) ids[i] = panel.id(i);
  return of(std::move(ids));
}

void LocalSeries::each(std::size_t steps, const std::function<void(std::size_t)>& task) const {
  std::mutex mutex;
  std::map<std::size_t, Error> failures;
  parallel_each(ids.size(), grain_for(steps), [&](std::size_t i) {
    try {
      task(i);
    } catch (const Error& error) {
      if (error.code == ErrorCode::cancelled || error.code == ErrorCode::invalid_argument) throw;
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
  const Panel named(PanelData{.ids = ids,
                              .starts = std::vector<Time>(ids.size()),
                              .offsets = std::vector<std::int64_t>(ids.size() + 1)});
  named.reject(first.code, std::move(offenders), first.what());
}

std::size_t mean_length(const Panel& panel) {
  return 1 + panel.n_rows() / std::max<std::size_t>(panel.n_series(), 1);
}

}  // namespace forepanel

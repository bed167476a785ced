#include "conformal/aci_experts.hpp"

#include <utility>

namespace forepanel {

AciExperts::AciExperts(double alpha, std::vector<double> gammas, bool is_clipped,
                       const Layout& layout)
    : alpha_(alpha),
      gammas_(std::move(gammas)),
      is_clipped_(is_clipped),
      is_single_(layout.is_single),
      levels_({layout.n_series, layout.horizon, gammas_.size()}, alpha),
      scores_(decltype(scores_)::uninitialized({layout.n_series, layout.horizon})) {}

void AciExperts::thresholds(std::size_t series, std::size_t h, std::span<double> out) const {
  const RankedScores& known = scores_(series, h);
  const std::span<const double> levels = levels_[series][h];
  for (std::size_t k = 0; k < levels.size(); ++k) out[k] = threshold(known, levels[k]);
}

void AciExperts::adapt_all(std::size_t series, std::size_t h, const Step& step,
                           std::span<const double> thresholds, std::size_t delay) {
  for (std::size_t k = 0; k < size(); ++k) {
    // The empty set has a lower bound of infinity, so it always misses.
    const bool is_below = step.truth < rounded(step.low - thresholds[k], is_single_);
    const bool is_above = step.truth > rounded(step.high + thresholds[k], is_single_);
    adapt(series, h, k, is_below || is_above, delay);
  }
}

double AciExperts::saturation(std::size_t series, std::size_t h, double level) const {
  const std::size_t n = scores_(series, h).size();
  const std::size_t rank = conformal_rank(n, level);
  if (rank == 0) return -1;
  return rank > n ? 1 : 0;
}

Reals AciExperts::per_cell(const std::function<double(std::size_t, std::size_t)>& value) const {
  Reals all = Reals::uninitialized({scores_.extent(0), scores_.extent(1)}, is_single_);
  std::vector<double> row(all.extent(1));
  for (std::size_t series = 0; series < all.extent(0); ++series) {
    for (std::size_t h = 0; h < row.size(); ++h) row[h] = value(series, h);
    all.set_row(series, row);
  }
  return all;
}

Reals AciExperts::per_expert(const Array<double, 3>& values) const {
  Reals all = Reals::uninitialized({size(), scores_.extent(0), scores_.extent(1)}, is_single_);
  std::vector<double> row(scores_.size());
  for (std::size_t k = 0; k < size(); ++k) {
    for (std::size_t cell = 0; cell < row.size(); ++cell) {
      row[cell] = values.data()[cell * size() + k];
    }
    all.set_row(k, row);
  }
  return all;
}

}  // namespace forepanel

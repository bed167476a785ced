#include "conformal/fading_scores.hpp"

#include <algorithm>
#include <cmath>

#include "forepanel/conformal/quantile.hpp"

namespace forepanel {

Fading::Fading(double decay, double miss_rate)
    : rho(decay),
      alpha(miss_rate),
      memory(static_cast<std::size_t>(decay < 1 ? 1 + std::log(1e-14) / std::log(decay) : 0x1p60)) {
}

double Fading::total(std::size_t n) const {
  const auto count = static_cast<double>(n);
  return rho < 1 ? -std::expm1(count * std::log(rho)) / (1 - rho) : count;
}

double Fading::effective_size(std::size_t n) const {
  return total(n) * (1 + rho) / (1 + std::pow(rho, static_cast<double>(n)));
}

void FadingScores::assign(std::span<const double> scores, const Fading& fading) {
  count_ = scores.size();
  n_added_ = 0;
  scores = scores.last(std::min(count_, fading.memory));
  history_.reserve(scores.size() + 8);  // The first updates then move nothing.
  history_.assign(scores.begin(), scores.end());
  rebuild(fading);
}

void FadingScores::add(double score, const Fading& fading) {
  ++count_;
  ++n_added_;
  history_.push_back(score);
  if (history_.size() > fading.memory + fading.memory / 4) {
    history_.erase(history_.begin(), history_.end() - static_cast<std::ptrdiff_t>(fading.memory));
  } else if (!band_.empty() && band_.size() <= 4 * reach() + 1) {
    total_ = fading.rho * total_ + 1;
    below_ = fading.rho * below_ + (score < band_.front().score ? 1 : 0);
    for (Entry& entry : band_) entry.weight *= fading.rho;
    if (score >= band_.front().score && score <= band_.back().score) enter(score, 1);
    if (find_in_band(fading)) return;
  }
  rebuild(fading);
}

std::size_t FadingScores::reach() const {
  if (n_added_ < 2) return 0;
  return std::min(4 * n_added_, static_cast<std::size_t>(4 * std::sqrt(history_.size())));
}

void FadingScores::enter(double score, double weight) {
  const auto place = std::ranges::lower_bound(band_, score, {}, &Entry::score);
  if (place != band_.end() && place->score == score) {
    place->weight += weight;
  } else {
    band_.insert(place, {score, weight});
  }
}

bool FadingScores::find_in_band(const Fading& fading) {
  double missing = weighted_target(total_, 1, fading.alpha) - below_;
  if (missing <= 0) return false;
  for (const Entry& entry : band_) {
    missing -= entry.weight;
    if (missing > 0) continue;
    quantile_ = entry.score;
    return true;
  }
  return false;
}

void FadingScores::rebuild(const Fading& fading) {
  const std::size_t n = history_.size();
  // Scratch memory of this thread: a fit comes here once for every cell.
  thread_local std::vector<WeightedScore> scratch;
  scratch.resize(n);
  const std::span<WeightedScore> weighted(scratch);
  double weight = 1;
  double total = 0;
  for (std::size_t i = n; i-- > 0; weight *= fading.rho) {
    weighted[i] = {history_[i], weight};
    total += weight;
  }
  total_ = total;
  quantile_ = weighted_conformal_quantile(weighted, 1, fading.alpha);
  band_.clear();
  if (std::isinf(quantile_)) return;

  double low = quantile_;
  double high = quantile_;
  if (const std::size_t side = reach(); side > 0) {
    std::vector<double> scores = history_;
    const auto position = static_cast<std::size_t>(
        std::ranges::count_if(scores, [&](double score) { return score < quantile_; }));
    low = order_statistic(scores, position - std::min(position, side));
    high = order_statistic(scores, std::min(n - 1, position + side));
  }
  double below = 0;
  for (const WeightedScore& one : weighted) {
    below += one.score < low ? one.weight : 0;
    if (one.score >= low && one.score <= high) enter(one.score, one.weight);
  }
  below_ = below;
}

}  // namespace forepanel

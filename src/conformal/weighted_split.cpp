#include "forepanel/conformal/weighted_split.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "conformal/global_pool.hpp"
#include "forepanel/conformal/quantile.hpp"
#include "forepanel/core/parallel.hpp"

namespace forepanel {
namespace {

/// The calibration before any transfer, in which all weights are equal.
class SourceQuantiles final : public StateOf<SourceQuantiles> {
 public:
  SourceQuantiles(const WeightedSplit& config, const Layout& layout)
      : config_(config),
        is_single_(layout.is_single),
        base_({config.is_global() ? 1 : layout.n_series, layout.horizon}, not_a_number) {
    if (config.scale_estimator) scales_ = {{layout.n_series}, not_a_number};
  }

  bool learn(SeriesWindows& windows) override {
    if (config_.is_global()) return true;
    for (std::size_t h = 0; h < windows.horizon(); ++h) {
      base_(windows.series(), h) =
          conformal_quantile(windows.scores(h, SeriesWindows::Side::either), config_.alpha);
    }
    return true;
  }

  void finish(const Windows& windows, std::span<const std::string> ids) override {
    if (!config_.scale_estimator) return;
    std::ranges::copy(series_scales(windows.truths, *config_.scale_estimator, "the truths", ids),
                      scales_.data());
    if (config_.is_global()) base_ = global_quantiles(config_, windows, scales_, {});
  }

  void issue(std::size_t series, Ticket& ticket) const override {
    for (std::size_t h = 0; h < ticket.steps.size(); ++h) {
      if (!ticket.steps[h].is_open) continue;
      ticket.steps[h].widen(config_.is_global() ? rounded(base_(0, h) * scales_(series), is_single_)
                                                : base_(series, h));
    }
  }

  [[nodiscard]] Reals attribute(std::string_view name) const override {
    if (name == "scales" && !scales_.empty()) return scales_;
    if (name == "global_quantile" && config_.is_global()) return base_;
    return {};
  }

  static void fields(auto& self, auto&& visit) {
    visit("base", self.base_);
    visit("scales", self.scales_);
  }

 private:
  WeightedSplit config_;
  bool is_single_;
  Array<double, 2> base_;    ///< (series, step), or (1, step) under global pooling
  Array<double, 1> scales_;  ///< (series), if there is an estimator
};

/// Calls `take(position, score)` for each scaled score of one step.
template <class Take>
void each_scaled_score(const Windows& windows, const Reals& scales, std::size_t step,
                       const Take& take) {
  const bool is_single = windows.is_single();
  const std::size_t size = windows.truths.row_size();
  for (std::size_t series = 0; series < windows.n_series(); ++series) {
    const double scale = scales[series];
    for (std::size_t i = series * size + step; i < (series + 1) * size; i += windows.horizon()) {
      const double score = rounded(std::abs(windows.truths[i] - windows.predictions[i]), is_single);
      if (!std::isnan(score)) take(i, score / scale);
    }
  }
}

}  // namespace

Array<double, 2> global_quantiles(const MethodOptions& options, const Windows& windows,
                                  const Reals& scales, const TransferTarget& target) {
  const Floor floor = options.symmetric_tails().floor();
  const std::size_t most = windows.n_series() * windows.n_windows();
  Array<double, 2> quantiles({1, windows.horizon()}, infinity);
  std::vector<double> sizes(windows.horizon());
  parallel_each(windows.horizon(), grain_for(most), [&](std::size_t h) {
    if (target.weights.is_given()) {
      std::vector<WeightedScore> pool;
      pool.reserve(most);
      each_scaled_score(windows, scales, h, [&](std::size_t i, double score) {
        pool.push_back({score, target.weights[i]});
      });
      sizes[h] = effective_sample_size(pool) + 1e-9;
      quantiles(0, h) = weighted_conformal_quantile(pool, target.test_weight, options.alpha);
    } else {
      std::vector<double> pool;
      pool.reserve(most);
      each_scaled_score(windows, scales, h, [&](std::size_t, double s) { pool.push_back(s); });
      sizes[h] = static_cast<double>(pool.size());
      quantiles(0, h) = conformal_quantile(pool, options.alpha);
    }
    if (sizes[h] < static_cast<double>(floor.count)) quantiles(0, h) = infinity;
  });
  if (options.on_insufficient == MethodOptions::OnInsufficient::inf ||
      std::ranges::max(quantiles.flat()) < infinity) {
    return quantiles;
  }
  const auto available = static_cast<std::size_t>(std::ranges::min(sizes));
  std::vector<std::size_t> all(windows.n_series());
  std::iota(all.begin(), all.end(), std::size_t{0});
  reject_series(ErrorCode::insufficient_samples, all, {},
                concat(floor.cause, " needs ", floor.count, " pooled scores in each step",
                       available < floor.count
                           ? concat(", but they amount to ", available)
                           : concat(", weighing more than ", target.test_weight, " on average"),
                       "; use more windows, a lower coverage or `on_insufficient=inf`"),
                {{"required", floor.count}, {"available", Value::List(all.size(), available)}});
}

void WeightedSplit::check() const {
  require(!is_global() || scale_estimator,
          "`pooling=global` needs a `scale_estimator`, which puts the series' errors on a par");
}

Floor WeightedSplit::floor(std::size_t /*delay*/) const {
  return is_global() ? Floor{} : symmetric_tails().floor();
}

std::unique_ptr<MethodState> WeightedSplit::start(const Layout& layout) const {
  return std::make_unique<SourceQuantiles>(*this, layout);
}

}  // namespace forepanel

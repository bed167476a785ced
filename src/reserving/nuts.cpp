#include "forepanel/reserving/nuts.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <vector>

#include "forepanel/core/cholesky.hpp"
#include "forepanel/core/parallel.hpp"
#include "trajectory.hpp"

namespace forepanel {
namespace {

/// Dual averaging of the log step size, with the constants of Hoffman and Gelman (2014).
class StepTuner {
 public:
  StepTuner(double step, double target)
      : target_(target), centre_(std::log(10 * step)), log_step_(std::log(step)) {}

  void observe(double acceptance) {
    ++count_;
    shortfall_ += (target_ - acceptance - shortfall_) / (count_ + 10);
    log_step_ = centre_ - std::sqrt(count_) / 0.05 * shortfall_;
    log_average_ += std::pow(count_, -0.75) * (log_step_ - log_average_);
  }

  [[nodiscard]] double step() const { return std::exp(log_step_); }
  [[nodiscard]] double settled_step() const { return std::exp(log_average_); }

 private:
  double target_;
  double centre_;
  double log_step_;
  double log_average_ = 0;
  double shortfall_ = 0;
  double count_ = 0;
};

/// The covariance of one window of warm-up, by Welford's recurrence.
class WindowMoments {
 public:
  WindowMoments(std::size_t n, NutsMetric metric)
      : is_dense_(metric == NutsMetric::dense), mean_(n), shift_(n), sums_(is_dense_ ? n * n : n) {}

  void add(std::span<const double> x) {
    const std::size_t n = mean_.size();
    ++count_;
    for (std::size_t i = 0; i < n; ++i) {
      shift_[i] = x[i] - mean_[i];
      mean_[i] += shift_[i] / count_;
      const double rest = x[i] - mean_[i];
      if (!is_dense_) sums_[i] += rest * shift_[i];
      for (std::size_t j = 0; is_dense_ && j <= i; ++j) sums_[i * n + j] += rest * shift_[j];
    }
  }

  /// Its Cholesky factor. A short window is shrunk, so that it is always positive definite.
  [[nodiscard]] std::vector<double> factor() const {
    const std::size_t n = mean_.size();
    std::vector<double> factor = sums_;
    const double trust = count_ / (count_ + static_cast<double>(n));
    for (std::size_t i = 0; i < n; ++i) {
      double& variance = factor[is_dense_ ? i * n + i : i];
      variance = (variance + 5e-3) / (count_ + 4);
      if (!is_dense_) variance = std::sqrt(variance);
      for (std::size_t j = 0; is_dense_ && j < i; ++j) factor[i * n + j] *= trust / (count_ + 4);
    }
    std::vector<double> unused(n);
    if (is_dense_) solve_positive(factor, unused);
    return factor;
  }

 private:
  bool is_dense_;
  double count_ = 0;
  std::vector<double> mean_;
  std::vector<double> shift_;
  std::vector<double> sums_;
};

void start_chain(NutsTrajectory& chain, NutsTarget& target, Random& random) {
  std::vector<double> x(target.dimension());
  for (int attempt = 0; attempt < 100; ++attempt) {
    target.start(x, random);
    if (chain.move_to(x)) return;
  }
  fail(ErrorCode::fit_failed,
       "the sampler found no starting point with a finite density; check the scale of the losses "
       "against the premium, or choose another model");
}

/// Tunes the step throughout, and the metric in doubling windows between an opening that finds the
/// posterior and a close that fits the step to the last metric. Returns the step.
double warm_up(NutsTrajectory& chain, std::size_t n, const SamplerOptions& options,
               NutsMetric metric) {
  const int length = options.iter_warmup;
  const int opening = std::min(75, length * 15 / 100);
  const int close = length - std::min(std::max(50, length / 10), length / 2);
  int window = 25;
  // A window takes in what would be too short for the next.
  const auto end_from = [&](int begin) {
    return begin + 3 * window > close ? close : begin + window;
  };
  int window_end = end_from(opening);

  StepTuner tuner(chain.reasonable_step(1), options.target_accept);
  WindowMoments moments(n, metric);
  for (int done = 1; done <= length; ++done) {
    checkpoint();
    tuner.observe(chain.transition(tuner.step()).acceptance);
    if (done <= opening || done > close) continue;
    moments.add(chain.position());
    if (done < window_end) continue;
    chain.set_factor(moments.factor());
    moments = WindowMoments(n, metric);
    tuner = StepTuner(chain.reasonable_step(tuner.step()), options.target_accept);
    window *= 2;
    window_end = end_from(done);
  }
  return tuner.settled_step();
}

}  // namespace

void NutsTarget::start(std::span<double> x, Random& random) {
  for (double& value : x) value = 4 * random.uniform() - 2;
}

void NutsTarget::record(std::span<const double> x, std::span<double> row, Random& /*random*/) {
  std::ranges::copy(x, row.begin());
}

ChainDraws sample_nuts(const std::function<std::unique_ptr<NutsTarget>()>& make_target,
                       const SamplerOptions& options, std::uint64_t key, NutsMetric metric) {
  const auto chains = static_cast<std::size_t>(options.chains);
  const auto kept = static_cast<std::size_t>(options.iter_sampling);
  ChainDraws draws{"nuts",
                   Array<double, 2>::uninitialized({chains * kept, make_target()->n_recorded()})};
  std::atomic<std::size_t> divergences = 0;
  std::atomic<std::size_t> depth_hits = 0;
  parallel_for(chains, [&](std::size_t c) {
    const std::unique_ptr<NutsTarget> target = make_target();
    Random random(static_cast<std::uint64_t>(options.seed), key, c);
    NutsTrajectory chain(*target, random, metric, options.max_treedepth);
    start_chain(chain, *target, random);
    const double step = warm_up(chain, target->dimension(), options, metric);
    for (std::size_t draw = 0; draw < kept; ++draw) {
      checkpoint();
      for (int skipped = 0; skipped < options.thin; ++skipped) {
        const NutsTrajectory::Transition transition = chain.transition(step);
        if (transition.diverged) ++divergences;
        if (transition.hit_depth) ++depth_hits;
      }
      target->record(chain.position(), draws.values[c * kept + draw], random);
    }
  });
  draws.divergences = divergences;
  draws.depth_hits = depth_hits;
  return draws;
}

}  // namespace forepanel

#include "forepanel/reserving/meyers.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "forepanel/core/numerics.hpp"
#include "meyers_marginal.hpp"

namespace forepanel {
namespace {

/// The cost of a gradient grows as the cube of the triangle's side.
constexpr std::size_t longest_side = 120;

/// Random streams, apart from those of the chains.
constexpr std::uint64_t ultimate_stream = 1U << 16U;
constexpr std::uint64_t first_cell_stream = ultimate_stream + 1;

/// In the order of `MeyersMarginal::pointwise`.
std::vector<LossCell> cells_by_step(const LossCohort& cohort) {
  std::vector<LossCell> cells = cohort.known_cells();
  std::ranges::stable_sort(cells, {}, &LossCell::step);
  return cells;
}

/// A level that no chain of known cells ties to the last step would follow its prior, which spans
/// orders of magnitude.
void require_linked(const LossCohort& cohort, std::span<const LossCell> cells) {
  std::vector<bool> origins(cohort.n_origins());
  std::vector<bool> steps(cohort.n_steps());
  steps.back() = true;
  for (bool spreads = true; std::exchange(spreads, false);) {
    for (const LossCell& cell : cells) {
      if (origins[cell.origin] == steps[cell.step]) continue;
      origins[cell.origin] = steps[cell.step] = spreads = true;
    }
  }
  for (std::size_t d = cohort.n_steps(); d-- > 0;) {
    for (std::size_t w = 0; w < cohort.n_origins(); ++w) {
      if (origins[w] && steps[d]) continue;
      fail(ErrorCode::invalid_data, "no known losses tie ", cohort.describe(w, d),
           " to the rest of the triangle; supply the missing cells, or drop that origin or age");
    }
  }
}

void check_cohort(const LossCohort& cohort) {
  if (std::max(cohort.n_origins(), cohort.n_steps()) > longest_side) {
    fail(ErrorCode::invalid_data, "this model takes at most ", longest_side,
         " origins and development steps, not ", cohort.n_origins(), " and ", cohort.n_steps(),
         "; use a coarser grain");
  }
  cohort.require_premium();
  const std::vector<LossCell> cells = cells_by_step(cohort);
  for (const LossCell& cell : cells) {
    if (cell.value > 0 && std::isfinite(cell.value)) continue;
    fail(ErrorCode::invalid_data, "this model takes logarithms and needs positive losses, but ",
         cohort.describe(cell.origin, cell.step), " is ", cell.value,
         "; leave that cell out or choose another model");
  }
  const std::size_t needed = std::max<std::size_t>(cohort.n_origins() + cohort.n_steps(), 1);
  if (cells.size() < needed) {
    fail(ErrorCode::too_short, "this model needs at least ", needed,
         " known cells, one more than its levels, and there are ", cells.size(),
         "; add valuations or choose another model");
  }
  require_linked(cohort, cells);
}

class MeyersFit final : public ReserveFit {
 public:
  MeyersFit(const LossCohort& cohort, MeyersLink link, Posterior posterior)
      : cohort_(cohort),
        link_(link),
        layout_{cohort.n_origins(), cohort.n_steps()},
        posterior_(std::move(posterior)),
        log_losses_(cohort.losses),
        log_premium_(cohort.premium) {
    for (double& value : log_losses_.flat()) value = std::log(value);
    for (double& value : log_premium_) value = std::log(value);
    ultimates_ = simulate_ultimates();
  }

  [[nodiscard]] Reserves reserves() const override {
    Reserves reserves = reserves_from_draws(cohort_, ultimates_);
    std::vector<double> means(layout_.n_origins);
    for (std::size_t d = 0; d + 1 < layout_.n_steps; ++d) {
      std::vector<double> sums(layout_.n_origins);
      for (std::size_t draw = 0; draw < n_draws(); ++draw) {
        column_means(draw, d, means);
        const double variance = sigma(draw, d) * sigma(draw, d);
        for (std::size_t w = 0; w < means.size(); ++w) {
          if (is_known(w, d)) continue;
          const double carried = w == 0 || is_known(w - 1, d) ? 0 : rho(draw);
          sums[w] += std::exp(means[w] + (1 + carried * carried) * variance / 2);
        }
      }
      for (std::size_t w = 0; w < means.size(); ++w) {
        if (!is_known(w, d)) reserves.projected(w, d) = sums[w] / static_cast<double>(n_draws());
      }
    }
    return reserves;
  }

  [[nodiscard]] Array<double, 2> predict() const override { return ultimates_; }

  [[nodiscard]] Array<double, 2> predict_at(std::span<const LossCell> cells) const override {
    Array<double, 2> outcomes = means_at(cells);
    for (std::size_t k = 0; k < cells.size(); ++k) {
      Random random = stream(first_cell_stream + cells[k].origin * longest_side + cells[k].step);
      for (std::size_t draw = 0; draw < n_draws(); ++draw) {
        double& outcome = outcomes(draw, k);
        outcome = std::exp(outcome + sigma(draw, cells[k].step) * random.normal());
      }
    }
    return outcomes;
  }

  [[nodiscard]] Array<double, 2> log_lik_at(std::span<const LossCell> cells) const override {
    Array<double, 2> densities = means_at(cells);
    for (std::size_t k = 0; k < cells.size(); ++k) {
      const LossCell& cell = cells[k];
      if (!(cell.value > 0)) {
        fail(ErrorCode::invalid_data, "a lognormal model gives no density to ", cell.value,
             ", the loss of ", cohort_.describe(cell.origin, cell.step), "; score its draws");
      }
      const double y = std::log(cell.value);
      for (std::size_t draw = 0; draw < n_draws(); ++draw) {
        densities(draw, k) = normal_log_density(y, densities(draw, k), sigma(draw, cell.step)) - y;
      }
    }
    return densities;
  }

  [[nodiscard]] std::vector<LossCell> training_cells() const override {
    return cells_by_step(cohort_);
  }

  [[nodiscard]] Array<double, 2> training_log_lik() const override {
    const std::vector<LossCell> cells = training_cells();
    auto densities = Array<double, 2>::uninitialized({n_draws(), cells.size()});
    MeyersMarginal model(cohort_, link_);
    for (std::size_t draw = 0; draw < n_draws(); ++draw) {
      model.pointwise(values()[draw], densities[draw]);
      for (std::size_t k = 0; k < cells.size(); ++k) {
        densities(draw, k) -= log_losses_(cells[k].origin, cells[k].step);
      }
    }
    return densities;
  }

  [[nodiscard]] Table parameters() const override {
    std::vector<std::string> names{"logelr", link_ == MeyersLink::settlement ? "gamma" : "rho"};
    for (std::size_t w = 1; w <= layout_.n_origins; ++w) names.push_back(concat("alpha[", w, "]"));
    for (std::size_t d = 1; d <= layout_.n_steps; ++d) names.push_back(concat("beta[", d, "]"));
    for (std::size_t d = 1; d <= layout_.n_steps; ++d) names.push_back(concat("sigma[", d, "]"));
    return posterior_.named(names);
  }

  [[nodiscard]] const Posterior* posterior() const override { return &posterior_; }

  [[nodiscard]] Value::Map diagnostics() const override {
    return posterior_.convergence(ultimates_);
  }

 private:
  [[nodiscard]] const Array<double, 2>& values() const { return posterior_.draws.values; }
  [[nodiscard]] std::size_t n_draws() const { return values().extent(0); }
  [[nodiscard]] bool is_known(std::size_t w, std::size_t d) const {
    return !std::isnan(log_losses_(w, d));
  }
  [[nodiscard]] double sigma(std::size_t draw, std::size_t step) const {
    return values()(draw, layout_.sigma(step));
  }
  [[nodiscard]] double rho(std::size_t draw) const {
    return link_ == MeyersLink::correlation ? values()(draw, MeyersLayout::link) : 0;
  }
  [[nodiscard]] Random stream(std::uint64_t subkey) const {
    return Random(static_cast<std::uint64_t>(posterior_.settings.seed), stable_hash(cohort_.name),
                  subkey);
  }

  /// mu at one step for the first origins, given the known losses.
  void column_means(std::size_t draw, std::size_t step, std::span<double> means) const {
    const std::span<const double> row = values()[draw];
    const double decay = link_ == MeyersLink::settlement ? 1 - row[MeyersLayout::link] : 1;
    double beta = row[layout_.beta(step)];
    double residual = 0;
    for (std::size_t w = 0; w < means.size(); ++w, beta *= decay) {
      means[w] = log_premium_[w] + row[MeyersLayout::logelr] + row[MeyersLayout::alpha(w)] + beta +
                 rho(draw) * residual;
      residual = is_known(w, step) ? log_losses_(w, step) - means[w] : 0;
    }
  }

  /// mu, (draw, cell).
  [[nodiscard]] Array<double, 2> means_at(std::span<const LossCell> cells) const {
    for (const LossCell& cell : cells) {
      require(
          cell.origin < layout_.n_origins && cell.step < layout_.n_steps && !cell.is_outstanding,
          "a cell lies outside the fitted triangle");
    }
    auto means = Array<double, 2>::uninitialized({n_draws(), cells.size()});
    std::vector<double> column(layout_.n_origins);
    for (std::size_t draw = 0; draw < n_draws(); ++draw) {
      for (std::size_t k = 0; k < cells.size(); ++k) {
        column_means(draw, cells[k].step, std::span(column).first(cells[k].origin + 1));
        means(draw, k) = column[cells[k].origin];
      }
    }
    return means;
  }

  /// Origins in order: in CCL each simulated residual moves the next origin.
  [[nodiscard]] Array<double, 2> simulate_ultimates() const {
    const std::size_t n = layout_.n_origins;
    const std::size_t last = layout_.n_steps - 1;
    Array<double, 2> ultimates({n_draws(), n + 1}, 0);
    Random random = stream(ultimate_stream);
    for (std::size_t draw = 0; draw < n_draws(); ++draw) {
      const std::span<double> row = ultimates[draw];
      column_means(draw, last, row.first(n));
      double before = 0;
      for (std::size_t w = 0; w < n; ++w) {
        const double residual = is_known(w, last) ? 0 : sigma(draw, last) * random.normal();
        row[w] = is_known(w, last) ? cohort_.losses(w, last)
                                   : std::exp(row[w] + rho(draw) * before + residual);
        row[n] += row[w];
        before = residual;
      }
    }
    return ultimates;
  }

  LossCohort cohort_;
  MeyersLink link_;
  MeyersLayout layout_;
  Posterior posterior_;
  Array<double, 2> log_losses_;
  std::vector<double> log_premium_;
  Array<double, 2> ultimates_;
};

ReservePtr fit_meyers(const LossCohort& cohort, MeyersLink link, const SamplerOptions& options,
                      const Posterior* saved) {
  check_cohort(cohort);
  const auto sample = [&](const SamplerOptions& settings) {
    return sample_nuts([&] { return std::make_unique<MeyersMarginal>(cohort, link); }, settings,
                       stable_hash(cohort.name), NutsMetric::dense);
  };
  const MeyersLayout layout{cohort.n_origins(), cohort.n_steps()};
  Posterior posterior =
      saved != nullptr ? saved->restored(layout.size()) : sample_until_converged(options, sample);
  return std::make_shared<MeyersFit>(cohort, link, std::move(posterior));
}

}  // namespace

ReservePtr MeyersCsr::fit(const LossCohort& cohort, const Posterior* saved) const {
  return fit_meyers(cohort, MeyersLink::settlement, checked(*this).sampler, saved);
}

ReservePtr MeyersCcl::fit(const LossCohort& cohort, const Posterior* saved) const {
  return fit_meyers(cohort, MeyersLink::correlation, checked(*this).sampler, saved);
}

}  // namespace forepanel

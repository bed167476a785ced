#include "forepanel/reserving/compartmental.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "compartmental_density.hpp"
#include "forepanel/core/numerics.hpp"
#include "forepanel/core/parallel.hpp"

namespace forepanel {
namespace {

// Subkeys of the random streams, beyond those of the chains.
constexpr std::uint64_t ultimates_stream = 1'000;
constexpr std::uint64_t cells_stream = 2'000;

/// Warm-up learns a full covariance well up to about this many parameters.
constexpr std::size_t dense_limit = 100;

constexpr std::array term_names{"ker", "kp", "RLR", "RRF"};

/// The cells in the likelihood, outstanding before paid at each origin and step.
struct JointCells {
  std::vector<LossCell> cells;
  std::size_t n_paid = 0;
  std::size_t dropped_outstanding = 0;
  std::size_t dropped_paid = 0;
};

void require_joint_triangle(const LossCohort& cohort) {
  if (cohort.reported.shape() != cohort.losses.shape()) {
    fail(ErrorCode::invalid_data, "this model needs reported losses beside the paid ones");
  }
  cohort.require_premium();
  for (std::size_t origin = 0; origin < cohort.n_origins(); ++origin) {
    for (std::size_t step = 0; step < cohort.n_steps(); ++step) {
      const bool has_paid = !std::isnan(cohort.losses(origin, step));
      if (has_paid == std::isnan(cohort.reported(origin, step))) {
        fail(ErrorCode::invalid_data, cohort.describe(origin, step), " has ",
             has_paid ? "a paid loss but no reported one" : "a reported loss but no paid one",
             "; give both on the same cells");
      }
      if (has_paid && step > 0 && std::isnan(cohort.losses(origin, step - 1))) {
        fail(ErrorCode::invalid_data, cohort.describe(origin, step - 1),
             " is unknown, but a later age is known; fill the gap or drop the origin");
      }
    }
  }
}

/// Refuses what the gaussian variant would fit badly without a sign of it.
void require_gaussian_support(const LossCohort& cohort, const JointCells& joint) {
  // The curves could pass through fewer cells, and the flat prior would let sigma fall to zero.
  if (const std::size_t needed = cohort.n_origins() + 3; joint.n_paid < needed) {
    fail(ErrorCode::too_short, "the triangle has ", count_of(joint.n_paid, "cell"),
         " and the gaussian variant needs ", needed, "; use `variant=lognormal`");
  }
  if (std::ranges::none_of(joint.cells, [](const LossCell& cell) {
        return cell.is_outstanding && cell.value > 0;
      })) {
    fail(ErrorCode::invalid_data,
         "reported losses never exceed paid ones, so nothing is outstanding; check the reported "
         "field, or use `variant=lognormal`");
  }
  // So far from the prior's loss ratio, the posterior calls the losses noise.
  double losses = 0;
  double premium = 0;
  for (std::size_t origin = 0; origin < cohort.n_origins(); ++origin) {
    const auto step = cohort.latest_step(origin);
    if (!step) continue;
    losses += std::max(cohort.losses(origin, *step), cohort.reported(origin, *step));
    premium += cohort.premium[origin];
  }
  if (losses > 20 * premium || losses < premium / 200) {
    fail(ErrorCode::invalid_data, "losses of ", format_number(losses), " on premium of ",
         format_number(premium), " are beyond the gaussian variant's loss ratios of 0.005 to 20; ",
         "check their units, or use `variant=lognormal`");
  }
}

JointCells joint_cells(const LossCohort& cohort, bool is_lognormal) {
  JointCells joint;
  for (std::size_t origin = 0; origin < cohort.n_origins(); ++origin) {
    double before = 0;
    for (std::size_t step = 0; step < cohort.n_steps(); ++step) {
      const double paid = cohort.losses(origin, step);
      if (std::isnan(paid)) break;
      const double open = cohort.reported(origin, step) - paid;
      if (!std::isfinite(open)) {
        fail(ErrorCode::invalid_data, cohort.describe(origin, step), " is infinite; correct it");
      }
      for (const LossCell& cell : {LossCell{origin, step, open, before, true},
                                   LossCell{origin, step, paid, before, false}}) {
        if (is_lognormal && flow_of(cell) <= 0) {
          ++(cell.is_outstanding ? joint.dropped_outstanding : joint.dropped_paid);
        } else {
          joint.cells.push_back(cell);
          joint.n_paid += cell.is_outstanding ? 0 : 1;
        }
      }
      before = paid;
    }
  }
  if (std::ranges::none_of(joint.cells, [](const LossCell& cell) {
        return !cell.is_outstanding && cell.value > 0;
      })) {
    fail(ErrorCode::invalid_data, "nothing has been paid, so there is no development to fit");
  }
  if (!is_lognormal) require_gaussian_support(cohort, joint);
  return joint;
}

class CompartmentalFit final : public ReserveFit {
 public:
  CompartmentalFit(const Compartmental& config, const LossCohort& cohort, const Posterior* saved)
      : cohort_(cohort),
        key_(stable_hash(cohort.name)),
        layout_(cohort, config.variant),
        joint_(joint_cells(cohort, layout_.is_lognormal)),
        posterior_(saved != nullptr ? saved->restored(layout_.size) : sample(config.sampler)) {
    simulate();
  }

  [[nodiscard]] Reserves reserves() const override { return reserves_; }
  [[nodiscard]] Array<double, 2> predict() const override { return ultimates_; }
  [[nodiscard]] std::vector<LossCell> training_cells() const override { return joint_.cells; }

  [[nodiscard]] Array<double, 2> predict_at(std::span<const LossCell> cells) const override {
    std::vector<Random> streams;
    for (const LossCell& cell : cells) {
      require_previous(cell);
      const std::size_t place = cell.origin * cohort_.n_steps() + cell.step;
      streams.push_back(stream(cells_stream + 2 * place + (cell.is_outstanding ? 0 : 1)));
    }
    return for_cells(cells, [&](std::size_t i, double ratio, double sigma) {
      return outcome(cells[i], ratio, sigma * streams[i].normal());
    });
  }

  [[nodiscard]] Array<double, 2> log_lik_at(std::span<const LossCell> cells) const override {
    for (const LossCell& cell : cells) {
      require_previous(cell);
      if (layout_.is_lognormal && flow_of(cell) <= 0) {
        fail(ErrorCode::invalid_data, cohort_.describe(cell.origin, cell.step), " has ",
             cell.is_outstanding ? "an outstanding loss of " : "a paid increment of ",
             format_number(flow_of(cell)), ", where a lognormal has no density");
      }
    }
    return for_cells(cells, [&](std::size_t i, double ratio, double sigma) {
      const double expected = cohort_.premium[cells[i].origin] * ratio;
      if (!layout_.is_lognormal) return normal_log_density(cells[i].value, expected, sigma);
      const double log_flow = std::log(flow_of(cells[i]));
      return normal_log_density(log_flow, std::log(expected), sigma) - log_flow;
    });
  }

  [[nodiscard]] Array<double, 2> training_log_lik() const override {
    CompartmentalDensity density(layout_, joint_.cells, cohort_.premium);
    auto log_lik = Array<double, 2>::uninitialized({n_draws(), joint_.cells.size()});
    for (std::size_t i = 0; i < n_draws(); ++i) density.pointwise(draw(i), log_lik[i]);
    return log_lik;
  }

  [[nodiscard]] Table parameters() const override {
    Table table;
    const auto add = [&](std::string name, std::size_t at) {
      std::vector<double> column(n_draws());
      for (std::size_t i = 0; i < n_draws(); ++i) column[i] = draw(i)[at];
      table.add_reals(std::move(name), std::move(column));
    };
    const auto name_of = [](const EffectGroup& group, std::size_t k) {
      return concat(term_names[group.term + k], group.by_lag ? "_dev" : "_ay");
    };
    for (std::size_t k = 0; k < 4; ++k) {
      add(term_names[k], k);
      for (double& value : table.columns.back().reals) value = CompartmentalCurves::term(k, value);
    }
    add("sigma_os", CompartmentalLayout::sigma_at);
    add("sigma_paid", CompartmentalLayout::sigma_at + 1);
    add("rho_ay", CompartmentalLayout::rho_at);
    for (const EffectGroup& group : layout_.groups) {
      for (std::size_t k = 0; k < 2; ++k) add("sd_" + name_of(group, k), group.sd_at + k);
    }
    for (const EffectGroup& group : layout_.groups) {
      for (std::size_t k = 0; k < 2; ++k) {
        for (std::size_t level = 0; level < group.n_levels; ++level) {
          add(concat("u_", name_of(group, k), "[", level + 1, "]"),
              group.effects_at + 2 * level + k);
        }
      }
    }
    return table;
  }

  [[nodiscard]] const Posterior* posterior() const override { return &posterior_; }

  [[nodiscard]] Value::Map diagnostics() const override {
    Value::Map entries = posterior_.convergence(ultimates_);
    entries.emplace_back("dropped_outstanding", joint_.dropped_outstanding);
    entries.emplace_back("dropped_paid", joint_.dropped_paid);
    return entries;
  }

 private:
  [[nodiscard]] std::size_t n_draws() const { return posterior_.draws.values.extent(0); }
  [[nodiscard]] std::span<const double> draw(std::size_t i) const {
    return posterior_.draws.values[i];
  }
  [[nodiscard]] Random stream(std::uint64_t subkey) const {
    return Random(static_cast<std::uint64_t>(posterior_.settings.seed), key_, subkey);
  }

  [[nodiscard]] Posterior sample(const SamplerOptions& options) const {
    CompartmentalDensity density(layout_, joint_.cells, cohort_.premium);
    density.tune();
    const NutsMetric metric =
        layout_.size <= dense_limit ? NutsMetric::dense : NutsMetric::diagonal;
    return sample_until_converged(options, [&](const SamplerOptions& settings) {
      ChainDraws draws = sample_nuts(
          [&] { return std::make_unique<CompartmentalDensity>(density); }, settings, key_, metric);
      draws.n_judged = layout_.n_shared;
      return draws;
    });
  }

  void require_previous(const LossCell& cell) const {
    if (layout_.is_lognormal && !cell.is_outstanding && std::isnan(cell.prev_value)) {
      fail(ErrorCode::invalid_data, cohort_.describe(cell.origin, cell.step),
           " follows an unknown loss, so it has no increment");
    }
  }

  /// The amount of a cell whose curve is at `ratio` and whose error is `noise`.
  [[nodiscard]] double outcome(const LossCell& cell, double ratio, double noise) const {
    const double expected = cohort_.premium[cell.origin] * ratio;
    if (!layout_.is_lognormal) return expected + noise;
    return (cell.is_outstanding ? 0 : cell.prev_value) + expected * std::exp(noise);
  }

  /// `f(cell's position, its curve, its sigma)`, as (draw, cell).
  template <class F>
  [[nodiscard]] Array<double, 2> for_cells(std::span<const LossCell> cells, const F& f) const {
    auto result = Array<double, 2>::uninitialized({n_draws(), cells.size()});
    CompartmentalCurves curves(layout_);
    for (std::size_t i = 0; i < n_draws(); ++i) {
      curves.set(draw(i));
      for (std::size_t c = 0; c < cells.size(); ++c) {
        const std::size_t block = cells[c].is_outstanding ? 0 : 1;
        result(i, c) = f(c, curves.at(cells[c].origin, cells[c].step)[block].value,
                         draw(i)[CompartmentalLayout::sigma_at + block]);
      }
    }
    return result;
  }

  /// Completes the square once for each draw.
  void simulate() {
    const std::size_t n = cohort_.n_origins();
    ultimates_ = Array<double, 2>({n_draws(), n + 1}, 0.0);
    Array<double, 2> sums(cohort_.losses.shape(), 0.0);
    CompartmentalCurves curves(layout_);
    Random random = stream(ultimates_stream);
    for (std::size_t i = 0; i < n_draws(); ++i) {
      checkpoint();
      curves.set(draw(i));
      const double sigma = draw(i)[CompartmentalLayout::sigma_at + 1];
      for (std::size_t origin = 0; origin < n; ++origin) {
        double paid = 0;
        for (std::size_t step = 0; step < cohort_.n_steps(); ++step) {
          const double known = cohort_.losses(origin, step);
          paid = std::isnan(known)
                     ? outcome({.origin = origin, .step = step, .prev_value = paid},
                               curves.at(origin, step)[1].value, sigma * random.normal())
                     : known;
          sums(origin, step) += paid;
        }
        ultimates_(i, n) += ultimates_(i, origin) = paid;
      }
    }
    reserves_ = reserves_from_draws(cohort_, ultimates_);
    for (std::size_t at = 0; at < sums.size(); ++at) {
      double& projected = reserves_.projected.flat()[at];
      if (std::isnan(projected)) projected = sums.flat()[at] / static_cast<double>(n_draws());
    }
  }

  LossCohort cohort_;
  std::uint64_t key_;
  CompartmentalLayout layout_;
  JointCells joint_;
  Posterior posterior_;
  Array<double, 2> ultimates_;  ///< (draw, origin + 1)
  Reserves reserves_;
};

}  // namespace

ReservePtr Compartmental::fit(const LossCohort& cohort, const Posterior* saved) const {
  require_joint_triangle(cohort);
  return std::make_shared<CompartmentalFit>(*this, cohort, saved);
}

}  // namespace forepanel

#include "compartmental_curves.hpp"

#include <algorithm>
#include <cmath>

namespace forepanel {
namespace {

constexpr CurveTerms centre{3, 1, 0.7, 0.8};
constexpr CurveTerms spread{0.1, 0.1, 0.2, 0.1};

}  // namespace

CompartmentalLayout::CompartmentalLayout(const LossCohort& cohort, Compartmental::Variant variant)
    : is_lognormal(variant == Compartmental::Variant::lognormal), n_origins(cohort.n_origins()) {
  for (std::size_t step = 0; step < cohort.n_steps(); ++step) {
    ages.push_back(cohort.lag(step) / 12.0);
  }
  if (is_lognormal) {
    groups = {{2, false, {0.7, 0.5}},
              {2, true, {0.7, 0.5}},
              {0, false, {0.3, 0.3}},
              {0, true, {0.3, 0.3}}};
  } else {
    groups.push_back({2, false, {0.2, 0.1}});
  }
  size = n_shared = rho_at + 1 + 2 * groups.size();
  for (std::size_t g = 0; g < groups.size(); ++g) {
    groups[g].n_levels = groups[g].by_lag ? ages.size() : n_origins;
    groups[g].sd_at = rho_at + 1 + 2 * g;
    groups[g].effects_at = size;
    size += 2 * groups[g].n_levels;
  }
}

CompartmentalCurves::CompartmentalCurves(const CompartmentalLayout& layout)
    : layout_(&layout),
      origins_(layout.n_origins),
      lags_(layout.ages.size(), {1, 1, 1, 1}),
      shares_(layout.is_lognormal ? 0 : layout.ages.size()) {}

double CompartmentalCurves::term(std::size_t k, double predictor) {
  return centre[k] * std::exp(spread[k] * predictor);
}

void CompartmentalCurves::set(std::span<const double> draw) {
  CurveTerms typical{};
  for (std::size_t k = 0; k < 4; ++k) typical[k] = term(k, draw[k]);
  std::ranges::fill(origins_, typical);
  for (const EffectGroup& group : layout_->groups) {
    for (std::size_t i = 0; i < 2 * group.n_levels; ++i) {
      const std::size_t k = group.term + i % 2;
      const double factor = std::exp(spread[k] * draw[group.effects_at + i]);
      if (group.by_lag) {
        lags_[i / 2][k] = factor;
      } else {
        origins_[i / 2][k] *= factor;
      }
    }
  }
  for (std::size_t step = 0; step < shares_.size(); ++step) {
    shares_[step] = shares_at(layout_->ages[step], typical[0], typical[1]);
  }
}

CompartmentalCurves::Shares CompartmentalCurves::shares_at(double age, double ker, double kp) {
  const double unreported = std::exp(-ker * age);
  const double decay = std::exp(-kp * age);
  // The quotient (decay - unreported) / (ker - kp) and its derivatives in the rates.
  Share quotient;
  if (const double gap = (ker - kp) * age; std::abs(gap) < 1e-3) {
    const double middle = age * std::sqrt(unreported * decay);
    const double even = -0.5 - gap * gap / 48;
    quotient = {middle * (1 + gap * gap / 24), middle * age * (even + gap / 12),
                middle * age * (even - gap / 12)};
  } else {
    const double inverse = 1 / (ker - kp);
    const double value = (decay - unreported) * inverse;
    quotient = {value, (age * unreported - value) * inverse, (value - age * decay) * inverse};
  }
  const Share open{ker * quotient.value, ker * (quotient.value + ker * quotient.by_ker),
                   ker * kp * quotient.by_kp};
  return {open, {open.value + unreported, open.by_ker - ker * age * unreported, open.by_kp}};
}

std::array<CurveRatio, 2> CompartmentalCurves::at(std::size_t origin, std::size_t step) const {
  CurveTerms cell = origins_[origin];
  for (std::size_t k = 0; k < 4; ++k) cell[k] *= lags_[step][k];
  const auto [ker, kp, rlr, rrf] = cell;
  const bool is_lognormal = layout_->is_lognormal;
  const Shares now = is_lognormal ? shares_at(layout_->ages[step], ker, kp) : shares_[step];
  // A difference of unpaid shares keeps its digits at late ages; one of paid shares would not.
  const Share before =
      is_lognormal && step > 0 ? shares_at(layout_->ages[step - 1], ker, kp).unpaid : Share{1};
  const auto scaled = [](const Share& share, double level, double by_rrf) {
    const double value = level * share.value;
    return CurveRatio{value,
                      {spread[0] * level * share.by_ker, spread[1] * level * share.by_kp,
                       spread[2] * value, by_rrf * value}};
  };
  const Share paid{before.value - now.unpaid.value, before.by_ker - now.unpaid.by_ker,
                   before.by_kp - now.unpaid.by_kp};
  return {scaled(now.outstanding, rlr, 0), scaled(paid, rlr * rrf, spread[3])};
}

}  // namespace forepanel

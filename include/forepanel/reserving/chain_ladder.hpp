#pragma once

// The methods that project by development factors.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "forepanel/reserving/model.hpp"

namespace forepanel {

/// The actuary's say in the factors. A step is named by the age in months at which it starts.
struct DevelopmentOptions {
  std::map<std::string, double> factors;
  std::vector<std::string> exclude;
  std::optional<int> n_periods;
  double tail = 1;

  static void options(auto& self, auto&& visit) {
    visit("factors", self.factors, above(0),
          "Selected factors, by the age in months at which the step starts, such as 12.");
    visit("exclude", self.exclude, any_value(),
          "Link ratios to leave out, as origin:age, such as 1982:12.");
    visit("n_periods", self.n_periods, at_least(1),
          "Average only the latest link ratios of each step. Default: all.");
    visit("tail", self.tail, at_least(0.5),
          "The factor from the last age to ultimate, such as 1.05.");
  }
};

struct ChainLadder : DevelopmentOptions {
  static constexpr ReserveTraits traits{
      .name = "chain_ladder",
      .summary = "Volume-weighted development factors; it accepts holes and negative losses.",
      .has_draws = false};

  [[nodiscard]] ReservePtr fit(const LossCohort& cohort) const;
};

struct BornhuetterFerguson : DevelopmentOptions {
  static constexpr ReserveTraits traits{
      .name = "bornhuetter_ferguson",
      .summary = "The undeveloped share of an expected loss ratio times premium.",
      .reads_premium = true,
      .has_draws = false};

  double expected_loss_ratio = 0;

  static void options(auto& self, auto&& visit) {
    visit("expected_loss_ratio", self.expected_loss_ratio, required(above_and_at_most(0, 10)),
          "Expected ultimate loss over premium, such as 0.7.");
    DevelopmentOptions::options(self, visit);
  }

  [[nodiscard]] ReservePtr fit(const LossCohort& cohort) const;
};

struct CapeCod : DevelopmentOptions {
  static constexpr ReserveTraits traits{
      .name = "cape_cod",
      .summary = "Bornhuetter-Ferguson with the loss ratio of the losses to date.",
      .reads_premium = true,
      .has_draws = false};

  double decay = 1;

  static void options(auto& self, auto&& visit) {
    visit("decay", self.decay, above_and_at_most(0, 1),
          "Weight of a neighbouring origin in each origin's loss ratio.");
    DevelopmentOptions::options(self, visit);
  }

  [[nodiscard]] ReservePtr fit(const LossCohort& cohort) const;
};

/// The chain ladder with the standard errors of Mack (1993), and draws that match them.
struct Mack : DevelopmentOptions {
  enum class SigmaRule : std::uint8_t { mack, log_linear };
  enum class Process : std::uint8_t { gamma, lognormal, normal };

  static constexpr ReserveTraits traits{.name = "mack",
                                        .summary = "The chain ladder with Mack's standard errors."};

  SigmaRule sigma_rule = SigmaRule::mack;
  Process process = Process::gamma;
  bool parameter_risk = true;
  int n_draws = 10'000;
  std::int64_t seed = 0;

  static void options(auto& self, auto&& visit) {
    DevelopmentOptions::options(self, visit);
    visit("sigma_rule", self.sigma_rule, one_of({"mack", "log_linear"}),
          "How the variance of a step with one link ratio follows from the earlier ones.");
    visit("process", self.process, one_of({"gamma", "lognormal", "normal"}),
          "The distribution of each simulated step.");
    visit("parameter_risk", self.parameter_risk, any_value(), "Draw the factors too.");
    visit("n_draws", self.n_draws, between(2, 1'000'000), "Simulated outcomes.");
    visit("seed", self.seed, at_least(0), "The same seed gives the same draws.");
  }

  [[nodiscard]] ReservePtr fit(const LossCohort& cohort) const;
};

}  // namespace forepanel

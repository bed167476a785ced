#pragma once

#include <array>

#include "forepanel/models/local/ets.hpp"
#include "models/local/ets_likelihood.hpp"

namespace forepanel {

struct EtsEstimate {
  EtsFilter start;
  EtsLoss loss;
};

/// Maximises the likelihood of one form over its weights and initial states, by Fisher scoring.
class EtsEstimator {
 public:
  /// Keeps references to `likelihood` and to `config`, which may fix some weights.
  EtsEstimator(const EtsLikelihood& likelihood, const Ets& config, EtsForm form);

  /// Moves the weights of `guess` into their bounds, and evaluates it.
  [[nodiscard]] EtsEstimate admit(EtsFilter guess) const;

  /// Climbs from an admitted point to a peak.
  [[nodiscard]] EtsEstimate refine(EtsEstimate point) const;

  /// The number of estimated parameters, with the variance.
  [[nodiscard]] double n_parameters(std::size_t season_length) const;

 private:
  /// Alpha, beta and gamma as shares of the room that alpha leaves them, and phi. Their bounds
  /// form a box.
  using Shares = std::array<double, 4>;

  [[nodiscard]] Shares shares_of(const EtsFilter& filter) const;
  void set_weights(const Shares& shares, EtsFilter& filter) const;
  void to_shares(const Shares& shares, EtsQuadratic& model) const;
  [[nodiscard]] EtsVector newton_step(const Shares& shares, EtsQuadratic& model) const;
  [[nodiscard]] EtsEstimate stepped(const EtsFilter& from, const EtsVector& step,
                                    double length) const;

  const EtsLikelihood& likelihood_;
  const Ets& config_;
  EtsForm form_;
  Shares lower_{};
  Shares upper_{};
};

}  // namespace forepanel

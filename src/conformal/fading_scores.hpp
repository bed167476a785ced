#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "forepanel/core/array.hpp"

namespace forepanel {

/// Weights of rho^age, where the newest score has age 0 and the test point has weight 1.
struct Fading {
  Fading(double decay, double miss_rate);

  /// The sum of the weights of the newest `n` scores.
  [[nodiscard]] double total(std::size_t n) const;
  [[nodiscard]] double effective_size(std::size_t n) const;

  double rho;
  double alpha;
  /// Older scores together weigh far less than the quantile's allowance for rounding.
  std::size_t memory;
};

/// The weighted conformal quantile of a stream of scores.
///
/// One score moves the quantile only a little, so a sorted band of about sqrt(n) scores around it
/// is kept. All scores are looked at again only when the quantile leaves the band.
class FadingScores {
 public:
  /// Starts from `scores`, oldest first.
  void assign(std::span<const double> scores, const Fading& fading);
  void add(double score, const Fading& fading);

  /// Infinity while the scores weigh too little.
  [[nodiscard]] double quantile() const { return quantile_; }
  /// The scores seen, forgotten ones included.
  [[nodiscard]] std::size_t count() const { return count_; }

  static void fields(auto& self, auto&& visit) {
    visit("history", self.history_);
    visit("band", self.band_);
    visit("below", self.below_);
    visit("total", self.total_);
    visit("quantile", self.quantile_);
    visit("count", self.count_);
    visit("n_added", self.n_added_);
  }

 private:
  /// One distinct score, with the weight of all its ties.
  struct Entry {
    double score = 0;
    double weight = 0;

    static void fields(auto& self, auto&& visit) {
      visit("score", self.score);
      visit("weight", self.weight);
    }
  };

  /// Scores to keep on each side of the quantile. A calibration that is seldom updated keeps none.
  [[nodiscard]] std::size_t reach() const;
  void enter(double score, double weight);
  [[nodiscard]] bool find_in_band(const Fading& fading);
  void rebuild(const Fading& fading);

  std::vector<double> history_;  ///< Oldest first.
  std::vector<Entry> band_;      ///< Ascending: every score between its ends.
  double below_ = 0;             ///< The weight of the scores below the band.
  double total_ = 0;
  double quantile_ = infinity;
  std::size_t count_ = 0;
  std::size_t n_added_ = 0;  ///< Since `assign`.
};

}  // namespace forepanel

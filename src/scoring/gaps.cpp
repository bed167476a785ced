#include "gaps.hpp"

#include <algorithm>
#include <cmath>

#include "student.hpp"

namespace forepanel {
namespace {

constexpr double alpha = 0.05;

/// Below this many degrees of freedom, the test over time misses even glaring gaps.
constexpr std::size_t ample_df = 8;

/// One series in this many, and at least one, counts as wild.
constexpr std::size_t wild_one_in = 20;

constexpr const char* period_only =
    "there are few independent cutoffs, so the test is over series and speaks of this period only";

/// Tests each member against the best, on its gaps as they are and tamed.
class Contest {
 public:
  Contest(const HoldoutCells& cells, const ScorePanel& score, const WindowLoss& plain,
          const WindowLoss& tame, std::size_t best)
      : plain_(cells, score, Clusters(cells, score.cells, {}), plain),
        tame_(cells, score, plain_.clusters, tame),
        best_(static_cast<std::size_t>(std::ranges::find(plain_.members, best) -
                                       plain_.members.begin())) {}

  [[nodiscard]] const std::vector<std::size_t>& members() const { return plain_.members; }

  [[nodiscard]] Gap gap(std::size_t member) const {
    if (member == best_) return {.verdict = "best", .detail = ""};
    if (!std::isfinite(plain_.totals[member] - plain_.totals[best_])) {
      return cannot_tell(infinite_score());
    }
    if (plain_.are_tied(member, best_)) return {0, 1, "tie", ""};

    const Clusters& clusters = plain_.clusters;
    Gap lasting =
        clusters.obstacle.empty() ? tested(member, false) : cannot_tell(clusters.obstacle);
    if (lasting.p_value < alpha || clusters.kind != Clustering::both ||
        clusters.cutoff_df >= ample_df) {
      return lasting;
    }
    Gap in_period = tested(member, true);
    return in_period.p_value < alpha || std::isnan(lasting.p_value) ? in_period : lasting;
  }

 private:
  static Gap cannot_tell(const Obstacle& obstacle) {
    return {.verdict = "cannot_tell", .detail = obstacle.detail};
  }

  /// The true best has two one-sided tests to pass against each rival, whichever of them leads.
  [[nodiscard]] Gap tested(std::size_t member, bool over_series) const {
    const auto error_of = [&](const PairedLosses& losses) {
      return over_series ? losses.error_over_groups(member, best_) : losses.error(member, best_);
    };
    const auto tail_of = [&](const PairedLosses& losses) {
      const PairedError error = error_of(losses);
      if (std::isnan(error.se)) return 1.0;
      return student_upper_tail((losses.totals[member] - losses.totals[best_]) / error.se,
                                error.df);
    };
    const double se = error_of(plain_).se / plain_.n_cells;
    if (std::isnan(se)) return cannot_tell(no_variance());
    const auto n_tests = static_cast<double>(2 * (members().size() - 1));
    const double p_value = std::min(1.0, n_tests * std::min(tail_of(plain_), tail_of(tame_)));
    const char* worse = over_series ? "worse_in_period" : "worse";
    return {se, p_value, p_value < alpha ? worse : "within_noise", over_series ? period_only : ""};
  }

  PairedLosses plain_;
  PairedLosses tame_;
  std::size_t best_;  ///< Among the members.
};

}  // namespace

double widest_tame_gap(std::span<const double> gaps) {
  std::vector<double> sizes;
  for (const double gap : gaps) {
    if (std::isfinite(gap)) sizes.push_back(std::abs(gap));
  }
  if (sizes.size() <= Clusters::min_df) return infinity;
  const auto n_wild = std::max<std::size_t>(1, sizes.size() / wild_one_in);
  const auto cap = sizes.end() - 1 - static_cast<std::ptrdiff_t>(n_wild);
  std::ranges::nth_element(sizes, cap);
  return *cap;
}

std::vector<Gap> gaps_to_best(const HoldoutCells& cells, const ScorePanel& score,
                              const WindowLoss& plain, const WindowLoss& tame, std::size_t best) {
  std::vector<Gap> gaps(score.entries.size());
  gaps[best] = {.verdict = "best", .detail = ""};
  const auto n_members = std::ranges::count(score.entries, true, &ScorePanel::Entry::is_member);
  if (!score.entries[best].is_member || n_members < 2) return gaps;
  const Contest contest(cells, score, plain, tame, best);
  for (std::size_t m = 0; m < contest.members().size(); ++m) {
    gaps[contest.members()[m]] = contest.gap(m);
  }
  return gaps;
}

}  // namespace forepanel

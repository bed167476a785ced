#include "models/components/ridge.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "forepanel/core/error.hpp"
#include "forepanel/core/parallel.hpp"

namespace forepanel {
namespace {

using Indices = std::vector<std::size_t>;
using Matrix = Array<double, 2>;

constexpr double least_penalty = 1e-6;
/// A penalty in proportion to a column's squares keeps collinear columns above rounding error.
constexpr double relative_penalty = 1e-10;

void add_scaled(std::span<double> to, double factor, const double* from) {
  for (std::size_t k = 0; k < to.size(); ++k) to[k] += factor * from[k];
}

/// Eliminates the first `count` unknowns of a symmetric system, of which the upper triangle is
/// stored and the last column is the right-hand side. The rest becomes the Schur complement.
void eliminate(Matrix& system, std::size_t count) {
  for (std::size_t j = 0; j < count; ++j) {
    const auto pivot = system[j];
    if (!(pivot[j] > 0 && std::isfinite(pivot[j]))) {
      fail(ErrorCode::fit_failed, "the components cannot be solved; rescale extreme values");
    }
    for (std::size_t k = j + 1; k < pivot.size(); ++k) {
      if (pivot[k] != 0) add_scaled(system[k].subspan(k), -pivot[k] / pivot[j], &pivot[k]);
    }
  }
}

/// The weighted cross products of some columns, and of the target less a known part.
class CrossProducts final : public RidgeRows {
 public:
  CrossProducts(const Indices& columns, std::size_t n_all)
      : known(n_all),
        columns_(columns),
        row_(columns.size() + 1),
        penalties_(n_all),
        positions_(n_all),
        sums_({row_.size(), row_.size()}, 0.0) {
    for (std::size_t k = 0; k < columns.size(); ++k) positions_[columns[k]] = k;
  }

  std::vector<double> known;  ///< (column), coefficients whose effect is taken off the target

  void clear() {
    std::ranges::fill(sums_.flat(), 0.0);
    std::ranges::fill(penalties_, 0.0);
  }

  void add(std::span<const double> x, double y, double weight) override {
    for (std::size_t j = 0; j < known.size(); ++j) y -= known[j] * x[j];
    for (std::size_t k = 0; k < columns_.size(); ++k) row_[k] = x[columns_[k]];
    row_.back() = y;
    for (std::size_t k = 0; k < row_.size(); ++k) {
      // Events, holidays and bends are mostly zero.
      if (row_[k] != 0) add_scaled(sums_[k].subspan(k), weight * row_[k], &row_[k]);
    }
  }

  void penalize(std::size_t j, double penalty) override { penalties_[j] += penalty; }

  /// Writes the system whose unknowns are the columns `unknowns`, of which one may come twice.
  void write(const Indices& unknowns, Matrix& system) const {
    const std::size_t n = unknowns.size();
    const auto at = [&](std::size_t k) {
      return k < n ? positions_[unknowns[k]] : columns_.size();
    };
    for (std::size_t a = 0; a <= n; ++a) {
      for (std::size_t b = a; b <= n; ++b) {
        system(a, b) = sums_(std::min(at(a), at(b)), std::max(at(a), at(b)));
      }
      if (a < n) system(a, a) += penalties_[unknowns[a]] + relative_penalty * system(a, a);
    }
  }

 private:
  Indices columns_;
  std::vector<double> row_;
  std::vector<double> penalties_;
  Indices positions_;
  Matrix sums_;
};

/// The shared system summed over series, times the series' factor to the power 0, 1 and 2.
using Moments = std::array<Matrix, 3>;

class Solver {
 public:
  explicit Solver(const RidgeProblem& problem) : problem_(problem) {
    for (std::size_t j = 0; j < problem.columns.size(); ++j) {
      all_.push_back(j);
      if (problem.columns[j].is_local) local_.push_back(j);
      if (problem.columns[j].is_shared) shared_.push_back(j);
      n_groups_ = std::max(n_groups_, problem.columns[j].group.value_or(0) + 1);
    }
  }

  [[nodiscard]] RidgeSolution run() const {
    RidgeSolution solution{std::vector<double>(all_.size()), std::vector<double>(all_.size()),
                           Matrix({n_series(), local_.size()}, 0.0)};
    if (!shared_.empty() && n_series() > 0) choose_shared(reduce(), solution);
    if (!local_.empty()) solve_local(solution);
    return solution;
  }

 private:
  [[nodiscard]] std::size_t n_series() const { return problem_.factors.size(); }

  [[nodiscard]] static Matrix system_of(std::size_t n) { return {{n + 1, n + 1}, 0.0}; }

  /// Blocks depend on the problem alone, and their sums take at most about 25 MB.
  [[nodiscard]] std::size_t grain() const {
    const std::size_t cells = (shared_.size() + 1) * (shared_.size() + 1);
    return 1 + n_series() / std::clamp<std::size_t>(1'000'000 / cells, 2, 256);
  }

  /// The system of series `i`, whose first unknowns are the local ones.
  void gather(std::size_t i, const Indices& unknowns, CrossProducts& sums, Matrix& system) const {
    checkpoint();
    sums.clear();
    problem_.feed(i, sums);
    sums.write(unknowns, system);
    for (std::size_t k = 0; k < local_.size(); ++k) {
      system(k, k) += std::max(problem_.columns[local_[k]].local_penalty, least_penalty);
    }
  }

  [[nodiscard]] Moments reduce() const {
    const std::size_t n = shared_.size();
    Indices unknowns = local_;
    unknowns.insert(unknowns.end(), shared_.begin(), shared_.end());
    std::vector<Moments> blocks((n_series() + grain() - 1) / grain());
    parallel_blocks(n_series(), grain(), [&](std::size_t begin, std::size_t end) {
      Moments& moments = blocks[begin / grain()];
      moments = {system_of(n), system_of(n), system_of(n)};
      CrossProducts sums(all_, all_.size());
      Matrix system = system_of(unknowns.size());
      for (std::size_t i = begin; i < end; ++i) {
        gather(i, unknowns, sums, system);
        eliminate(system, local_.size());
        double power = 1;
        for (Matrix& moment : moments) {
          for (std::size_t a = 0; a <= n; ++a) {
            add_scaled(moment[a].subspan(a), power, &system(local_.size() + a, local_.size() + a));
          }
          power *= problem_.factors[i];
        }
      }
    });
    for (std::size_t block = 1; block < blocks.size(); ++block) {
      for (std::size_t m = 0; m < blocks[0].size(); ++m) {
        add_scaled(blocks[0][m].flat(), 1, blocks[block][m].data());
      }
    }
    return std::move(blocks[0]);
  }

  /// Starts from the better of scaling no group and all, then changes one group at a time.
  void choose_shared(const Moments& moments, RidgeSolution& solution) const {
    const std::size_t n = shared_.size();
    double least = infinity;
    std::vector<bool> best(n_groups_, false);
    const auto attempt = [&](const std::vector<bool>& is_scaled) {
      Indices powers(n + 1);
      for (std::size_t a = 0; a < n; ++a) {
        const auto group = problem_.columns[shared_[a]].group;
        powers[a] = group && is_scaled[*group] ? 1 : 0;
      }
      Matrix system = system_of(n);
      for (std::size_t a = 0; a <= n; ++a) {
        for (std::size_t b = a; b <= n; ++b) system(a, b) = moments[powers[a] + powers[b]](a, b);
        if (a < n) system(a, a) += least_penalty;
      }
      std::vector<double> coefficients(n);
      solve_normal_equations(system, coefficients);
      if (!(system(n, n) < least - 1e-9 * moments[0](n, n))) return;
      least = system(n, n);
      best = is_scaled;
      for (std::size_t a = 0; a < n; ++a) {
        solution.plain[shared_[a]] = powers[a] == 0 ? coefficients[a] : 0;
        solution.scaled[shared_[a]] = powers[a] == 0 ? 0 : coefficients[a];
      }
    };
    attempt(std::vector<bool>(n_groups_, false));
    attempt(std::vector<bool>(n_groups_, true));
    for (std::size_t group = 0; group < n_groups_; ++group) {
      std::vector<bool> changed = best;
      changed[group] = !changed[group];
      attempt(changed);
    }
  }

  /// Reading the rows again is cheaper in memory than keeping every series' block.
  void solve_local(RidgeSolution& solution) const {
    parallel_blocks(n_series(), grain(), [&](std::size_t begin, std::size_t end) {
      CrossProducts sums(local_, all_.size());
      Matrix system = system_of(local_.size());
      for (std::size_t i = begin; i < end; ++i) {
        sums.known = solution.plain;
        add_scaled(sums.known, problem_.factors[i], solution.scaled.data());
        gather(i, local_, sums, system);
        solve_normal_equations(system, solution.local[i]);
      }
    });
  }

  const RidgeProblem& problem_;
  Indices all_;
  Indices local_;
  Indices shared_;
  std::size_t n_groups_ = 0;
};

}  // namespace

void solve_normal_equations(Matrix& system, std::span<double> solution) {
  const std::size_t n = solution.size();
  eliminate(system, n);
  for (std::size_t j = n; j-- > 0;) {
    double rest = system(j, n);
    for (std::size_t k = j + 1; k < n; ++k) rest -= system(j, k) * solution[k];
    solution[j] = rest / system(j, j);
  }
}

RidgeSolution solve_ridge(const RidgeProblem& problem) { return Solver(problem).run(); }

}  // namespace forepanel

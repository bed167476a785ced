#include "models/components/ridge.hpp"

#include <gtest/gtest.h>

#include <Eigen/Cholesky>
#include <random>

namespace forepanel {
namespace {

constexpr int n_series = 7;
constexpr int n_columns = 5;
constexpr double extra_penalty = 0.3;  // On column 2.

struct Sample {
  Eigen::MatrixXd x;
  Eigen::VectorXd y;
  Eigen::VectorXd weights;
};

std::vector<Sample> samples(unsigned seed) {
  std::mt19937 engine(seed);
  const auto draw = [&] { return std::uniform_real_distribution(-1.0, 1.0)(engine); };
  std::vector<Sample> all;
  for (int i = 0; i < n_series; ++i) {
    const int n = 2 + 4 * i;  // The first has fewer rows than columns.
    all.push_back({Eigen::MatrixXd::NullaryExpr(n, n_columns, draw),
                   Eigen::VectorXd::NullaryExpr(n, draw),
                   Eigen::VectorXd::NullaryExpr(n, draw).array() + 1.5});
  }
  return all;
}

RidgeProblem problem_of(const std::vector<Sample>& data, std::vector<RidgeColumn> columns) {
  return {std::move(columns), std::vector<double>(n_series, 1),
          [&data](std::size_t i, RidgeRows& rows) {
            rows.penalize(2, extra_penalty);
            for (int t = 0; t < data[i].y.size(); ++t) {
              const Eigen::VectorXd x = data[i].x.row(t);
              rows.add({x.data(), n_columns}, data[i].y(t), data[i].weights(t));
            }
          }};
}

/// The shared coefficients, then each series' own, from the whole design matrix.
Eigen::VectorXd dense(const std::vector<Sample>& data, const std::vector<RidgeColumn>& columns) {
  constexpr int size = n_columns * (n_series + 1);
  Eigen::MatrixXd gram = Eigen::MatrixXd::Zero(size, size);
  Eigen::VectorXd right = Eigen::VectorXd::Zero(size);
  gram.diagonal().head(n_columns).array() += 1e-6;
  for (int i = 0; i < n_series; ++i) {
    Eigen::MatrixXd x = Eigen::MatrixXd::Zero(data[i].y.size(), size);
    for (int j = 0; j < n_columns; ++j) {
      const int own = n_columns * (i + 1) + j;
      if (columns[j].is_shared) x.col(j) = data[i].x.col(j);
      if (columns[j].is_local) x.col(own) = data[i].x.col(j);
      gram(own, own) += columns[j].local_penalty + (j == 2 ? extra_penalty : 0);
    }
    gram(2, 2) += extra_penalty;
    gram += x.transpose().lazyProduct(data[i].weights.asDiagonal() * x);
    right += x.transpose().lazyProduct(data[i].weights.cwiseProduct(data[i].y));
  }
  return gram.llt().solve(right);
}

TEST(Ridge, EqualsTheDenseSolutionUnderAnySharing) {
  for (unsigned seed = 0; seed < 40; ++seed) {
    const auto data = samples(seed);
    std::vector<RidgeColumn> columns;
    for (unsigned j = 0, code = seed < 3 ? seed * 121 : seed * 37; j < n_columns; ++j, code /= 3) {
      columns.push_back({code % 3 != 1, code % 3 != 0, 0.1 + j});
    }
    const Eigen::VectorXd expected = dense(data, columns);
    const RidgeSolution solution = solve_ridge(problem_of(data, columns));
    for (int j = 0, k = 0; j < n_columns; ++j) {
      EXPECT_NEAR(solution.plain[j], expected(j), 1e-7);
      if (!columns[j].is_local) continue;
      for (int i = 0; i < n_series; ++i) {
        EXPECT_NEAR(solution.local(i, k), expected(n_columns * (i + 1) + j), 1e-7);
      }
      ++k;
    }
  }
}

TEST(Ridge, ScalesOnlyTheGroupsThatFitBetterSo) {
  auto data = samples(1);
  std::vector<RidgeColumn> columns(n_columns, {.is_shared = true});
  columns[0].group = 0;
  columns[1].group = 1;
  RidgeProblem problem = problem_of(data, columns);
  for (int i = 0; i < n_series; ++i) {
    problem.factors[i] = 0.5 + i;
    data[i].y = 2 * data[i].x.col(0) + 3 * problem.factors[i] * data[i].x.col(1);
  }
  const RidgeSolution solution = solve_ridge(problem);
  EXPECT_NEAR(solution.plain[0], 2, 1e-5);
  EXPECT_NEAR(solution.scaled[1], 3, 1e-5);
  EXPECT_EQ(solution.scaled[0], 0);
  EXPECT_EQ(solution.plain[1], 0);
}

}  // namespace
}  // namespace forepanel

#include "meyers_marginal.hpp"

#include <algorithm>
#include <cmath>

#include "forepanel/core/cholesky.hpp"
#include "forepanel/core/numerics.hpp"

namespace forepanel {
namespace {

constexpr double prior_logelr = -0.4;
constexpr double prior_precision = 0.1;
constexpr double gamma_sd = 0.05;
constexpr double least_increment = 1e-5;

/// Up to this many origins, rows have a fixed length and their loops unroll.
constexpr std::size_t usual_width = 12;

/// `y += a x` over `Width` values, or over `width` if that is 0.
template <std::size_t Width>
void add_scaled(double* y, double a, const double* x, std::size_t width) {
  const std::size_t n = Width > 0 ? Width : width;
#pragma omp simd
  for (std::size_t i = 0; i < n; ++i) y[i] += a * x[i];
}

/// A sum of logarithms that takes few of them.
class LogSum {
 public:
  void add(double factor) {
    product_ *= factor;
    if (product_ > 1e-100 && product_ < 1e100) return;
    sum_ += std::log(product_);
    product_ = 1;
  }
  [[nodiscard]] double value() const { return sum_ + std::log(product_); }

 private:
  double product_ = 1;
  double sum_ = 0;
};

double logistic(double x) { return 1 / (1 + std::exp(-x)); }

}  // namespace

MeyersMarginal::MeyersMarginal(const LossCohort& cohort, MeyersLink link)
    : layout_{cohort.n_origins(), cohort.n_steps()},
      kind_(link),
      steps_(cohort.n_steps()),
      speeds_(cohort.n_origins(), {1, 0}),
      width_(std::max(usual_width, (cohort.n_origins() + 3) / 4 * 4)),
      matrix_({cohort.n_origins(), width_}, 0),
      loadings_({cohort.n_steps(), width_}, 0),
      shift_(width_),
      mean_(width_),
      scratch_(width_),
      factor_(cohort.n_origins() * cohort.n_origins()) {
  for (std::size_t d = 0; d < layout_.n_steps; ++d) {
    Cell cell;
    for (std::size_t w = 0; w < layout_.n_origins; ++w) {
      const bool is_known = !std::isnan(cohort.losses(w, d));
      if (is_known) {
        cell.origin = w;
        cell.log_ratio = std::log(cohort.losses(w, d)) - std::log(cohort.premium[w]) - prior_logelr;
        cell.response = {cell.log_ratio, 0};
        steps_[d].cells.push_back(cell);
      } else {
        cell.after_gap = link == MeyersLink::correlation;
        cell.gap = w;
      }
      cell.follows = is_known;
    }
  }
}

void MeyersMarginal::start(std::span<double> x, Random& random) {
  NutsTarget::start(x, random);
  for (double& logit : x.first(layout_.n_steps)) logit -= 5;
}

void MeyersMarginal::set_link(double link) {
  link_ = link;
  if (kind_ == MeyersLink::settlement) {
    for (std::size_t w = 1; w < speeds_.size(); ++w) {
      const Sloped before = speeds_[w - 1];
      speeds_[w] = {before.value * (1 - link), before.slope * (1 - link) - before.value};
    }
    for (Step& step : steps_) {
      for (Cell& cell : step.cells) cell.on_beta = speeds_[cell.origin];
    }
    return;
  }
  rho_ = link;
  const auto filter = [link](double own, Sloped before) {
    return Sloped{own - link * before.value, -before.value - link * before.slope};
  };
  for (Step& step : steps_) {
    Sloped response;
    Sloped on_beta;
    Sloped on_gap;
    for (Cell& cell : step.cells) {
      if (!cell.follows) {
        response = on_beta = {};
        on_gap = {-1, 0};
      }
      cell.response = response = filter(cell.log_ratio, response);
      cell.on_beta = on_beta = filter(1, on_beta);
      if (cell.after_gap) cell.on_gap = on_gap = filter(0, on_gap);
    }
  }
}

// Returns the log prior of `x`.
double MeyersMarginal::set_parameters(std::span<const double> x) {
  LogSum prior;
  double variance = 0;
  for (std::size_t d = layout_.n_steps; d-- > 0;) {
    Step& step = steps_[d];
    step.share = logistic(x[d]);
    step.variance = variance += least_increment + (1 - least_increment) * step.share;
    prior.add(step.share * (1 - step.share));
  }
  if (kind_ == MeyersLink::settlement) {
    set_link(gamma_sd * x.back());
    return prior.value() - 0.5 * x.back() * x.back();
  }
  set_link(2 * logistic(x.back()) - 1);
  prior.add((1 - rho_ * rho_) * (1 - rho_ * rho_));
  return prior.value();
}

// Leaves the precision of u in `matrix_`, with `shift_`, and each beta as a function of u.
template <std::size_t Width>
void MeyersMarginal::eliminate_betas() {
  const std::size_t width = Width > 0 ? Width : width_;
  const View<double, 2> matrix(matrix_.data(), {layout_.n_origins, width});
  std::ranges::fill(matrix.flat(), 0);
  std::ranges::fill(loadings_.flat(), 0);
  std::ranges::fill(shift_, 0);

  // The priors are on logelr = u[0] and on alpha[w] = u[w] + rho u[w-1] - u[0].
  const auto add_pair = [&](std::size_t i, std::size_t j, double amount) {
    matrix(i, j) += amount;
    matrix(j, i) += amount;
  };
  matrix(0, 0) = prior_precision * static_cast<double>(layout_.n_origins);
  for (std::size_t w = 1; w < layout_.n_origins; ++w) {
    matrix(w, w) += prior_precision;
    matrix(w - 1, w - 1) += prior_precision * rho_ * rho_;
    add_pair(w, w - 1, prior_precision * rho_);
    add_pair(w, 0, -prior_precision);
    add_pair(w - 1, 0, -prior_precision * rho_);
  }

  for (std::size_t d = 0; d < layout_.n_steps; ++d) {
    Step& step = steps_[d];
    double* cross = loadings_.data() + d * width;
    const double weight = 1 / step.variance;
    double precision = prior_precision;
    double shift = 0;
    for (const Cell& cell : step.cells) {
      const double on_beta = weight * cell.on_beta.value;
      precision += on_beta * cell.on_beta.value;
      shift += on_beta * cell.response.value;
      cross[cell.origin] += on_beta;
      matrix(cell.origin, cell.origin) += weight;
      shift_[cell.origin] += weight * cell.response.value;
      if (!cell.after_gap) continue;
      const double on_gap = weight * cell.on_gap.value;
      cross[cell.gap] += on_gap * cell.on_beta.value;
      matrix(cell.gap, cell.gap) += on_gap * cell.on_gap.value;
      add_pair(cell.gap, cell.origin, on_gap);
      shift_[cell.gap] += on_gap * cell.response.value;
    }
    step.spread = d + 1 < layout_.n_steps ? 1 / precision : 0;
    step.centre = step.spread * shift;
  }
  for (std::size_t d = 0; d < layout_.n_steps; ++d) {
    const Step& step = steps_[d];
    double* cross = loadings_.data() + d * width;
    add_scaled<Width>(shift_.data(), -step.centre, cross, width);
    for (std::size_t w = 0; w <= step.cells.back().origin; ++w) {
      add_scaled<Width>(&matrix(w, 0), -step.spread * cross[w], cross, width);
    }
    for (std::size_t w = 0; w < width; ++w) cross[w] *= step.spread;
  }
}

// Returns the log marginal likelihood, with its gradient in each variance and then the link. The
// gradient is the complete model's, averaged over the coefficients (Fisher's identity).
template <std::size_t Width>
double MeyersMarginal::integrate(std::span<double> gradient) {
  eliminate_betas<Width>();
  const std::size_t n = layout_.n_origins;
  const std::size_t width = Width > 0 ? Width : width_;
  const View<double, 2> covariance(matrix_.data(), {n, width});
  double* const row = scratch_.data();
  LogSum determinant;

  // Gauss-Jordan inversion in place; a positive definite matrix needs no pivoting.
  for (std::size_t k = 0; k < n; ++k) {
    const double pivot = covariance(k, k);
    if (!(pivot > 0)) return not_a_number;
    determinant.add(pivot);
    const double inverse = 1 / pivot;
    for (std::size_t j = 0; j < width; ++j) row[j] = covariance(k, j) * inverse;
    for (std::size_t i = 0; i < n; ++i) {
      const double entry = covariance(i, k);
      add_scaled<Width>(&covariance(i, 0), -entry, row, width);
      covariance(i, k) = -entry * inverse;
    }
    std::copy_n(row, width, &covariance(k, 0));
    covariance(k, k) = inverse;
  }
  double* const u = mean_.data();
  std::fill_n(u, width, 0);
  for (std::size_t w = 0; w < n; ++w) add_scaled<Width>(u, shift_[w], &covariance(w, 0), width);

  double deviance = prior_precision * u[0] * u[0];
  double link_slope = 0;
  for (std::size_t w = 1; w < n; ++w) {
    const double alpha = u[w] + rho_ * u[w - 1] - u[0];
    deviance += prior_precision * alpha * alpha;
    if (kind_ != MeyersLink::correlation) continue;
    const double* with = &covariance(w - 1, 0);
    link_slope -= prior_precision * (alpha * u[w - 1] + with[w] + rho_ * with[w - 1] - with[0]);
  }

  for (std::size_t d = 0; d < layout_.n_steps; ++d) {
    const Step& step = steps_[d];
    const double* loading = loadings_.data() + d * width;
    const std::size_t reach = step.cells.back().origin + 1;
    std::fill_n(row, width, 0);  // To be the covariance of beta with u.
    for (std::size_t w = 0; w < reach; ++w) {
      add_scaled<Width>(row, -loading[w], &covariance(w, 0), width);
    }
    double beta = step.centre;
    double beta_variance = step.spread;
    for (std::size_t w = 0; w < reach; ++w) {
      beta -= loading[w] * u[w];
      beta_variance -= loading[w] * row[w];
    }

    double squares = 0;
    double leverage = 0;
    double slope = 0;
    for (const Cell& cell : step.cells) {
      const std::size_t w = cell.origin;
      // The covariances of the cell's fitted value with beta and with u[w].
      double with_beta = row[w] + cell.on_beta.value * beta_variance;
      double with_level = covariance(w, w) + cell.on_beta.value * row[w];
      double residual = cell.response.value - u[w] - cell.on_beta.value * beta;
      if (cell.after_gap) {
        const std::size_t g = cell.gap;
        const double on_gap = cell.on_gap.value;
        const double with_gap =
            covariance(g, w) + on_gap * covariance(g, g) + cell.on_beta.value * row[g];
        with_beta += on_gap * row[g];
        with_level += on_gap * covariance(g, w);
        residual -= on_gap * u[g];
        leverage += on_gap * with_gap;
        slope += cell.on_gap.slope * (with_gap - residual * u[g]);
      }
      squares += residual * residual;
      leverage += with_level + cell.on_beta.value * with_beta;
      slope += residual * cell.response.slope + cell.on_beta.slope * (with_beta - residual * beta);
    }
    const double weight = 1 / step.variance;
    const auto count = static_cast<double>(step.cells.size());
    deviance += weight * squares + prior_precision * beta * beta + count * std::log(step.variance);
    if (step.spread > 0) determinant.add(1 / step.spread);
    gradient[d] = 0.5 * weight * (weight * (squares + leverage) - count);
    link_slope -= weight * slope;
  }
  gradient.back() = link_slope;
  return -0.5 * (deviance + determinant.value());
}

double MeyersMarginal::log_density(std::span<const double> x, std::span<double> gradient) {
  const double prior = set_parameters(x);
  const double likelihood =
      width_ == usual_width ? integrate<usual_width>(gradient) : integrate<0>(gradient);
  double slope = 0;  // An increment enters the variance of its own step and of all earlier ones.
  for (std::size_t d = 0; d < layout_.n_steps; ++d) {
    const double share = steps_[d].share;
    slope += gradient[d];
    gradient[d] = slope * (1 - least_increment) * share * (1 - share) + 1 - 2 * share;
  }
  gradient.back() = kind_ == MeyersLink::settlement
                        ? gradient.back() * gamma_sd - x.back()
                        : gradient.back() * (1 - rho_ * rho_) / 2 - 2 * rho_;
  return prior + likelihood;
}

void MeyersMarginal::record(std::span<const double> x, std::span<double> row, Random& random) {
  set_parameters(x);
  eliminate_betas<0>();
  const std::size_t n = layout_.n_origins;
  for (std::size_t w = 0; w < n; ++w) std::copy_n(&matrix_(w, 0), n, &factor_[w * n]);
  const std::span<double> u = std::span(shift_).first(n);
  solve_positive(factor_, u);
  for (std::size_t w = n; w-- > 0;) {
    double noise = random.normal();
    for (std::size_t k = w + 1; k < n; ++k) noise -= factor_[k * n + w] * scratch_[k];
    u[w] += scratch_[w] = noise / factor_[w * n + w];
  }

  row[MeyersLayout::logelr] = prior_logelr + u[0];
  row[MeyersLayout::link] = link_;
  for (std::size_t w = 0; w < n; ++w) {
    row[MeyersLayout::alpha(w)] = w == 0 ? 0 : u[w] + rho_ * u[w - 1] - u[0];
  }
  for (std::size_t d = 0; d < layout_.n_steps; ++d) {
    const Step& step = steps_[d];
    double beta = step.centre + std::sqrt(step.spread) * random.normal();
    for (std::size_t w = 0; w < n; ++w) beta -= loadings_(d, w) * u[w];
    row[layout_.beta(d)] = step.spread > 0 ? beta : 0;
    row[layout_.sigma(d)] = std::sqrt(step.variance);
  }
}

void MeyersMarginal::pointwise(std::span<const double> row, std::span<double> out) {
  set_link(row[MeyersLayout::link]);
  std::vector<double>& u = mean_;
  for (std::size_t w = 0; w < layout_.n_origins; ++w) {
    const double level = row[MeyersLayout::logelr] - prior_logelr + row[MeyersLayout::alpha(w)];
    u[w] = w == 0 ? level : level - rho_ * u[w - 1];
  }
  auto next = out.begin();
  for (std::size_t d = 0; d < layout_.n_steps; ++d) {
    for (const Cell& cell : steps_[d].cells) {
      const double fitted = u[cell.origin] + cell.on_gap.value * u[cell.gap] +
                            cell.on_beta.value * row[layout_.beta(d)];
      *next++ = normal_log_density(cell.response.value, fitted, row[layout_.sigma(d)]);
    }
  }
}

}  // namespace forepanel

#include "trajectory.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace forepanel {
namespace {

/// An energy error beyond this is a divergence.
constexpr double divergent_error = 1000;

/// `out = matrix * v` for a square row-major matrix.
void multiply(const std::vector<double>& matrix, const std::vector<double>& v,
              std::vector<double>& out) {
  const std::size_t n = v.size();
  for (std::size_t i = 0; i < n; ++i) {
    const double* row = matrix.data() + i * n;
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (std::size_t j = 0; j < n; ++j) sum += row[j] * v[j];
    out[i] = sum;
  }
}

}  // namespace

NutsTrajectory::NutsTrajectory(NutsTarget& target, Random& random, NutsMetric metric, int max_depth)
    : target_(target),
      random_(random),
      n_(target.dimension()),
      is_dense_(metric == NutsMetric::dense),
      max_depth_(max_depth),
      factor_(is_dense_ ? n_ * n_ : n_),
      x_(n_),
      x_gradient_(n_),
      ahead_{{x_, x_}, x_},
      behind_(ahead_),
      whole_{x_, x_, x_, ahead_.point},
      spares_(static_cast<std::size_t>(max_depth), whole_) {
  for (std::size_t i = 0; i < n_; ++i) factor_[is_dense_ ? i * n_ + i : i] = 1;
  transposed_ = factor_;
}

bool NutsTrajectory::move_to(std::span<const double> x) {
  Point& point = whole_.proposal;
  for (std::size_t i = 0; i < n_; ++i) {
    double rest = x[i];
    for (std::size_t j = 0; is_dense_ && j < i; ++j) rest -= factor_[i * n_ + j] * point.q[j];
    point.q[i] = rest / factor_[is_dense_ ? i * n_ + i : i];
  }
  evaluate(point);
  return std::isfinite(point.log_density) &&
         std::ranges::all_of(point.gradient, [](double slope) { return std::isfinite(slope); });
}

void NutsTrajectory::set_factor(std::span<const double> factor) {
  unwhiten(whole_.proposal.q);
  std::ranges::copy(factor, factor_.begin());
  for (std::size_t i = 0; is_dense_ && i < n_; ++i) {
    for (std::size_t j = 0; j < n_; ++j) transposed_[j * n_ + i] = factor_[i * n_ + j];
  }
  move_to(x_);
}

std::span<const double> NutsTrajectory::position() {
  unwhiten(whole_.proposal.q);
  return x_;
}

void NutsTrajectory::unwhiten(const Vector& q) {
  if (is_dense_) {
    multiply(factor_, q, x_);
  } else {
    for (std::size_t i = 0; i < n_; ++i) x_[i] = factor_[i] * q[i];
  }
}

void NutsTrajectory::evaluate(Point& point) {
  unwhiten(point.q);
  point.log_density = target_.log_density(x_, x_gradient_);
  if (is_dense_) {
    multiply(transposed_, x_gradient_, point.gradient);
  } else {
    for (std::size_t i = 0; i < n_; ++i) point.gradient[i] = factor_[i] * x_gradient_[i];
  }
}

void NutsTrajectory::refresh(Phase& phase) {
  phase.point = whole_.proposal;
  for (double& momentum : phase.momentum) momentum = random_.normal();
  start_energy_ = energy(phase);
}

void NutsTrajectory::leapfrog(Phase& phase, double step) {
  Point& point = phase.point;
  for (std::size_t i = 0; i < n_; ++i) {
    phase.momentum[i] += 0.5 * step * point.gradient[i];
    point.q[i] += step * phase.momentum[i];
  }
  evaluate(point);
  for (std::size_t i = 0; i < n_; ++i) phase.momentum[i] += 0.5 * step * point.gradient[i];
}

double NutsTrajectory::energy(const Phase& phase) {
  double squares = 0;
  for (const double momentum : phase.momentum) squares += momentum * momentum;
  const double total = 0.5 * squares - phase.point.log_density;
  return std::isfinite(total) ? total : infinity;
}

double NutsTrajectory::reasonable_step(double step) {
  const auto is_accepted = [&] {
    refresh(ahead_);
    leapfrog(ahead_, step);
    return start_energy_ - energy(ahead_) > std::log(0.8);
  };
  const bool grows = is_accepted();
  for (int trial = 0; trial < 60; ++trial) {
    step *= grows ? 2 : 0.5;
    if (is_accepted() != grows) break;
  }
  return step;
}

// Appends `next` to `tree`, and says whether the whole has yet to turn back. The two runs that
// reach one step across the seam are tested too, or a full orbit could hide between the halves.
bool NutsTrajectory::join(Subtree& tree, Subtree& next) {
  double whole_first = 0;
  double whole_last = 0;
  double left_first = 0;
  double left_last = 0;
  double right_first = 0;
  double right_last = 0;
  const std::size_t n = tree.sum.size();
#pragma omp simd reduction(+ : whole_first, whole_last, left_first, left_last, right_first, \
                               right_last)
  for (std::size_t i = 0; i < n; ++i) {
    const double left = tree.sum[i] + next.first[i];
    const double right = next.sum[i] + tree.last[i];
    const double whole = tree.sum[i] + next.sum[i];
    whole_first += whole * tree.first[i];
    whole_last += whole * next.last[i];
    left_first += left * tree.first[i];
    left_last += left * next.first[i];
    right_first += right * tree.last[i];
    right_last += right * next.last[i];
    tree.sum[i] = whole;
  }
  tree.last.swap(next.last);
  tree.weight += next.weight;
  return std::min({whole_first, whole_last, left_first, left_last, right_first, right_last}) > 0;
}

// Takes 2^depth steps from `edge`; false if they diverge or turn back.
bool NutsTrajectory::grow(Subtree& tree, int depth, Phase& edge, double step) {
  if (depth == 0) {
    leapfrog(edge, step);
    const double error = energy(edge) - start_energy_;
    tree.weight = std::exp(std::min(-error, 600.0));
    outcome_.acceptance += std::min(tree.weight, 1.0);
    outcome_.diverged = error > divergent_error;
    ++steps_;
    tree.first = tree.last = tree.sum = edge.momentum;
    tree.proposal = edge.point;
    return !outcome_.diverged;
  }
  Subtree& next = spares_[static_cast<std::size_t>(depth) - 1];
  if (!grow(tree, depth - 1, edge, step) || !grow(next, depth - 1, edge, step)) return false;
  if (random_.uniform() * (tree.weight + next.weight) < next.weight) {
    std::swap(tree.proposal, next.proposal);
  }
  return join(tree, next);
}

NutsTrajectory::Transition NutsTrajectory::transition(double step) {
  refresh(ahead_);
  behind_ = ahead_;
  whole_.first = whole_.last = whole_.sum = ahead_.momentum;
  whole_.weight = 1;
  outcome_ = {};
  steps_ = 0;

  bool is_forward = true;  // The end of the trajectory at which `whole_.last` lies.
  bool goes_on = true;
  for (int depth = 0; goes_on && depth < max_depth_; ++depth) {
    if (random_.uniform() < 0.5) {
      is_forward = !is_forward;
      whole_.first.swap(whole_.last);
    }
    Subtree& next = spares_[static_cast<std::size_t>(depth)];
    goes_on = grow(next, depth, is_forward ? ahead_ : behind_, is_forward ? step : -step);
    if (!goes_on) break;
    // Favouring the new half keeps the target and moves further.
    if (random_.uniform() * whole_.weight < next.weight) std::swap(whole_.proposal, next.proposal);
    goes_on = join(whole_, next);
  }
  outcome_.hit_depth = goes_on;
  outcome_.acceptance /= steps_;
  return outcome_;
}

}  // namespace forepanel

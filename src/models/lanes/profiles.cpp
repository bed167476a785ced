#include "models/lanes/profiles.hpp"

#include <Eigen/Eigenvalues>
#include <algorithm>
#include <cmath>

#include "forepanel/core/parallel.hpp"
#include "models/neural/windows.hpp"

namespace forepanel::lanes {
namespace {

/// A longer season is cut into this many runs of phases.
constexpr std::size_t most_phases = 168;

/// The basis is learned on at most this many lanes, the first by key.
constexpr std::size_t most_lanes = 20'000;

/// A component with less than this share of the first one's variance is rounding error.
constexpr double least_share = 1e-12;

std::size_t profile_size(std::size_t season) { return 1 + std::min(season, most_phases); }

std::vector<double> profile_of(const ProfileBasis& basis, const Panel& panel, std::size_t series) {
  const auto scaler = neural::Scaler::of(panel, {&series, 1});
  const auto season = static_cast<std::int64_t>(basis.season);
  const std::int64_t start = panel.calendar().floor_steps(basis.anchor, panel.time(series, 0));
  auto phase = static_cast<std::size_t>((start % season + season) % season);

  std::vector<double> profile(profile_size(basis.season));
  std::vector<double> counts(profile.size());
  for (const double value : panel.values(series)) {
    const std::size_t k = 1 + phase * (profile.size() - 1) / basis.season;
    profile[k] += (value - scaler.centre) / scaler.unit;
    ++counts[k];
    if (++phase == basis.season) phase = 0;
  }
  for (std::size_t k = 1; k < profile.size(); ++k) profile[k] /= std::max(counts[k], 1.0);
  profile[0] = std::asinh(scaler.centre);
  return profile;
}

}  // namespace

ProfileBasis ProfileBasis::fit(const Panel& panel, std::span<const std::size_t> order,
                               std::size_t season, std::size_t n_components) {
  order = order.first(std::min(order.size(), most_lanes));
  const std::size_t size = profile_size(season);
  ProfileBasis basis{.season = season,
                     .anchor = panel.time(order.front(), 0),
                     .axes = {{n_components, size}, 0.0}};
  Eigen::MatrixXd profiles(size, order.size());
  parallel_each(order.size(), grain_for(4 * panel.median_length()), [&](std::size_t k) {
    std::ranges::copy(profile_of(basis, panel, order[k]), profiles.data() + k * size);
  });
  const Eigen::VectorXd centre = profiles.rowwise().mean();
  basis.centre.assign(centre.begin(), centre.end());
  profiles.colwise() -= centre;

  const Eigen::MatrixXd scatter = profiles * profiles.transpose();
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(scatter);
  const double least = least_share * std::max(solver.eigenvalues().maxCoeff(), 1.0);
  for (std::size_t k = 0; k < std::min(n_components, size); ++k) {
    const auto column = static_cast<Eigen::Index>(size - 1 - k);
    if (!(solver.eigenvalues()(column) > least)) break;
    const std::span<const double> axis(solver.eigenvectors().col(column).data(), size);
    const double largest = std::ranges::max(axis, {}, [](double x) { return std::abs(x); });
    std::ranges::transform(axis, basis.axes[k].begin(),
                           [=](double x) { return largest < 0 ? -x : x; });
  }
  return basis;
}

void ProfileBasis::embed(const Panel& panel, std::size_t series, std::span<double> scores) const {
  const std::vector<double> profile = profile_of(*this, panel, series);
  for (std::size_t k = 0; k < scores.size(); ++k) {
    scores[k] = 0;
    for (std::size_t j = 0; j < profile.size(); ++j) {
      scores[k] += axes(k, j) * (profile[j] - centre[j]);
    }
  }
}

bool ProfileBasis::is_valid() const {
  return season >= 1 && season <= 1'000'000 && centre.size() == profile_size(season) &&
         axes.extent(1) == centre.size();
}

}  // namespace forepanel::lanes

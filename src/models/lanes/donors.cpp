#include "forepanel/models/lanes/donors.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <memory>
#include <numeric>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "forepanel/core/parallel.hpp"
#include "forepanel/models/lanes/lane.hpp"
#include "models/lanes/mixture.hpp"

namespace forepanel {
namespace {

/// The step of a donor's forecast that stands for `step`, when the donor ends `behind` steps
/// earlier: the same date if it reaches so far, else the same phase of the cycle, else its last.
std::size_t matching_step(std::size_t step, std::size_t behind, std::size_t horizon,
                          std::size_t season) {
  const std::size_t same_date = step + behind;
  if (same_date < horizon) return same_date;
  const std::size_t back = ((same_date - horizon) / season + 1) * season;
  return back <= same_date ? same_date - back : horizon - 1;
}

/// What a lane takes from its donors.
struct Loan {
  std::optional<std::size_t> fitted;  ///< The lane's own position, unless it is cold.
  std::vector<double> mean;           ///< (step)
  std::vector<double> median;         ///< (step)
  Array<double, 2> quantiles;         ///< (step, grid level), for a cold lane
};

class LentDistribution final : public Distribution {
 public:
  LentDistribution(Forecast source, lanes::Grid grid, std::vector<Loan> loans,
                   std::vector<std::size_t> loan_of)
      : source_(std::move(source)),
        grid_(std::move(grid)),
        loans_(std::move(loans)),
        loan_of_(std::move(loan_of)) {}

  [[nodiscard]] std::optional<std::string> why_not(Offer offer) const override {
    if (offer == Offer::quantiles) return source_.why_not(offer);
    return "a forecast of chosen lanes holds only each step's quantiles";
  }

  [[nodiscard]] std::span<const double> own_levels() const override { return source_.own_levels(); }

  void quantiles(std::size_t series, std::span<const double> levels, std::span<const double> scores,
                 View<double, 2> out) const override {
    const Loan& loan = loans_[loan_of_[series]];
    if (loan.fitted) {
      source_.distribution_for(Offer::quantiles).quantiles(*loan.fitted, levels, scores, out);
      return;
    }
    for (std::size_t step = 0; step < out.extent(0); ++step) {
      for (std::size_t k = 0; k < levels.size(); ++k) {
        out(step, k) = grid_.interpolate(loan.quantiles[step], scores[k]);
      }
    }
  }

 private:
  Forecast source_;
  lanes::Grid grid_;
  std::vector<Loan> loans_;
  std::vector<std::size_t> loan_of_;
};

Loan borrow(const Forecast& source, const lanes::Grid& grid, bool is_cold,
            std::span<const std::size_t> donors, std::span<const std::size_t> behind,
            std::size_t season) {
  const std::size_t horizon = source.horizon();
  const auto step_of = [&](std::size_t d, std::size_t step) {
    return matching_step(step, behind[d], horizon, season);
  };
  const auto average = [&](const Array<double, 2>& values) {
    std::vector<double> result(horizon);
    for (std::size_t d = 0; d < donors.size(); ++d) {
      for (std::size_t h = 0; h < horizon; ++h) result[h] += values(donors[d], step_of(d, h));
    }
    for (double& sum : result) sum /= static_cast<double>(donors.size());
    return result;
  };
  Loan loan{.mean = average(source.mean()), .median = average(source.median())};
  if (!is_cold) loan.fitted = donors.front();
  if (!is_cold || source.why_not(Offer::quantiles)) return loan;

  const std::size_t n_levels = grid.levels.size();
  const Distribution& distribution = source.distribution_for(Offer::quantiles);
  auto own = Array<double, 2>::uninitialized({horizon, n_levels});
  auto parts = Array<double, 3>::uninitialized({horizon, donors.size(), n_levels});
  for (std::size_t d = 0; d < donors.size(); ++d) {
    distribution.quantiles(donors[d], grid.levels, grid.scores, own);
    for (std::size_t h = 0; h < horizon; ++h) {
      std::ranges::copy(own[step_of(d, h)], parts[h][d].begin());
    }
  }
  loan.quantiles = Array<double, 2>::uninitialized({horizon, n_levels});
  for (std::size_t h = 0; h < horizon; ++h) {
    checkpoint();
    const std::span<double> mixed = loan.quantiles[h];
    lanes::mix(parts[h], grid.levels, mixed);
    for (std::size_t k = 0; k < n_levels; ++k) {
      if (grid.levels[k] <= 0.5) mixed[k] = std::min(mixed[k], loan.median[h]);
      if (grid.levels[k] >= 0.5) mixed[k] = std::max(mixed[k], loan.median[h]);
    }
  }
  return loan;
}

}  // namespace

std::string_view name_of(DonorTier tier) {
  constexpr std::array names = {"fitted", "same_origin", "same_destination", "all_lanes"};
  return names.at(static_cast<std::size_t>(tier));
}

LaneDonors::LaneDonors(const Origins& fitted, std::span<const std::string> wanted)
    : n_fitted_(fitted.n_series()),
      origins_{.calendar = fitted.calendar, .ids = {wanted.begin(), wanted.end()}} {
  require(!wanted.empty(), "`series_ids` is empty; name at least one lane");
  require(n_fitted_ > 0, "no lane was fitted, so there is none to borrow from");
  const std::vector<Lane> known = parse_lanes(fitted.ids);
  const std::vector<Lane> asked = parse_lanes(wanted);
  std::unordered_map<std::string_view, std::vector<std::size_t>> by_origin;
  std::unordered_map<std::string_view, std::vector<std::size_t>> by_destination;
  std::unordered_map<std::string, std::size_t> by_nodes;  // Either spelling finds a lane.
  const auto nodes = [](Lane lane) { return concat(lane.origin, ":", lane.destination); };
  std::vector<std::size_t> all(n_fitted_);
  std::iota(all.begin(), all.end(), std::size_t{0});
  for (const std::size_t i : all) {
    by_origin[known[i].origin].push_back(i);
    by_destination[known[i].destination].push_back(i);
    by_nodes.emplace(nodes(known[i]), i);
  }

  const auto same_id = fitted.find(wanted);
  std::unordered_set<std::string_view> seen;
  std::map<std::pair<DonorTier, std::string_view>, std::size_t> places;
  const auto use = [&](DonorTier tier, std::string_view key,
                       const std::vector<std::size_t>& members) {
    const auto [place, is_new] = places.try_emplace({tier, key}, sets_.size());
    if (is_new) sets_.push_back(set_of(tier, members, fitted));
    set_of_.push_back(place->second);
    origins_.times.push_back(sets_[place->second].latest);
  };
  for (std::size_t k = 0; k < wanted.size(); ++k) {
    require(seen.insert(wanted[k]).second, "`series_ids` names lane ", wanted[k],
            " twice; name each lane once");
    const Lane lane = asked[k];
    if (const auto same = by_nodes.find(nodes(lane)); same != by_nodes.end()) {
      use(DonorTier::fitted, wanted[k], {same_id[k].value_or(same->second)});
    } else if (by_origin.contains(lane.origin)) {
      use(DonorTier::same_origin, lane.origin, by_origin[lane.origin]);
    } else if (by_destination.contains(lane.destination)) {
      use(DonorTier::same_destination, lane.destination, by_destination[lane.destination]);
    } else {
      use(DonorTier::all_lanes, {}, all);
    }
  }
}

LaneDonors::Set LaneDonors::set_of(DonorTier tier, std::vector<std::size_t> members,
                                   const Origins& fitted) {
  Set set{.tier = tier, .members = std::move(members)};
  set.latest = fitted.times[set.members.front()];
  for (const std::size_t i : set.members) set.latest = std::max(set.latest, fitted.times[i]);
  for (const std::size_t i : set.members) {
    // Integer time is each series' own clock, so there the ends line up.
    const std::int64_t steps =
        fitted.calendar.is_dated() ? fitted.calendar.floor_steps(fitted.times[i], set.latest) : 0;
    set.behind.push_back(static_cast<std::size_t>(steps));
  }
  return set;
}

std::vector<bool> LaneDonors::lanes_read() const {
  std::vector<bool> is_read(n_fitted_);
  for (const Set& set : sets_) {
    for (const std::size_t i : set.members) is_read[i] = true;
  }
  return is_read;
}

Notes LaneDonors::notes() const {
  Notes notes;
  for (std::size_t k = 0; k < origins_.n_series(); ++k) {
    if (tier(k) == DonorTier::fitted) continue;
    notes.push_back({origins_.ids[k], "cold_lane",
                     concat("the lane was not fitted; its forecast is the mean of ",
                            count_of(donors(k).size(), "donor"), " of tier ", name_of(tier(k)))});
  }
  return notes;
}

Forecast LaneDonors::lend(const Forecast& fitted) const {
  require(fitted.n_series() == n_fitted_, "the forecast has ", fitted.n_series(), " series, but ",
          n_fitted_, " lanes were fitted");
  const Shape<2> shape{origins_.n_series(),
                       checked_horizon(std::ssize(fitted.mean()[0]), origins_.n_series())};
  lanes::Grid grid = lanes::Grid::with(fitted.own_levels());
  std::vector<Loan> loans(sets_.size());
  parallel_each(sets_.size(), 1, [&](std::size_t s) {
    const Set& set = sets_[s];
    loans[s] = borrow(fitted, grid, set.tier != DonorTier::fitted, set.members, set.behind,
                      origins_.calendar.season_or({}));
  });
  std::vector<std::uint64_t> keys;
  auto mean = Array<double, 2>::uninitialized(shape);
  auto median = Array<double, 2>::uninitialized(shape);
  for (std::size_t k = 0; k < origins_.n_series(); ++k) {
    keys.push_back(stable_hash(origins_.ids[k]));
    std::ranges::copy(loans[set_of_[k]].mean, mean[k].begin());
    std::ranges::copy(loans[set_of_[k]].median, median[k].begin());
  }
  return {std::move(keys), std::move(mean), std::move(median),
          std::make_shared<LentDistribution>(fitted, std::move(grid), std::move(loans), set_of_)};
}

}  // namespace forepanel

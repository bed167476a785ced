#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "forepanel/panel/forecast.hpp"
#include "forepanel/panel/note.hpp"
#include "forepanel/panel/origins.hpp"

namespace forepanel {

/// Where a lane's forecast comes from. A cold lane takes the first tier that has a donor.
enum class DonorTier : std::uint8_t { fitted, same_origin, same_destination, all_lanes };

/// The tier as it is spelled above.
[[nodiscard]] std::string_view name_of(DonorTier tier);

/// Turns any model's forecast of the fitted lanes into one of the wanted lanes, cold or not.
///
///   const LaneDonors donors(forecaster.origins(), wanted);
///   const Forecast result = donors.lend(forecaster.forecast(horizon));
class LaneDonors {
 public:
  /// @throws Error if `wanted` is empty or repeats an id, or if an id is not a lane.
  LaneDonors(const Origins& fitted, std::span<const std::string> wanted);

  /// The wanted lanes in the order given. A cold one starts from its donors' latest time.
  [[nodiscard]] const Origins& origins() const { return origins_; }

  [[nodiscard]] DonorTier tier(std::size_t lane) const { return sets_[set_of_[lane]].tier; }

  /// Positions among the fitted lanes. A fitted lane is its own donor.
  [[nodiscard]] std::span<const std::size_t> donors(std::size_t lane) const {
    return sets_[set_of_[lane]].members;
  }

  /// Whether `lend` reads each fitted lane.
  [[nodiscard]] std::vector<bool> lanes_read() const;

  /// One with code "cold_lane" for each cold lane, giving its tier and donor count.
  [[nodiscard]] Notes notes() const;

  /// A fitted lane keeps its forecast exactly. A cold one gets the donors' mean as its mean and
  /// median, and the other quantiles of their equal mixture, kept on their side of that median.
  [[nodiscard]] Forecast lend(const Forecast& fitted) const;

 private:
  /// Cold lanes with the same donors share one set, so the cost is linear in lanes.
  struct Set {
    DonorTier tier = DonorTier::fitted;
    std::vector<std::size_t> members;
    std::vector<std::size_t> behind;  ///< (member), steps from its end to `latest`
    Time latest = 0;
  };

  [[nodiscard]] static Set set_of(DonorTier tier, std::vector<std::size_t> members,
                                  const Origins& fitted);

  std::size_t n_fitted_;
  Origins origins_;
  std::vector<Set> sets_;
  std::vector<std::size_t> set_of_;  ///< (wanted lane)
};

}  // namespace forepanel

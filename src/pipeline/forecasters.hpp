#pragma once

#include <cstddef>
#include <map>
#include <vector>

#include "pipeline/job.hpp"
#include "pipeline/opinions.hpp"

namespace forepanel {

/// What the members say at the ends of some series.
struct Consultation {
  Opinions opinions;  ///< (series, model, step)
  Opinions fallback;  ///< (series, 1, step), by naive; empty unless every member refused a series
  Notes notes;

  /// (model, step), or naive's alone if no member gave one.
  [[nodiscard]] View<const Opinion, 2> of(std::size_t series) const;
};

/// The members' fits to the series of a block.
///
/// A local member keeps its state, and moves on over new rows. A shared one reads a series afresh
/// each time, with what the job has learned.
class Forecasters {
 public:
  /// Asks the members about the `wanted` series, which ascend.
  ///
  /// `n_unchanged` holds, for each series, the rows that were there at the last call and are still
  /// the same; it is 0 for a new or restated series, which local members fit afresh.
  [[nodiscard]] Consultation consult(const Job& job, const Share& share,
                                     const std::vector<std::size_t>& wanted,
                                     std::span<const std::size_t> n_unchanged);

  void save(Writer& writer) const;
  [[nodiscard]] static Forecasters load(Reader& reader, const Job& job, std::size_t n_series);

  /// Series that were fitted together. `no_origin` marks one that has since been fitted afresh.
  struct Cohort {
    std::vector<std::size_t> series;
    FittedPtr fitted;
  };

 private:
  std::vector<std::vector<Cohort>> cohorts_;  ///< (member)
};

}  // namespace forepanel

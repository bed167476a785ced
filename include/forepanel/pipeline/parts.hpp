#pragma once

// The main job on a panel that is split by series, for a front end that moves the parts about.
//
//   1. `Survey` every batch of rows, and add the surveys up.
//   2. Send each series to its part by the survey's `Routing`. Part 0 holds the job's sample.
//   3. `run_forecast` part 0, with the survey as `RunExtras::whole`. That is the lead.
//   4. Hand its `Brief` to the other parts, which `follow` it.
//   5. Add up their `Digest`s, and give the sum to the lead's `with_parts`.
//
// The numbers are those of one run on the whole panel. An update goes the same way, with
// `Run::update` on the lead and on each part that the new brief has resumed.

#include <cstdint>
#include <map>
#include <memory>
#include <optional>

#include "forepanel/pipeline/run.hpp"

namespace forepanel {

/// What must be known of all rows before they are split. Its size is bounded.
class Survey {
 public:
  Survey(const Rows& rows, const RunOptions& options);

  /// In any order; a series may have rows in both.
  void add(const Survey& other);

  [[nodiscard]] Routing routing() const;

  /// The last time that has a value, on the clock of `calendar`.
  [[nodiscard]] std::optional<Time> last(const Calendar& calendar) const;

  [[nodiscard]] Saved save() const;
  [[nodiscard]] static Survey load(const Saved& saved);

  Survey() = default;
  static void fields(auto& self, auto&& visit) {
    visit("seed", self.seed_);
    visit("horizon", self.horizon_);
    visit("size", self.size_);
    visit("lowest", self.lowest_);
    visit("counts_rows", self.counts_rows_);
    visit("n_values", self.n_values_);
    visit("last_time", self.last_time_);
    visit("last_instant", self.last_instant_);
  }

 private:
  void count(std::uint64_t rank, std::uint64_t n_values);

  std::int64_t seed_ = 0;
  int horizon_ = 1;
  std::size_t size_ = 0;  ///< One more than the sample's.
  /// The values of each series that has some, by its rank; only the `size_` lowest.
  std::map<std::uint64_t, std::uint64_t> lowest_;
  bool counts_rows_ = false;  ///< A series' panel has at least as many rows as it has values.
  std::int64_t n_values_ = 0;
  std::optional<Time> last_time_;
  std::optional<Time> last_instant_;
};

/// All that a part needs from the lead. Immutable.
class Brief {
 public:
  explicit Brief(const Run& lead);

  /// Backtests and forecasts a part, whose rows may be none. Its tables hold only its own series.
  /// With rows, the lead must not yet have been through `with_parts`.
  [[nodiscard]] Run follow(const Rows& rows, RunExtras extras = {}) const;

  /// Loads a saved part, to be served by this brief. Its lead may have been updated since.
  [[nodiscard]] Run resume(const Saved& part) const;

  /// Runs the job again on a part, with the brief of the `refitted` lead.
  [[nodiscard]] Run refit(const Run& part) const;

  [[nodiscard]] Saved save() const;
  [[nodiscard]] static Brief load(const Saved& saved);

 private:
  explicit Brief(std::shared_ptr<const RunState> empty_part);

  std::shared_ptr<const RunState> empty_part_;
};

/// How the latest work on some parts went.
class Digest {
 public:
  explicit Digest(const Run& part);

  void add(const Digest& other);

  [[nodiscard]] Saved save() const;
  [[nodiscard]] static Digest load(const Saved& saved);

  struct Sums;

 private:
  friend class Run;
  explicit Digest(std::shared_ptr<Sums> sums);

  std::shared_ptr<Sums> sums_;
};

}  // namespace forepanel

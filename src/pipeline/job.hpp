#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "forepanel/backtest/backtest.hpp"
#include "forepanel/panel/future.hpp"
#include "forepanel/pipeline/run.hpp"
#include "pipeline/lessons.hpp"
#include "pipeline/setup.hpp"
#include "pipeline/terms.hpp"

namespace forepanel {

/// The leaderboard's name for what the job issues.
inline constexpr const char* combination_label = "combination";

/// Whether a run holds a whole panel, the sample of a split one, or another part of it.
enum class JobRole : std::uint8_t { whole, lead, part };

/// What all series share. It is learned on a bounded sample of them, and then serves any.
struct Job {
  RunOptions options;
  Setup setup;
  Calendar calendar;
  std::vector<std::string> group_columns;
  std::uint64_t sample_limit = 0;  ///< The highest `sample_rank` of a series that teaches.
  Time last = 0;                   ///< The panel's last time.
  Time clock = 0;                  ///< The steps that updates have added.

  JobRole role = JobRole::whole;
  Routing routing;
  bool shares_clock = false;        ///< Of a split panel: `gaps=zero` fills all parts up to `last`.
  std::vector<std::string> ranked;  ///< The labels that the sample's backtests could rank.

  std::vector<SharedFits> backtest_fits;  ///< (member); empty for a local one, and once it is done
  std::vector<SharedFits> fits;           ///< (member), for each era; empty for a local one
  std::vector<Lesson> lessons;            ///< Ascending; the first rests on no evidence.
  Evidence evidence;

  [[nodiscard]] std::size_t horizon() const { return static_cast<std::size_t>(options.horizon); }
  [[nodiscard]] Terms terms() const;

  [[nodiscard]] std::optional<Time> fill_limit() const {
    return shares_clock ? std::optional(last) : std::nullopt;
  }

  /// The levels of the intervals, in percent; ascending and each once.
  [[nodiscard]] std::vector<double> coverages() const;

  /// The members' labels and, if there are several, that of the combination before them.
  [[nodiscard]] std::vector<std::string> labels() const;

  /// By how many steps a series ends before the panel. On integer time none does.
  [[nodiscard]] std::size_t lag(const Panel& panel, std::size_t series) const;

  void save(Writer& writer) const;
  [[nodiscard]] static Job load(Reader& reader);
};

/// Some series with all that the job reads of them.
struct Share {
  Panel panel;                      ///< On the job's calendar, without gaps in its covariates.
  Future future;                    ///< (series)
  std::vector<std::string> groups;  ///< (series); empty without groups

  [[nodiscard]] Share select(std::span<const std::size_t> series) const;
};

}  // namespace forepanel

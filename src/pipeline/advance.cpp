#include "pipeline/advance.hpp"

#include <algorithm>
#include <utility>

#include "forepanel/backtest/eras.hpp"
#include "pipeline/replay.hpp"
#include "pipeline/sample.hpp"

namespace forepanel {
namespace {

/// Late rows may need a lesson that is a few updates old.
constexpr std::size_t lessons_kept = 6;
/// With a long horizon and frequent updates, a series' open forecasts await only so many steps,
/// unless they are few. That follows every forecast of up to 70 steps to its end.
constexpr std::size_t most_open_steps = 2500;
constexpr std::size_t least_open = 13;
constexpr std::size_t newest_kept_open = 4;

/// Frees the steps that have met their outcomes. If too many are left, it closes the forecasts that
/// lie nearest their neighbours, so that all steps stay scored.
void thin(Track& track) {
  std::vector<OpenForecast>& open = track.open;
  std::size_t n_steps = 0;
  for (OpenForecast& one : open) {
    one.forget_before(track.n_seen);
    n_steps += one.told.extent(0);
  }
  while (open.size() > least_open && n_steps > most_open_steps) {
    const auto span = [&](std::size_t k) { return open[k + 1].origin - open[k - 1].origin; };
    std::size_t nearest = 1;
    for (std::size_t k = 2; k < open.size() - newest_kept_open; ++k) {
      if (span(k) < span(nearest)) nearest = k;
    }
    n_steps -= open[nearest].told.extent(0);
    open.erase(open.begin() + static_cast<std::ptrdiff_t>(nearest));
  }
}

void renumber_rows(Track& track, const Changes::Series& change) {
  if (change.is_cut) {
    track = {.in_backtests = std::move(track.in_backtests),
             .since_issue = std::move(track.since_issue)};
    return;
  }
  track.n_seen += change.n_prepended;
  if (track.last_origin > 0) track.last_origin += change.n_prepended;
  for (OpenForecast& open : track.open) open.origin += change.n_prepended;
}

/// `run` replays the appointments of the series that have changed.
template <class Run>
Tally advance_with(Block& block, const Job& job, const Advance& advance, const Run& run) {
  const Share share = advance.whole.select(block.positions);
  const Panel& panel = share.panel;
  std::vector<std::size_t> wanted;
  std::vector<std::size_t> n_unchanged(panel.n_series());
  for (std::size_t i = 0; i < panel.n_series(); ++i) {
    n_unchanged[i] = advance.changes[block.positions[i]].n_unchanged;
    const bool is_replanned = advance.has_new_future && job.lag(panel, i) == 0;
    if (n_unchanged[i] < panel.length(i) || is_replanned) wanted.push_back(i);
  }
  if (wanted.empty()) return {};
  Consultation now = block.forecasters.consult(job, share, wanted, n_unchanged);
  Appointments appointments(panel.n_series());
  for (const std::size_t i : wanted) {
    appointments[i].push_back({panel.length(i), job.clock, Source::issued, now.of(i)});
  }
  Tally tally = run(share, appointments, wanted);
  for (const std::size_t i : wanted) thin(block.tracks[i]);
  block.conclude(wanted, std::move(now), panel, job);
  return tally;
}

/// On integer time the clock moves by what a typical series that grew has gained.
Time typical_growth(const Block& block, const Advance& advance) {
  std::vector<std::size_t> gains;
  for (const std::size_t i : block.positions) {
    const Changes::Series& change = advance.changes[i];
    if (change.before && change.n_appended > 0) gains.push_back(change.n_appended);
  }
  if (gains.empty()) return 0;
  const auto middle = gains.begin() + std::ssize(gains) / 2;
  std::ranges::nth_element(gains, middle);
  return static_cast<Time>(*middle);
}

}  // namespace

std::vector<Block> regrouped(std::vector<Block> blocks, const Advance& advance, const Job& job,
                             bool has_teachers) {
  std::vector<std::size_t> now(advance.changes.size());
  for (std::size_t i = 0; i < now.size(); ++i) {
    if (const auto before = advance.changes[i].before) now.at(*before) = i;
  }
  for (Block& block : blocks) {
    for (std::size_t k = 0; k < block.positions.size(); ++k) {
      block.positions[k] = now.at(block.positions[k]);
      renumber_rows(block.tracks[k], advance.changes[block.positions[k]]);
    }
  }
  std::vector<std::pair<std::uint64_t, std::size_t>> joining;
  for (std::size_t i = 0; i < now.size(); ++i) {
    if (advance.changes[i].before) continue;
    joining.emplace_back(sample_rank(advance.whole.panel.key(i), job.options.seed), i);
  }
  std::ranges::sort(joining);
  for (const auto& [rank, i] : joining) {
    const bool teaches = has_teachers && rank <= job.sample_limit;
    const bool has_room =
        blocks.size() > (has_teachers ? 1 : 0) && blocks.back().tracks.size() < block_size(job);
    if (!teaches && !has_room) blocks.emplace_back();
    Block& block = teaches ? blocks.front() : blocks.back();
    block.positions.push_back(i);
    block.tracks.emplace_back();
  }
  return blocks;
}

Tally advance_teaching(Block& block, Job& job, Time last, const Advance& advance) {
  const bool is_dated = job.calendar.is_dated();
  const Time steps =
      is_dated ? job.calendar.floor_steps(job.last, last) : typical_growth(block, advance);
  // The evidence holds outcomes up to the former end, so no new lesson can be older than that.
  const Time earliest = is_dated ? job.last : 0;
  job.last = last;
  job.clock += steps;
  for (Lesson& lesson : job.lessons) lesson.moment -= is_dated ? 0 : steps;

  if (job.lessons.size() > 1 + lessons_kept) {
    job.lessons.erase(job.lessons.begin() + 1, job.lessons.end() - lessons_kept);
  }
  return advance_with(
      block, job, advance, [&](const Share& share, const auto& appointments, const auto& wanted) {
        std::vector<Time> moments;
        for (const Era& era : find_eras(share.panel.select(wanted), job.horizon())) {
          if (era.moment >= earliest && era.moment > job.lessons.back().moment) {
            moments.push_back(era.moment);
          }
        }
        return replay_teaching(block.tracks, appointments, share, job, moments);
      });
}

Tally advance_block(Block& block, const Job& job, const Advance& advance) {
  return advance_with(block, job, advance,
                      [&](const Share& share, const auto& appointments, const auto&) {
                        return replay(block.tracks, appointments, share, job);
                      });
}

}  // namespace forepanel

#include "pipeline/block.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <unordered_set>
#include <utility>

#include "forepanel/backtest/eras.hpp"
#include "forepanel/core/archive.hpp"
#include "forepanel/core/parallel.hpp"
#include "pipeline/replay.hpp"
#include "pipeline/trial.hpp"

namespace forepanel {
namespace {

constexpr std::size_t cells_of_block = 60'000;
constexpr std::size_t most_series_of_block = 1024;
/// The fewest errors that can bound an 80% interval, and a 95% one.
constexpr double enough_own_errors = 5;
constexpr double enough_pooled_errors = 20;

/// The job's clock at a window's cutoff.
Time clock_at(const Job& job, std::size_t window) {
  const Plan& plan = job.setup.plan;
  if (plan.fixed.empty()) return job.clock - static_cast<Time>(plan.held_out[window]);
  return job.clock - job.calendar.floor_steps(plan.fixed[window], job.last);
}

/// When the job draws its lessons: before each window of each era, and at the era's end.
std::vector<Time> lesson_moments(const Panel& panel, const Plan& plan,
                                 const std::vector<Era>& eras) {
  std::vector<Time> moments;
  for (const Era& era : eras) {
    moments.push_back(era.moment);
    for (std::size_t w = 0; w < plan.n_windows(); ++w) {
      Time earliest = era.moment;
      for (const std::size_t i : era.series) {
        const std::size_t rows = plan.train_length(panel, i, w);
        if (rows > 0) earliest = std::min(earliest, moment_after(panel, i, rows));
      }
      moments.push_back(earliest);
    }
  }
  std::ranges::sort(moments);
  moments.erase(std::unique(moments.begin(), moments.end()), moments.end());
  return moments;
}

void note_missed_cutoffs(const Panel& panel, const Plan& plan, Notes& notes) {
  for (std::size_t i = 0; i < panel.n_series() && !plan.fixed.empty(); ++i) {
    std::size_t n_missed = 0;
    for (std::size_t w = 0; w < plan.n_windows(); ++w) {
      n_missed += static_cast<std::size_t>(plan.train_length(panel, i, w) == 0);
    }
    if (n_missed == 0) continue;
    notes.push_back({panel.id(i), "cutoffs_missed",
                     concat("It misses ", n_missed, " of the ", plan.n_windows(),
                            " `cutoffs`: each needs a new row up to it and ",
                            count_of(plan.horizon, "row"), " after it.")});
  }
}

void note_bounds(const Track& track, const Panel& panel, std::size_t series, const Job& job,
                 Notes& notes) {
  const OpenForecast& latest = track.open.back();
  if (latest.is_all_zero && std::ranges::max(latest.told.flat()) > 0) {
    notes.push_back({panel.id(series), "panel_bounds",
                     "It has only ever been zero: its bounds show how other such series began."});
    return;
  }
  if (latest.reaches(0, OpenForecast::corrected) == 0) return;  // There is nothing to calibrate.
  const Lesson& lesson = lesson_at(job.lessons, moment_after(panel, series, latest.origin));
  if (lesson.widths_of(static_cast<Subject>(latest.kind)).n_errors < enough_pooled_errors) {
    notes.push_back(
        {panel.id(series), "model_bounds",
         "Few backtest errors: its bounds rest mostly on those of the models themselves."});
  } else if (track.errors.lasting_weight < enough_own_errors) {
    notes.push_back({panel.id(series), "panel_bounds",
                     "Too few backtest errors of its own: bounds use the panel's scaled errors."});
  }
}

/// `prepare(member)` comes before each member's backtest, and `run` replays the appointments.
template <class Prepare, class Run>
StartedBlock start_with(const Job& job, const Start& start, const Share& share,
                        const Prepare& prepare, const Run& run) {
  const Panel& panel = share.panel;
  const Plan& plan = job.setup.plan;
  Block block{.positions = start.positions, .tracks = std::vector<Track>(panel.n_series())};
  note_missed_cutoffs(panel, plan, block.backtest_notes);
  Trial trial(job, panel, start.kept, start.positions);
  for (std::size_t m = 0; m < job.setup.members.size(); ++m) {
    prepare(m);
    trial.run(m, block.backtest_notes);
  }
  std::vector<std::size_t> issued(start.issues ? panel.n_series() : 0);
  std::iota(issued.begin(), issued.end(), 0);
  Consultation now = block.forecasters.consult(job, share, issued, {});

  Appointments appointments(panel.n_series());
  for (std::size_t i = 0; i < panel.n_series(); ++i) {
    for (std::size_t w = 0; w < plan.n_windows(); ++w) {
      if (!has_any(trial.opinions(i, w))) continue;
      const Source source = w < job.setup.n_warm_up ? Source::warm_up : Source::backtest;
      appointments[i].push_back({plan.train_length(panel, i, w), clock_at(job, w), source,
                                 trial.opinions(i, w), &trial.fan(i, w)});
    }
    if (start.issues)
      appointments[i].push_back({panel.length(i), job.clock, Source::issued, now.of(i)});
  }
  Tally tally = run(block.tracks, appointments);
  block.conclude(issued, std::move(now), panel, job);
  return {std::move(block), std::move(tally), trial.finish()};
}

/// The members of a block that are plain data.
template <class Whole>
struct BlockRecord {
  Whole block;

  static void fields(auto& self, auto&& visit) {
    visit("positions", self.block.positions);
    visit("backtest_notes", self.block.backtest_notes);
    visit("notes", self.block.notes);
  }
};

}  // namespace

StartedBlock start_teaching(Job& job, const Start& start, double progress) {
  const Share share = start.whole.select(start.positions);
  const std::vector<Member>& members = job.setup.members;
  const std::vector<Era> eras = find_eras(share.panel, job.horizon());
  std::vector<Time> ends(start.issues ? eras.size() : 0);
  for (std::size_t k = 0; k < ends.size(); ++k) ends[k] = eras[k].moment;
  job.backtest_fits.resize(members.size());
  job.fits.resize(members.size());
  job.evidence = Evidence::none(members.size());
  job.lessons = {job.evidence.teach(0, job.horizon())};

  std::vector<double> costs{0};  // Before each member, and before the replay.
  for (const Member& member : members) {
    costs.push_back(costs.back() + (member.model->is_shared() ? 5 : 1));
  }
  const auto report = [&](const std::string& stage, std::size_t k) {
    report_progress(stage, progress * costs[k] / (costs.back() + 1));
  };
  const auto fit_shared = [&](std::size_t m) {
    const auto& [label, model, refit_every] = members[m];
    report("Backtesting " + label, m);
    if (!model->is_shared()) return;
    job.backtest_fits[m] =
        SharedFits::for_backtest(*model, share.panel, job.setup.plan, refit_every);
    job.fits[m] = SharedFits::at(*model->for_horizon(job.horizon()), share.panel, ends);
    // Only what they learned is used again, and they are saved and sent to every part.
    for (SharedFits* shared : {&job.backtest_fits[m], &job.fits[m]}) {
      for (FittedPtr& fitted : shared->fits) fitted = fitted->serve(share.panel.select({}));
    }
  };
  return start_with(job, start, share, fit_shared, [&](auto& tracks, const auto& appointments) {
    report("Combining", members.size());
    return replay_teaching(tracks, appointments, share, job,
                           lesson_moments(share.panel, job.setup.plan, eras));
  });
}

StartedBlock start_block(const Job& job, const Start& start) {
  const Share share = start.whole.select(start.positions);
  return start_with(
      job, start, share, [](std::size_t /*member*/) { checkpoint(); },
      [&](auto& tracks, const auto& appointments) {
        return replay(tracks, appointments, share, job);
      });
}

std::size_t block_size(const Job& job) {
  const std::size_t cells = job.setup.plan.n_windows() * job.setup.plan.horizon + job.horizon();
  return std::clamp<std::size_t>(cells_of_block / cells, 1, most_series_of_block);
}

void Block::conclude(std::span<const std::size_t> issued, Consultation answers, const Panel& panel,
                     const Job& job) {
  std::unordered_set<std::string_view> ids;
  for (const std::size_t i : issued) ids.insert(panel.id(i));
  std::erase_if(notes, [&](const Note& note) { return ids.contains(note.id); });
  for (Note& note : answers.notes) {
    if (ids.contains(note.id)) notes.push_back(std::move(note));
  }
  for (const std::size_t i : issued) {
    if (!has_any(std::as_const(answers.opinions)[i])) std::ranges::fill(tracks[i].weights, 0);
    note_bounds(tracks[i], panel, i, job, notes);
  }
}

Census Block::census(const Share& share, const Job& job) const {
  Census census{.n_series = std::ssize(tracks),
                .n_values = static_cast<std::int64_t>(share.panel.n_values()),
                .weights = std::vector<PreciseSum>(job.setup.members.size())};
  for (std::size_t i = 0; i < tracks.size(); ++i) {
    const OpenForecast& latest = tracks[i].open.back();
    census.n_sparse += latest.kind == SeriesKind::sparse ? 1 : 0;
    for (std::size_t m = 0; m < census.weights.size(); ++m)
      census.weights[m] += tracks[i].weights[m];
    if (share.groups.empty()) continue;
    const std::size_t lag = job.lag(share.panel, i);
    census.n_short += lag > 0 ? 1 : 0;
    if (lag >= job.horizon()) continue;
    GroupOutlook& outlook = census.groups[share.groups[i]];
    outlook.has_floor = outlook.has_floor && latest.has_floor;
    outlook.steps.resize(job.horizon());
    for (std::size_t h = lag; h < job.horizon(); ++h) {
      outlook.steps[h - lag].add(latest.told(h, mean_point),
                                 latest.reaches(h, OpenForecast::corrected));
    }
    if (!latest.is_all_zero) continue;
    const std::size_t n_levels = (latest.told.extent(1) - n_points) / 2;
    const auto raise_row = [&](std::size_t row, std::span<const double> values) {
      for (std::size_t k = 0; k < n_levels; ++k) {
        outlook.raise_launch_bound(row * n_levels + k, values.last(n_levels)[k]);
      }
    };
    for (std::size_t h = lag; h < job.horizon(); ++h) raise_row(h - lag, latest.told[h]);
    if (lag == 0 && latest.total.size() > n_levels) raise_row(job.horizon(), latest.total);
  }
  return census;
}

void Block::save(Writer& writer) const {
  writer.write(BlockRecord<const Block&>{*this});
  save_tracks(tracks, writer);
  forecasters.save(writer);
}

Block Block::load(Reader& reader, const Job& job, const Panel& history) {
  Block block;
  BlockRecord<Block&> record{block};
  reader.read(record);
  block.tracks = load_tracks(reader);
  require_intact(block.positions.size() == block.tracks.size());
  const Terms terms = job.terms();
  for (std::size_t k = 0; k < block.tracks.size(); ++k) {
    require_intact(block.positions[k] < history.n_series() &&
                   block.tracks[k].is_intact(history.length(block.positions[k]), terms));
  }
  block.forecasters = Forecasters::load(reader, job, block.tracks.size());
  return block;
}

}  // namespace forepanel

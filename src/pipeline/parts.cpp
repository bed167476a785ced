#include "forepanel/pipeline/parts.hpp"

#include <algorithm>
#include <utility>

#include "forepanel/core/archive.hpp"
#include "forepanel/core/parallel.hpp"
#include "pipeline/state.hpp"

namespace forepanel {

struct Digest::Sums {
  Tally tally;
  Census census;
  BoardTotals totals;
  UpdateCounts counts;

  static void fields(auto& self, auto&& visit) {
    visit("tally", self.tally);
    visit("census", self.census);
    visit("totals", self.totals);
    visit("counts", self.counts);
  }
};

namespace {

Census own_census(const RunState& run) { return census_of(run, {run.history, {}, run.groups}); }

}  // namespace

Brief::Brief(std::shared_ptr<const RunState> empty_part) : empty_part_(std::move(empty_part)) {}

Brief::Brief(const Run& lead) {
  const RunState& run = lead.state();
  require(run.job.role == JobRole::lead, "only the lead of a run in parts has a brief");
  RunState part{.job = run.job,
                .history = Panel(run.history.select({}).copy_data()),
                .newcomers = pooled_forecast(run)};
  part.job.role = JobRole::part;
  part.job.evidence = Evidence::none(run.job.setup.members.size());
  empty_part_ = std::make_shared<RunState>(std::move(part));
}

Run Brief::follow(const Rows& rows, RunExtras extras) const {
  const Job& job = empty_part_->job;
  const ThreadLimit limit(job.options.threads);
  if (extras.future == nullptr) extras.future = &rows;
  if (!has_values(rows)) {
    RunState run = *empty_part_;
    pool_newcomers(run, extras.future);
    return finished(std::move(run), &rows, extras.future);
  }
  require(!job.backtest_fits.empty(), "the lead has already gathered its parts");
  Notes notes;
  const Panel panel = make_panel_on(job.calendar, rows, job.options.panel, notes, job.fill_limit());
  return finished(run_job(panel, job.options, extras, std::move(notes),
                          {.past = &rows, .empty_part = empty_part_.get()}),
                  &rows, extras.future);
}

Run Brief::resume(const Saved& part) const {
  part.expect("part");
  RunState run = load_state(part, &empty_part_->job);
  std::vector<std::string> ids = std::move(run.newcomers.ids);
  run.newcomers = empty_part_->newcomers;
  run.newcomers.ids = std::move(ids);
  return Run(std::make_shared<RunState>(std::move(run)));
}

Run Brief::refit(const Run& part) const {
  const ThreadLimit limit(empty_part_->job.options.threads);
  return Run(std::make_shared<RunState>(refitted_state(part.state(), empty_part_.get())));
}

Saved Brief::save() const {
  Saved saved = save_state(*empty_part_, true);
  saved.kind = "brief";
  return saved;
}

Brief Brief::load(const Saved& saved) {
  saved.expect("brief");
  return Brief(std::make_shared<const RunState>(load_state(saved, nullptr)));
}

Digest::Digest(std::shared_ptr<Sums> sums) : sums_(std::move(sums)) {}

Digest::Digest(const Run& part) {
  const RunState& run = part.state();
  sums_ = std::make_shared<Sums>(
      Sums{run.tally, own_census(run), run.totals, run.latest_update.value_or(UpdateCounts())});
}

void Digest::add(const Digest& other) {
  const std::shared_ptr<const Sums> terms = other.sums_;
  if (sums_.use_count() > 1) sums_ = std::make_shared<Sums>(*sums_);  // Copies share them.
  sums_->tally.add(terms->tally);
  sums_->census.add(terms->census);
  sums_->totals.add(terms->totals);
  sums_->counts.add(terms->counts);
}

Saved Digest::save() const {
  Writer writer;
  writer.write(*sums_);
  return {.kind = "digest", .global = writer.take()};
}

Digest Digest::load(const Saved& saved) {
  saved.expect("digest");
  return Digest(std::make_shared<Sums>(Reader(saved.global).read<Sums>()));
}

Run Run::with_parts(const Digest* digest) const {
  require(state_->job.role == JobRole::lead, "only the lead of a run in parts gathers them");
  const Digest::Sums none;
  const Digest::Sums& sums = digest != nullptr ? *digest->sums_ : none;
  RunState run = *state_;
  run.tally.add(sums.tally);
  run.tally.forget_oldest();
  run.census = own_census(run);
  run.census.add(sums.census);
  if (run.standings) {
    run.standings->add(sums.totals);
    run.leaderboard = run.standings->board();
  } else if (run.latest_update) {
    run.latest_update->add(sums.counts);
  }
  run.standings.reset();
  run.job.backtest_fits.clear();
  return Run(std::make_shared<RunState>(std::move(run)));
}

}  // namespace forepanel

#include "forepanel/conformal/calibrated.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>

#include "conformal/pooling.hpp"
#include "forepanel/core/parallel.hpp"
#include "forepanel/core/random.hpp"

namespace forepanel {
namespace {

Layout layout_of(const Method& method, const Windows& windows) {
  windows.check_shapes(method.traits().consumes_quantiles);
  require(windows.truths.is_given(), "calibration needs truths");
  return {.n_series = windows.n_series(),
          .horizon = windows.horizon(),
          .n_windows = windows.n_windows(),
          .n_features = windows.n_features(),
          .step_size = windows.spacing.step_size.value_or(windows.horizon()),
          .is_single = windows.is_single()};
}

/// One series' share of a sum that does not depend on the order of the series.
std::uint64_t fingerprint_of(const Windows& windows, std::size_t series) {
  std::uint64_t hash = series;
  for (const Reals* array : {&windows.predictions, &windows.truths, &windows.features}) {
    if (array->is_borrowed()) hash = mix(hash + array->fingerprint(series));
  }
  return hash;
}

}  // namespace

Calibrated::Calibrated(MethodPtr method, const Layout& layout)
    : method_(std::move(method)), layout_(layout), state_(method_->start(layout)) {
  for (std::size_t h = 0; h < layout.horizon; ++h) {
    const bool is_new = h == 0 || layout.delay(h) != layout.delay(h - 1);
    floors_.push_back(is_new ? static_cast<std::int64_t>(method_->floor(layout.delay(h)).count)
                             : floors_.back());
  }
  ledger_.counts = {{layout.n_series, layout.horizon}, 0};
}

Calibrated::Calibrated(const MethodPtr& method, const Windows& windows,
                       const SeriesContext& context)
    : Calibrated(method, layout_of(*method, windows)) {
  require(context.ids.empty() || context.ids.size() == layout_.n_series, "there are ",
          context.ids.size(), " ids for ", layout_.n_series, " series");
  const bool is_watched = windows.predictions.size_bytes() + windows.truths.size_bytes() +
                              windows.features.size_bytes() >
                          copy_limit;
  windows_ = is_watched ? windows
                        : Windows{windows.predictions.owned(), windows.truths.owned(),
                                  windows.features.owned(), windows.spacing};
  ledger_.spacing = windows.spacing;
  ledger_.n_observations = layout_.n_windows;

  // Everything that reads a series does so in one visit, while it is in the cache.
  std::atomic<std::uint64_t> fingerprint = 0;
  for_each_series(
      windows_,
      [&](SeriesWindows& one) {
        if (is_watched) fingerprint += fingerprint_of(windows_, one.series());
        if (state_.pointer->learn(one)) {
          for (std::size_t h = 0; h < layout_.horizon; ++h) {
            ledger_.counts(one.series(), h) = static_cast<std::int64_t>(one.count(h));
          }
        } else {
          replay_series(one, windows_, nullptr);
        }
      },
      method_->traits().is_online ? 4 : 1);
  if (is_watched) fingerprint_ = fingerprint.load();
  cover_short_series(context);
  state_.pointer->finish(windows_, context.ids);
}

void Calibrated::cover_short_series(const SeriesContext& context) {
  std::vector<std::size_t> offenders;
  Value::List available;
  for (std::size_t series = 0; series < layout_.n_series; ++series) {
    const auto counts = ledger_.counts[series];
    ledger_.n_samples.push_back(std::ranges::min(counts));
    if (std::ranges::equal(counts, floors_, std::greater_equal())) continue;
    offenders.push_back(series);
    available.emplace_back(ledger_.n_samples.back());
  }
  ledger_.pooled.assign(layout_.n_series, 0);
  if (offenders.empty()) return;

  const Floor floor = method_->floor(layout_.delay(layout_.horizon - 1));
  const auto refuse = [&](std::string_view way_out) {
    std::vector<std::string> counts;
    for (const Value& count : available) counts.push_back(count.text());
    reject_series(
        ErrorCode::insufficient_samples, offenders, context.ids,
        concat(floor.cause, " needs ", floor.count, " calibration windows, but ",
               offenders.size() == 1 ? "it has " : "they have ", list_items(counts), "; ", way_out),
        {{"required", floor.count}, {"available", available}});
  };
  using enum MethodOptions::OnInsufficient;
  const auto policy = method_->common().on_insufficient;
  if (policy == raise) {
    refuse("use more windows, a lower coverage, `on_insufficient=pool` or `on_insufficient=inf`");
  }

  ledger_.fallback = {{layout_.n_series, layout_.horizon, 2}, not_a_number};
  if (policy == inf) {
    for (const std::size_t series : offenders) {
      for (std::size_t h = 0; h < layout_.horizon; ++h) {
        if (ledger_.counts(series, h) >= floors_[h]) continue;
        std::ranges::fill(ledger_.fallback[series][h], infinity);
      }
    }
    return;
  }
  if (const auto problem = pool_margins(windows_, method_->tails(), offenders, ledger_.n_samples,
                                        context, ledger_.fallback)) {
    refuse(concat("pooling cannot help, as ", *problem,
                  "; use more windows, a lower coverage or `on_insufficient=inf`"));
  }
  for (const std::size_t series : offenders) ledger_.pooled[series] = 1;
}

bool Calibrated::windows_are_intact() const {
  if (!windows_.predictions.is_given()) return false;
  if (!fingerprint_) return true;
  std::atomic<std::uint64_t> fingerprint = 0;
  parallel_each(layout_.n_series, grain_for(windows_.truths.row_size()),
                [&](std::size_t series) { fingerprint += fingerprint_of(windows_, series); });
  return fingerprint == *fingerprint_;
}

const Windows& Calibrated::windows() const {
  if (windows_are_intact()) return windows_;
  fail(ErrorCode::calibration,
       "the calibration arrays were changed after the fit, and were too large to be copied. "
       "Intervals are not affected; to inspect the calibration, fit on copies of the arrays");
}

Reals Calibrated::thresholds() const {
  const bool is_symmetric = method_->tails().is_symmetric;
  Reals::Extents shape{layout_.n_series, layout_.horizon};
  if (!is_symmetric) shape.push_back(2);
  Reals thresholds = Reals::uninitialized(shape, layout_.is_single);
  const std::size_t grain = grain_for(layout_.horizon);
  parallel_blocks(layout_.n_series, grain, [&](std::size_t begin, std::size_t end) {
    Ticket ticket;
    std::vector<double> row;
    for (std::size_t series = begin; series < end; ++series) {
      ticket.steps.assign(layout_.horizon, Step{.low = 0, .high = 0});
      fill_bounds(series, ticket);
      row.clear();
      for (const Step& step : ticket.steps) {
        if (!is_symmetric) row.push_back(step.lower);
        row.push_back(step.upper);
      }
      thresholds.set_row(series, row);
    }
  });
  return thresholds;
}

Reals Calibrated::scores() const {
  Reals first = method_->score().of(windows());
  if (ledger_.later_scores.empty()) return first;
  const std::size_t horizon = layout_.horizon;
  Reals all = Reals::uninitialized(
      {layout_.n_series, layout_.n_windows + ledger_.later_scores.size(), horizon},
      layout_.is_single);
  std::vector<double> buffer;
  for (std::size_t series = 0; series < layout_.n_series; ++series) {
    all.set_row(series, first.row(series, buffer));
    std::size_t window = layout_.n_windows;
    for (const std::vector<double>& later : ledger_.later_scores) {
      all.set_row(series, std::span(later).subspan(series * horizon, horizon), horizon * window++);
    }
  }
  return all;
}

std::size_t Calibrated::independent_windows() const {
  // Of the poorest series that stands on its own windows.
  std::int64_t count = std::ranges::max(ledger_.n_samples);
  for (const std::int64_t own : ledger_.n_samples) {
    if (own >= floors_.back()) count = std::min(count, own);
  }
  if (count == 0) return 0;
  return 1 + static_cast<std::size_t>(count - 1) / layout_.delay(layout_.horizon - 1);
}

Value::Map Calibrated::diagnostics() const {
  const auto& step_size = ledger_.spacing.step_size;
  return {{"step_size", step_size ? Value(*step_size) : Value()},
          {"independent_windows", independent_windows()}};
}

std::vector<std::string> Calibrated::warnings() const {
  std::vector<std::string> found;
  const Floor floor = method_->tails().floor();
  const std::size_t independent = independent_windows();
  if (independent < floor.count && std::ranges::max(ledger_.n_samples) >= floors_.back() &&
      layout_.step_size < layout_.horizon) {
    found.push_back(concat("the calibration windows overlap: with `step_size=", layout_.step_size,
                           "` they amount to ", count_of(independent, "independent window"),
                           ", and ", floor.cause, " needs ", floor.count,
                           ". Late steps may be covered less often than stated; use a larger "
                           "`step_size` or more windows"));
  }
  if (method_->score().kind != Score::Kind::signed_residual || method_->traits().is_online) {
    return found;
  }
  const Reals offsets = thresholds();
  std::size_t n_biased = 0;
  for (std::size_t cell = 0; cell < ledger_.counts.size(); ++cell) {
    n_biased += offsets[2 * cell] > 0 || offsets[2 * cell + 1] < 0 ? 1 : 0;
  }
  if (n_biased > 0) {
    found.push_back(concat("both offsets have the same sign in ", count_of(n_biased, "cell"),
                           ", so the interval excludes the forecast: the forecaster is biased"));
  }
  return found;
}

Saved Calibrated::save() const {
  Writer global;
  global.write(std::string(method_->traits().name));
  global.write(Value(method_->options()));
  global.write(layout_);
  Writer series;
  series.write(ledger_);
  state().save(series);
  const Windows kept = windows_are_intact() ? windows_ : Windows{};
  for (const Reals* array : {&kept.predictions, &kept.truths, &kept.features}) array->save(series);
  return {.kind = "conformal", .global = global.bytes(), .series = {series.bytes()}};
}

Calibrated Calibrated::load(const Saved& saved, MethodPtr method) {
  saved.expect("conformal");
  require_intact(!saved.series.empty());
  Reader global(saved.global);
  const auto name = global.read<std::string>();
  const Value::Map options = global.read_map();
  if (!method) method = find_method(name).make(options);
  require(method->traits().name == name, "the saved method is ", name);
  const auto layout = global.read<Layout>();

  Reader series(saved.series[0]);
  auto ledger = series.read<Ledger>();
  const std::size_t n_series = layout.n_series;
  require_intact(!ledger.counts.empty() && layout.step_size > 0 &&
                 ledger.counts.shape() == Shape<2>{n_series, layout.horizon} &&
                 (ledger.fallback.empty() ||
                  ledger.fallback.shape() == Shape<3>{n_series, layout.horizon, 2}) &&
                 ledger.n_samples.size() == n_series && ledger.pooled.size() == n_series &&
                 ledger.pending.size() <= ledger.later_scores.size());
  for (const auto& later : ledger.later_scores)
    require_intact(later.size() == ledger.counts.size());
  for (const Pending& pending : ledger.pending) {
    require_intact(pending.tickets.size() == n_series && pending.origin <= ledger.clock &&
                   pending.origin > ledger.clock - static_cast<std::int64_t>(layout.horizon));
    for (const Ticket& ticket : pending.tickets) {
      require_intact(ticket.steps.size() == layout.horizon);
    }
  }

  Calibrated loaded(std::move(method), layout);
  loaded.ledger_ = std::move(ledger);
  loaded.state_.pointer->load(series);
  Windows& windows = loaded.windows_;
  for (Reals* array : {&windows.predictions, &windows.truths, &windows.features}) {
    *array = Reals::load(series);
  }
  windows.spacing = loaded.ledger_.spacing;
  if (windows.predictions.is_given()) {
    loaded.check_query(windows);
    require_intact(windows.truths.is_given() && windows.n_windows() == layout.n_windows);
  }
  return loaded;
}

}  // namespace forepanel

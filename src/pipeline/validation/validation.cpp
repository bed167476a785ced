#include "forepanel/pipeline/validation.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <set>
#include <utility>

#include "forepanel/core/random.hpp"
#include "pipeline/validation/entrant.hpp"

namespace forepanel {
namespace validation {
namespace {

std::string name_of(LaneSplit split) { return lane_split_names()[static_cast<std::size_t>(split)]; }

/// A fingerprint of the ids, times and values, whatever the order of the lanes.
std::string hash_of(const Panel& panel) {
  std::uint64_t sum = 0;
  for (std::size_t i = 0; i < panel.n_series(); ++i) {
    std::uint64_t hash = mix(panel.key(i) ^ static_cast<std::uint64_t>(panel.time(i, 0)));
    hash = mix(hash ^ static_cast<std::uint64_t>(panel.last_time(i)));
    for (const double y : panel.values(i)) {
      hash = mix(hash + std::bit_cast<std::uint64_t>(std::isnan(y) ? not_a_number : y));
    }
    sum += hash;
  }
  std::string text(16, '0');
  for (char& digit : text) {
    sum = std::rotl(sum, 4);
    digit = std::string_view("0123456789abcdef")[sum & 15U];
  }
  return text;
}

/// Refuses a split that cannot be run, before any model is fitted.
void require_usable(const Panel& panel, LaneSplit split, const LaneValidationOptions& options) {
  const auto horizon = static_cast<std::size_t>(options.horizon);
  const Splitter splitter(panel, split, horizon);
  for (auto left = static_cast<std::size_t>(options.folds); left > 0; --left) {
    const Fold fold = splitter.fold(left * horizon);
    const bool can_train = std::ranges::count(fold.is_retired, false) > 0;
    if (can_train && fold.test.n_series() > 0) continue;
    fail(ErrorCode::invalid_data, name_of(split), " leaves no lane to ",
         can_train ? "score after " : "train on at ", panel.calendar().format(fold.cutoff),
         "; add lanes, lower `horizon` or `folds`, or choose the other `splits`");
  }
}

/// The names of the models, by WAPE. With no volume to divide by, MAE gives the same order.
Value::List rank(const Value::Map& metrics) {
  std::vector<std::pair<double, std::string>> order;
  for (const auto& [name, scores] : metrics) {
    const auto* mae = scores.find("mae")->get_if<double>();
    order.emplace_back(mae != nullptr ? *mae : infinity, name);
  }
  std::ranges::sort(order);
  Value::List names;
  for (const auto& entry : order) names.emplace_back(entry.second);
  return names;
}

/// Runs the splits one by one, and gathers the sections of the report that have one entry each.
class Comparison {
 public:
  Comparison(const Panel& panel, const LaneValidationOptions& options)
      : panel_(panel),
        horizon_(static_cast<std::size_t>(options.horizon)),
        n_folds_(static_cast<std::size_t>(options.folds)) {
    for (const std::string& name : options.models) {
      entrants_.push_back(Entrant::make(name, options));
      n_fits_ += entrants_.back().by_seed.size() * n_folds_ * options.splits.size();
    }
  }

  void run(LaneSplit split) {
    const std::string name = name_of(split);
    const Splitter splitter(panel_, split, horizon_);
    std::vector<Record> records;
    records.reserve(entrants_.size());
    for (const Entrant& entrant : entrants_)
      records.push_back({{entrant.by_seed.size(), horizon_}});

    Value::List folds;
    for (std::size_t left = n_folds_; left > 0; --left) {
      const Fold fold = splitter.fold(left * horizon_);
      Value::Map fallback;
      Value::Map metrics;
      for (std::size_t m = 0; m < entrants_.size(); ++m) {
        const Record record = play(entrants_[m], fold, name);
        fallback.emplace_back(entrants_[m].name, record.outing.fallback);
        metrics.emplace_back(entrants_[m].name, record.tallies.metrics());
        records[m].tallies += record.tallies;
        records[m].add_time(record.outing);
      }
      Value::Map entry = splitter.describe(fold);
      entry.emplace_back("fallback", std::move(fallback));
      entry.emplace_back("metrics", std::move(metrics));
      folds.emplace_back(std::move(entry));
    }
    splits_.emplace_back(name, std::move(folds));
    summarise(name, records);
  }

  [[nodiscard]] Value::Map report() const {
    Value::List roster;
    Value::Map models;
    Value::Map settings;
    for (const Entrant& entrant : entrants_) {
      roster.emplace_back(entrant.name);
      models.emplace_back(entrant.name, entrant.describe());
      settings.emplace_back(entrant.name, entrant.by_seed[0]->options());
    }
    return {{"models", std::move(models)},
            {"model_roster", std::move(roster)},
            {"model_settings", std::move(settings)},
            {"splits", splits_},
            {"metrics", metrics_},
            {"quality", Value::Map{{"quantile_levels", Value::list_of(scored_levels)},
                                   {"seed_spread", spread_},
                                   {"rankings", rankings_}}},
            {"timing", timing_}};
  }

 private:
  /// What one model did over some fits.
  struct Record {
    Tallies tallies;
    Outing outing;

    void add_time(const Outing& other) {
      outing.fit_seconds += other.fit_seconds;
      outing.predict_seconds += other.predict_seconds;
    }
  };

  Record play(const Entrant& entrant, const Fold& fold, const std::string& split) {
    Record record{{entrant.by_seed.size(), horizon_}};
    for (std::size_t k = 0; k < entrant.by_seed.size(); ++k) {
      checkpoint();
      report_progress(concat(split, ": ", entrant.name),
                      static_cast<double>(n_done_++) / static_cast<double>(n_fits_));
      try {
        Outing outing = score_fold(*entrant.by_seed[k], fold, record.tallies.of_seed(k));
        record.add_time(outing);
        record.outing.fallback = std::move(outing.fallback);
      } catch (const Error& error) {
        if (error.code == ErrorCode::cancelled) throw;
        // Positions would be those of the fold, not of the caller's panel.
        Error placed(error.code, concat(entrant.name, " on ", split, ", cutoff ",
                                        panel_.calendar().format(fold.cutoff), ": ", error.what()));
        placed.ids = error.ids;
        placed.details = error.details;
        throw std::move(placed);
      }
    }
    return record;
  }

  void summarise(const std::string& split, const std::vector<Record>& records) {
    Value::Map metrics;
    Value::Map spread;
    Value::Map timing;
    for (std::size_t m = 0; m < entrants_.size(); ++m) {
      const auto& [name, by_seed] = entrants_[m];
      const auto& [tallies, outing] = records[m];
      metrics.emplace_back(name, tallies.metrics());
      spread.emplace_back(name, tallies.spread());
      timing.emplace_back(name, Value::Map{{"n_fits", by_seed.size() * n_folds_},
                                           {"fit_seconds", outing.fit_seconds},
                                           {"predict_seconds", outing.predict_seconds}});
    }
    rankings_.emplace_back(split, rank(metrics));
    metrics_.emplace_back(split, std::move(metrics));
    spread_.emplace_back(split, std::move(spread));
    timing_.emplace_back(split, std::move(timing));
  }

  Panel panel_;
  std::size_t horizon_;
  std::size_t n_folds_;
  std::vector<Entrant> entrants_;
  std::size_t n_fits_ = 0;
  std::size_t n_done_ = 0;
  Value::Map splits_;
  Value::Map metrics_;
  Value::Map spread_;
  Value::Map rankings_;
  Value::Map timing_;
};

template <class T>
bool is_distinct(const std::vector<T>& items) {
  return std::set(items.begin(), items.end()).size() == items.size();
}

}  // namespace
}  // namespace validation

std::vector<std::string> lane_split_names() {
  return {"rolling_origin", "cold_lane", "cold_origin", "sparse_tail"};
}

void LaneValidationOptions::check() const {
  require(!models.empty() && validation::is_distinct(models),
          "`models` must name at least one model, and each only once");
  require(!splits.empty() && validation::is_distinct(splits),
          "`splits` must name at least one split, and each only once");
  for (const auto& entry : model_options) {
    require(std::ranges::count(models, entry.first) > 0, "`model_options` names '", entry.first,
            "', which is not among `models`");
  }
}

Value validate_lanes(const Panel& panel, const LaneValidationOptions& options, const Notes& notes) {
  const ThreadLimit limit(checked(options).threads);
  require(panel.n_series() > 0, "the panel has no lanes");
  validation::Comparison comparison(panel, options);
  const std::size_t steps = validation::span_of(panel);
  const auto n_tested =
      static_cast<std::size_t>(options.folds) * checked_horizon(options.horizon, panel.n_series());
  if (n_tested >= steps) {
    fail(ErrorCode::too_short, "the test blocks take ", count_of(n_tested, "step"),
         " and the data has ", steps,
         ", which leaves none to train on; lower `horizon` or `folds`");
  }
  for (const LaneSplit split : options.splits) validation::require_usable(panel, split, options);
  for (const LaneSplit split : options.splits) comparison.run(split);

  Value::Map report = {{"dataset", Value::Map{{"series", panel.n_series()},
                                              {"rows", panel.n_values()},
                                              {"days", steps},
                                              {"frequency", panel.calendar().description()},
                                              {"season_length", panel.calendar().season_length},
                                              {"horizon", options.horizon},
                                              {"folds", options.folds},
                                              {"seed", options.seed}}},
                       {"dataset_hash", validation::hash_of(panel)}};
  for (auto& section : comparison.report()) report.push_back(std::move(section));
  Value::List remarks;
  for (const auto& [id, code, message] : notes) {
    remarks.emplace_back(
        Value::Map{{"id", id.empty() ? Value() : id}, {"code", code}, {"message", message}});
  }
  report.emplace_back("notes", std::move(remarks));
  return report;
}

}  // namespace forepanel

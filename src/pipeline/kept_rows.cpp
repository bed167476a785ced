#include "pipeline/kept_rows.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <string_view>
#include <unordered_set>
#include <utility>

#include "forepanel/core/array.hpp"
#include "forepanel/panel/origins.hpp"
#include "pipeline/id_order.hpp"

namespace forepanel {
namespace {

std::vector<std::string> united_ids(std::span<const Rows> layers) {
  std::vector<std::string> ids;
  std::vector<std::span<const std::string>> lists;
  std::unordered_set<std::string_view> seen;
  for (const Rows& layer : layers) {
    lists.emplace_back(layer.ids);
    for (const std::string& id : layer.ids) {
      if (seen.insert(id).second) ids.push_back(id);
    }
  }
  std::vector<std::string> united;
  united.reserve(ids.size());
  for (const std::size_t i : in_id_order(ids, lists)) united.push_back(std::move(ids[i]));
  return united;
}

/// A row of one layer.
struct Entry {
  Time time;
  std::size_t layer;
  std::size_t row;
};

class Overlay {
 public:
  Overlay(std::span<const Rows> layers, const Panel& like)
      : layers_(layers), has_weights_(like.n_series() > 0 && !like.weights(0).empty()) {
    out_.is_dated = like.calendar().is_dated();
    has_instants_ = std::ranges::all_of(
        layers, [](const Rows& layer) { return layer.instants.size() == layer.times.size(); });
    for (const Rows& layer : layers) {
      if (layer.times.empty()) continue;
      if (layer.is_dated != out_.is_dated || (like.calendar().is_utc && !has_instants_)) {
        fail(ErrorCode::invalid_data,
             "further rows need the same kind of time as the history: integers, dates, or dates "
             "with a time zone");
      }
      if (out_.zone.empty()) out_.zone = layer.zone;
    }
    out_.ids = united_ids(layers);
    for (std::size_t c = 0; c < like.n_covariates(); ++c) {
      out_.covariates.push_back({like.covariate_name(c), like.covariate_role(c), {}});
      std::vector<std::span<const double>>& columns = sources_.emplace_back();
      for (const Rows& layer : layers) {
        const auto found =
            std::ranges::find(layer.covariates, like.covariate_name(c), &Rows::Extra::name);
        columns.push_back(found != layer.covariates.end() ? found->values
                                                          : std::span<const double>());
      }
    }
  }

  KeptRows run() && {
    std::vector<std::vector<Entry>> by_series = entries();
    for (std::size_t i = 0; i < by_series.size(); ++i) {
      std::vector<Entry>& rows = by_series[i];
      if (!std::ranges::is_sorted(rows, {}, &Entry::time))
        std::ranges::stable_sort(rows, {}, &Entry::time);
      for (std::size_t begin = 0, end = 0; begin < rows.size(); begin = end) {
        while (end < rows.size() && rows[end].time == rows[begin].time) ++end;
        add_time(i, std::span(rows).subspan(begin, end - begin));
      }
      rows = {};
    }
    return std::move(out_);
  }

 private:
  [[nodiscard]] std::vector<std::vector<Entry>> entries() const {
    const Origins all{.ids = out_.ids};
    std::vector<std::vector<Entry>> by_series(out_.ids.size());
    for (std::size_t k = 0; k < layers_.size(); ++k) {
      const Rows& layer = layers_[k];
      const std::size_t n = layer.times.size();
      require(
          layer.series.size() == n && (layer.values.empty() || layer.values.size() == n) &&
              (layer.weights.empty() || layer.weights.size() == n) &&
              std::ranges::all_of(layer.covariates,
                                  [n](const Rows::Extra& one) { return one.values.size() == n; }),
          "the columns differ in length");
      const auto positions = all.find(layer.ids);
      const auto times = has_instants_ ? layer.instants : layer.times;
      for (std::size_t row = 0; row < n; ++row) {
        const auto own = static_cast<std::size_t>(layer.series[row]);
        require(own < positions.size(), "a row refers to a series that has no id");
        by_series[positions[own].value_or(0)].push_back({times[row], k, row});
      }
    }
    return by_series;
  }

  static double cell(std::span<const double> column, std::size_t row) {
    return column.empty() ? not_a_number : column[row];
  }

  /// `entries` are those of one series and time, by layer.
  void add_time(std::size_t series, std::span<const Entry> entries) {
    std::size_t winner = entries.back().layer;
    for (const Entry& entry : entries) {
      if (!std::isnan(cell(layers_[entry.layer].values, entry.row))) winner = entry.layer;
    }
    for (const Entry& entry : entries) {
      if (entry.layer != winner) continue;
      const auto filled = [&](const auto& column_of) {
        double value = cell(column_of(winner), entry.row);
        for (auto other = entries.rbegin(); std::isnan(value) && other != entries.rend(); ++other) {
          if (other->layer != winner) value = cell(column_of(other->layer), other->row);
        }
        return value;
      };
      out_.series.push_back(static_cast<std::int64_t>(series));
      out_.times.push_back(layers_[winner].times[entry.row]);
      if (has_instants_) out_.instants.push_back(entry.time);
      out_.values.push_back(cell(layers_[winner].values, entry.row));
      if (has_weights_) {
        const double weight = filled([&](std::size_t k) { return layers_[k].weights; });
        out_.weights.push_back(std::isnan(weight) ? 1 : weight);
      }
      for (std::size_t c = 0; c < sources_.size(); ++c) {
        out_.covariates[c].values.push_back(filled([&](std::size_t k) { return sources_[c][k]; }));
      }
    }
  }

  std::span<const Rows> layers_;
  bool has_weights_;
  bool has_instants_ = false;
  std::vector<std::vector<std::span<const double>>> sources_;  ///< (covariate)(layer)
  KeptRows out_;
};

}  // namespace

KeptRows KeptRows::of(const Panel& panel) {
  PanelData data = panel.copy_data();
  const Calendar& calendar = data.calendar;
  KeptRows rows{.ids = std::move(data.ids),
                .is_dated = calendar.is_dated(),
                .values = std::move(data.values),
                .weights = std::move(data.weights),
                .covariates = std::move(data.covariates),
                .zone = calendar.zone};
  for (std::size_t i = 0; i < panel.n_series(); ++i) {
    rows.series.resize(rows.series.size() + panel.length(i), static_cast<std::int64_t>(i));
    for (std::int64_t row = 0; std::cmp_less(row, panel.length(i)); ++row) {
      const Time time = panel.time(i, row);
      rows.times.push_back(calendar.is_utc ? calendar.wall_clock(time) : time);
      if (calendar.is_utc) rows.instants.push_back(time);
    }
  }
  return rows;
}

KeptRows KeptRows::overlay(std::span<const Rows> layers, const Panel& like) {
  return Overlay(layers, like).run();
}

KeptRows KeptRows::after(const Panel& panel) const {
  const auto positions = Origins::of(panel).find(ids);
  const std::vector<Time>& moments = panel.calendar().is_utc ? instants : times;
  KeptRows later{.is_dated = is_dated, .zone = zone};
  for (const Covariate& covariate : covariates)
    later.covariates.push_back({covariate.name, covariate.role, {}});
  std::optional<Time> end;
  for (std::size_t row = 0; row < times.size(); ++row) {
    const auto own = static_cast<std::size_t>(series[row]);
    if (row == 0 || series[row] != series[row - 1]) {
      const auto i = positions[own];
      end = i ? std::optional(panel.last_time(*i)) : std::nullopt;
    }
    if (end && moments[row] <= *end) continue;
    if (later.ids.empty() || later.ids.back() != ids[own]) later.ids.push_back(ids[own]);
    later.series.push_back(std::ssize(later.ids) - 1);
    later.times.push_back(times[row]);
    if (panel.calendar().is_utc) later.instants.push_back(instants[row]);
    later.values.push_back(not_a_number);
    for (std::size_t c = 0; c < covariates.size(); ++c) {
      later.covariates[c].values.push_back(covariates[c].values[row]);
    }
  }
  return later;
}

Rows KeptRows::view() const {
  Rows rows{ids, series, is_dated, times, instants, values, weights, {}, zone};
  for (const auto& [name, role, column] : covariates)
    rows.covariates.push_back({name, role, column});
  return rows;
}

bool KeptRows::is_same(const KeptRows& other) const {
  const auto is_same_column = [](const Covariate& a, const Covariate& b) {
    return std::ranges::equal(a.values, b.values, is_same_cell);
  };
  return ids == other.ids && series == other.series && times == other.times &&
         std::ranges::equal(values, other.values, is_same_cell) &&
         (times.empty() || std::ranges::equal(covariates, other.covariates, is_same_column));
}

bool KeptRows::is_intact() const {
  const std::size_t n = times.size();
  return series.size() == n && values.size() == n && (instants.empty() || instants.size() == n) &&
         std::ranges::all_of(covariates, [n](const Covariate& c) { return c.values.size() == n; });
}

}  // namespace forepanel

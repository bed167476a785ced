// A forest follows from its training rows and its seed, and an origin asks it one question. So the
// state keeps only residuals, and each question grows just the branches that answer it. A forest
// that is asked often is grown whole and kept, while memory allows.

#include "forepanel/conformal/spci.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <mutex>
#include <utility>

#include "forepanel/core/parallel.hpp"

namespace forepanel {
namespace {

using Options = SequentialPredictiveConformalInference;
using Offsets = std::array<double, 2>;

/// The settled forecasts of one series and step, oldest first.
struct Cell {
  std::vector<double> residuals;
  std::vector<std::uint32_t> known;  ///< How many residuals were known at each one's origin.
  std::vector<double> features;      ///< (residual, feature)
  std::size_t n_trained = 0;         ///< The residuals that the regressor may learn from.

  void add(double residual, std::size_t n_known, std::span<const double> own) {
    residuals.push_back(residual);
    known.push_back(static_cast<std::uint32_t>(n_known));
    features.insert(features.end(), own.begin(), own.end());
  }

  static void fields(auto& self, auto&& visit) {
    visit("residuals", self.residuals);
    visit("known", self.known);
    visit("features", self.features);
    visit("n_trained", self.n_trained);
  }
};

/// What saves a cell work, and never changes a result.
struct Memo {
  // The latest answer, since an update asks again for the bounds that were just issued.
  std::size_t count = 0;  ///< Of the cell's residuals.
  std::vector<double> features;
  Offsets offsets{};

  std::size_t n_trained = 0;
  std::size_t n_asked = 0;  ///< Different questions since the last training.
  std::shared_ptr<const QuantileForest> forest;
};

/// Lets a const state keep memos while several threads ask it.
class Memos {
 public:
  explicit Memos(std::size_t n_cells) : memos_(n_cells) {}
  Memos(const Memos& other) {
    const std::scoped_lock lock(other.mutex_);
    memos_ = other.memos_;
  }
  Memos& operator=(const Memos&) = delete;
  ~Memos() = default;

  [[nodiscard]] Memo get(std::size_t cell) const {
    const std::scoped_lock lock(mutex_);
    return memos_[cell];
  }

  void set(std::size_t cell, Memo memo) {
    const std::scoped_lock lock(mutex_);
    memos_[cell] = std::move(memo);
  }

 private:
  mutable std::mutex mutex_;
  std::vector<Memo> memos_;
};

Array<double, 1> array_of(std::span<const double> values) {
  return Array<double, 1>(View<const double, 1>(values.data(), {values.size()}));
}

class Spci final : public StateOf<Spci> {
 public:
  Spci(const Options& options, const Layout& layout)
      : options_(options),
        layout_(layout),
        n_lags_(static_cast<std::size_t>(options.window_size)),
        forest_(
            options.regressor.forest.value_or(QuantileForestOptions{.random_state = options.seed})),
        cells_(layout.n_series * layout.horizon),
        memos_(cells_.size()) {
    constexpr double margin = 1e-6;  // Most regressors refuse the levels 0 and 1.
    for (int i = 0; i < options.beta_grid_size; ++i) {
      const double beta = options.alpha * i / (options.beta_grid_size - 1);
      levels_.push_back(std::max(beta, margin));
      levels_.push_back(std::min(1 - options.alpha + beta, 1 - margin));
    }
  }

  bool learn(SeriesWindows& windows) override {
    const std::vector<std::int64_t> origins = windows.origins();
    std::vector<std::int64_t> due;
    for (std::size_t h = 0; h < layout_.horizon; ++h) {
      Cell& cell = cells_[windows.series() * layout_.horizon + h];
      cell.residuals.reserve(windows.count(h) + spare_room);
      cell.known.reserve(windows.count(h) + spare_room);
      due.clear();
      std::size_t n_known = 0;
      for (std::size_t w = 0; w < windows.n_windows(); ++w) {
        if (std::isnan(windows.residual(w, h))) continue;
        while (n_known < due.size() && due[n_known] <= origins[w]) ++n_known;
        cell.add(windows.residual(w, h), n_known, row_of(windows.features(w), h));
        due.push_back(origins[w] + static_cast<std::int64_t>(h) + 1);
      }
      cell.n_trained = cell.residuals.size();
    }
    return true;
  }

  void issue(std::size_t series, Ticket& ticket) const override {
    require(ticket.features.size() == layout_.horizon * layout_.n_features,
            "these bounds depend on `X`; ask interval() for them");
    ticket.memo.resize(layout_.horizon);
    parallel_for(layout_.horizon, [&](std::size_t h) {
      const std::size_t index = series * layout_.horizon + h;
      const std::size_t count = cells_[index].residuals.size();
      ticket.memo[h] = static_cast<double>(count);
      if (!ticket.steps[h].is_open) return;
      const auto [lower, upper] = offsets(index, row_of(ticket.features, h));
      ticket.steps[h].widen(-lower, upper);
    });
  }

  void settle(std::size_t series, std::size_t h, const Ticket& ticket,
              std::size_t /*delay*/) override {
    Cell& cell = cells_[series * layout_.horizon + h];
    require_intact(ticket.memo.size() == layout_.horizon && ticket.memo[h] >= 0 &&
                   ticket.memo[h] <= static_cast<double>(cell.residuals.size()) &&
                   ticket.features.size() == layout_.horizon * layout_.n_features);
    const Step& step = ticket.steps[h];
    const bool was_usable = step.is_open && std::isfinite(step.upper);
    cell.add(step.residual(), static_cast<std::size_t>(ticket.memo[h]), row_of(ticket.features, h));
    const std::size_t n_new = cell.residuals.size() - cell.n_trained;
    if (!was_usable || std::cmp_greater_equal(n_new, options_.refit_every)) {
      cell.n_trained = cell.residuals.size();
    }
  }

  [[nodiscard]] Reals attribute(std::string_view name) const override {
    if (name != "steps_since_refit") return {};
    Array<double, 2> steps({layout_.n_series, layout_.horizon}, 0);
    std::ranges::transform(cells_, steps.data(), [](const Cell& cell) {
      return static_cast<double>(cell.residuals.size() - cell.n_trained);
    });
    return steps;
  }

  static void fields(auto& self, auto&& visit) {
    visit("cells", self.cells_);
    // Loading goes through here too, and must leave a cell for each series and step.
    require_intact(self.cells_.size() == self.layout_.n_series * self.layout_.horizon);
  }

 private:
  /// Growing a whole forest costs about as much as this many questions.
  static constexpr std::size_t patience = 4;
  /// For all kept forests together, in bytes, and the rough size of one training row in one tree.
  static constexpr double forest_budget = 256e6;
  static constexpr double row_size = 16;
  /// The first updates need no new memory.
  static constexpr std::size_t spare_room = 8;

  [[nodiscard]] std::span<const double> row_of(std::span<const double> features,
                                               std::size_t row) const {
    return features.subspan(row * layout_.n_features, layout_.n_features);
  }

  /// The lags that end with residual `n_known - 1`, then the features of the target.
  void write_row(const Cell& cell, std::size_t n_known, std::span<const double> own,
                 std::span<double> row) const {
    require_intact(n_known >= n_lags_ && n_known <= cell.residuals.size());
    std::copy_n(&cell.residuals[n_known - n_lags_], n_lags_, row.begin());
    std::ranges::copy(own, row.subspan(n_lags_).begin());
  }

  [[nodiscard]] Offsets offsets(std::size_t index, std::span<const double> own) const {
    const Cell& cell = cells_[index];
    Memo memo = memos_.get(index);
    if (memo.n_trained != cell.n_trained) memo = {.n_trained = cell.n_trained};
    if (memo.count != cell.residuals.size() || !std::ranges::equal(memo.features, own)) {
      memo.offsets = predict(index, own, memo);
      memo.count = cell.residuals.size();
      memo.features.assign(own.begin(), own.end());
      memos_.set(index, memo);
    }
    return memo.offsets;
  }

  [[nodiscard]] Offsets predict(std::size_t index, std::span<const double> own, Memo& memo) const {
    const Cell& cell = cells_[index];
    const std::size_t count = cell.residuals.size();
    require_intact(cell.known.size() == count && cell.n_trained <= count &&
                   cell.features.size() == count * layout_.n_features);
    auto query = Array<double, 2>::uninitialized({1, n_lags_ + own.size()});
    write_row(cell, count, own, query[0]);
    if (memo.forest) return narrowest(*memo.forest, query);

    std::size_t first = 0;
    while (first < cell.n_trained && cell.known[first] < n_lags_) ++first;
    // Origins that come closer together than the calibration's delay the first training row.
    if (first == cell.n_trained) return {-infinity, infinity};

    const auto targets = std::span(cell.residuals).subspan(first, cell.n_trained - first);
    auto rows = Array<double, 2>::uninitialized({targets.size(), query.size()});
    for (std::size_t i = 0; i < targets.size(); ++i) {
      write_row(cell, cell.known[first + i], row_of(cell.features, first + i), rows[i]);
    }
    if (!options_.regressor) {
      const double size = row_size * forest_.n_estimators * static_cast<double>(targets.size());
      const bool is_kept =
          ++memo.n_asked > patience && size * static_cast<double>(index + 1) <= forest_budget;
      const auto forest = std::make_shared<QuantileForest>(
          forest_, rows, targets, is_kept ? std::span<double>() : query[0]);
      if (is_kept) memo.forest = forest;
      return narrowest(*forest, query);
    }

    const std::size_t series = index / layout_.horizon;
    const std::size_t h = index % layout_.horizon;
    const std::array place{static_cast<double>(series), static_cast<double>(h)};
    const Reals result = options_.regressor(
        {std::move(rows), array_of(targets), std::move(query), array_of(levels_), array_of(place)});
    require(result.shape() == Reals::Extents{levels_.size()},
            "`regressor` must give one quantile for each row and level");
    std::vector<double> quantiles;
    for (std::size_t i = 0; i < levels_.size(); ++i) {
      require(std::isfinite(result[i]), "`regressor` predicted ", result[i], " at level ",
              levels_[i], " for step ", h + 1, " of the series at row ", series);
      quantiles.push_back(result[i]);
    }
    return narrowest(quantiles);
  }

  [[nodiscard]] Offsets narrowest(const QuantileForest& forest, View<const double, 2> query) const {
    return narrowest(forest.quantiles(query, levels_, options_.widening).flat());
  }

  /// Of successive pairs, the first with the least width.
  [[nodiscard]] static Offsets narrowest(std::span<const double> quantiles) {
    Offsets best{quantiles[0], quantiles[1]};
    for (std::size_t i = 2; i < quantiles.size(); i += 2) {
      if (quantiles[i + 1] - quantiles[i] < best[1] - best[0]) {
        best = {quantiles[i], quantiles[i + 1]};
      }
    }
    return best;
  }

  Options options_;
  Layout layout_;
  std::size_t n_lags_;
  QuantileForestOptions forest_;
  std::vector<double> levels_;  ///< (beta, 2): lower, then upper
  std::vector<Cell> cells_;     ///< (series, step)
  mutable Memos memos_;
};

}  // namespace

Tails Options::tails() const {
  Tails both = equal_tails();
  both.cause = symmetric_tails().cause;
  return both;
}

Floor Options::floor(std::size_t delay) const {
  const Floor usual = symmetric_tails().floor();
  const std::size_t count = static_cast<std::size_t>(window_size) + delay;
  return count > usual.count ? Floor{count, concat("`window_size=", window_size, "`")} : usual;
}

std::unique_ptr<MethodState> Options::start(const Layout& layout) const {
  return std::make_unique<Spci>(*this, layout);
}

}  // namespace forepanel

#pragma once

// A conformal method is a config (see core/options.hpp) that derives from `MethodOptions`, a
// `MethodState` with its arithmetic, and a line in registry.cpp. The config has:
//
//   static constexpr MethodTraits traits;
//   std::unique_ptr<MethodState> start(const Layout&) const;
//   Tails tails() const;                        // Optional: symmetric by default.
//   Floor floor(std::size_t delay) const;       // Optional: `Tails::floor` by default.
//   std::vector<std::string> warnings() const;  // Optional: about the options.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "forepanel/conformal/callback.hpp"
#include "forepanel/conformal/state.hpp"
#include "forepanel/core/options.hpp"

namespace forepanel {

struct MethodTraits {
  std::string_view name;  ///< In Python and in saved files, such as "SplitConformal".
  bool is_online = false;
  bool consumes_quantiles = false;
  /// Tickets carry `X`, and every call must bring as many features as the calibration had.
  bool uses_features = false;
  /// Bounds take long to find, but the same question is then answered at once.
  bool remembers_bounds = false;
};

/// The fewest scores from which a cell gets bounds of its own.
struct Floor {
  std::size_t count = 0;
  std::string cause;  ///< The options responsible, such as "`alpha=0.1`".
};

/// How the miss rate is shared out.
struct Tails {
  /// One threshold moves both ends, and `lower` and `upper` both hold the whole rate.
  bool is_symmetric = true;
  double lower = 0;   ///< The rate of misses below the interval.
  double upper = 0;   ///< The rate of misses above it.
  std::string cause;  ///< The option that sets the smaller rate.
  /// The levels of the quantile pair, if they are not those that leave these tails.
  std::vector<double> levels;

  [[nodiscard]] Floor floor() const;
  /// The levels of the quantile pair that leaves these tails.
  [[nodiscard]] std::vector<double> quantile_levels() const;
};

/// How forecasts are scored. It follows from the method; naming it only confirms the choice.
struct Score {
  enum class Kind : std::uint8_t { absolute, signed_residual, quantile };
  Kind kind = Kind::absolute;

  static void options(auto& self, auto&& visit) {
    visit("kind", self.kind, required(one_of({"absolute", "signed", "quantile"})), "The score.");
  }

  /// (series, window, step)
  [[nodiscard]] Reals of(const Windows& windows) const;
  [[nodiscard]] double of(const Step& step) const {
    return kind == Kind::signed_residual ? step.residual() : step.score();
  }

  /// The intervals (series, window, step, 2) in which the score stays within `thresholds`. These
  /// are (series, step) or (series, window, step), with a last axis of 2 for the signed score.
  [[nodiscard]] Reals invert(const Reals& predictions, const Reals& thresholds) const;
};

/// What an online method issues for an infinite threshold: its largest score, or infinity.
enum class Unbounded : std::uint8_t { clip, inf };

/// The options of every method.
struct MethodOptions {
  enum class OnInsufficient : std::uint8_t { raise, pool, inf };

  double alpha = 0;
  std::int64_t seed = 0;
  std::optional<Score> score;
  OnInsufficient on_insufficient = OnInsufficient::raise;

  static void options(auto& self, auto&& visit) {
    visit("alpha", self.alpha, required(strictly_between(0, 1)),
          "The miss rate: intervals aim to cover 1 - alpha of the truths.");
    visit("seed", self.seed, at_least(0), "Seed of any random numbers.");
    visit("score", self.score, any_value(), "The score. Default: the one that the method uses.");
    visit("on_insufficient", self.on_insufficient, one_of({"raise", "pool", "inf"}),
          "For a series with too few windows: fail, borrow the other series' scaled errors, or "
          "give infinite bounds.");
  }

  [[nodiscard]] Tails symmetric_tails() const;
  /// Half of `alpha` on each side.
  [[nodiscard]] Tails equal_tails() const;
};

/// A method's checked options. Immutable.
class Method {
 public:
  virtual ~Method() = default;

  [[nodiscard]] virtual const MethodTraits& traits() const = 0;
  [[nodiscard]] virtual const MethodOptions& common() const = 0;
  [[nodiscard]] virtual Value::Map options() const = 0;
  [[nodiscard]] virtual Tails tails() const = 0;
  /// For a cell whose truths arrive `delay` origins late.
  [[nodiscard]] virtual Floor floor(std::size_t delay) const = 0;
  [[nodiscard]] virtual std::vector<std::string> warnings() const = 0;
  /// A state that has seen nothing.
  [[nodiscard]] virtual std::unique_ptr<MethodState> start(const Layout& layout) const = 0;

  [[nodiscard]] virtual bool has_callbacks() const = 0;
  /// This method with the functions of its `Callback` options.
  [[nodiscard]] virtual std::shared_ptr<const Method> with_callbacks(const Callbacks&) const = 0;

  [[nodiscard]] Score score() const;

 protected:
  /// @throws Error with code `invalid_argument` if `score` names one that does not fit.
  void check_score() const;
};

using MethodPtr = std::shared_ptr<const Method>;

template <Configurable Config>
class ConfiguredMethod final : public Method {
 public:
  explicit ConfiguredMethod(const Config& config)
      : config_(bind_callbacks(checked(config), callbacks_of(config))),
        has_callbacks_(!callbacks_of(config).empty()) {
    check_score();
  }

  [[nodiscard]] const MethodTraits& traits() const override { return Config::traits; }
  [[nodiscard]] const MethodOptions& common() const override { return config_; }
  [[nodiscard]] Value::Map options() const override { return to_options(config_); }

  [[nodiscard]] Tails tails() const override {
    if constexpr (requires { config_.tails(); }) return config_.tails();
    return config_.symmetric_tails();
  }

  [[nodiscard]] Floor floor([[maybe_unused]] std::size_t delay) const override {
    if constexpr (requires { config_.floor(delay); }) return config_.floor(delay);
    return tails().floor();
  }

  [[nodiscard]] std::vector<std::string> warnings() const override {
    if constexpr (requires { config_.warnings(); }) return config_.warnings();
    return {};
  }

  [[nodiscard]] std::unique_ptr<MethodState> start(const Layout& layout) const override {
    return config_.start(layout);
  }

  [[nodiscard]] bool has_callbacks() const override { return has_callbacks_; }

  [[nodiscard]] MethodPtr with_callbacks(const Callbacks& callbacks) const override {
    return std::make_shared<ConfiguredMethod>(bind_callbacks(config_, callbacks));
  }

 private:
  Config config_;
  bool has_callbacks_;
};

/// @throws Error with code `invalid_argument` if an option is out of range.
template <Configurable Config>
[[nodiscard]] MethodPtr make_method(const Config& config) {
  return std::make_shared<ConfiguredMethod<Config>>(config);
}

/// A method, as the front ends list it.
struct MethodEntry {
  MethodTraits traits;
  std::vector<OptionInfo> (*describe)();
  MethodPtr (*make)(const Value::Map& options);
};

/// @throws Error with code `invalid_argument` for an unknown name.
[[nodiscard]] const MethodEntry& find_method(std::string_view name);

}  // namespace forepanel

#pragma once

// An option that is the user's own code. Options travel as plain values, so there it is only
// marked as present, and `Method::with_callbacks` supplies the function.

#include <concepts>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "forepanel/conformal/reals.hpp"
#include "forepanel/core/options.hpp"

namespace forepanel {

/// A function from arrays to an array. What it throws passes through to the caller.
class Callback {
 public:
  using Function = std::function<Reals(const std::vector<Reals>&)>;

  /// How the option is spelled when it is set.
  static constexpr const char* mark = "callback";

  Callback() = default;
  explicit Callback(Function function) : function_(std::move(function)), is_set_(true) {}

  explicit operator bool() const { return is_set_; }

  /// The caller checks the shape and the values of the result.
  [[nodiscard]] Reals operator()(const std::vector<Reals>& arguments) const {
    require(function_ != nullptr, "a callback is not saved with the options; pass it again");
    return function_(arguments);
  }

  [[nodiscard]] const Function& function() const { return function_; }

 private:
  Function function_;
  bool is_set_ = false;
};

/// By the name of the option.
using Callbacks = std::map<std::string, Callback::Function, std::less<>>;

template <>
struct detail::Codec<Callback> {
  static Value write(const Callback& field, const Rule& /*rule*/) {
    return field ? Value(Callback::mark) : Value();
  }
  static Callback read(const Value& value, std::string_view name, const Rule& /*rule*/) {
    if (value.is_null()) return {};
    if (value != Value(Callback::mark)) reject_option(name, "a function", value);
    return Callback(nullptr);
  }
  static std::string type(const Rule& /*rule*/) { return "Any"; }
};

/// The options of `config` that are set to a `Callback`, or to a type derived from it.
template <Configurable Config>
[[nodiscard]] Callbacks callbacks_of(const Config& config) {
  Callbacks found;
  Config::options(config, [&]<class T>(std::string_view name, const T& field, auto&&...) {
    if constexpr (std::derived_from<T, Callback>) {
      if (field) found.emplace(name, field.function());
    }
  });
  return found;
}

template <Configurable Config>
[[nodiscard]] Config bind_callbacks(Config config, const Callbacks& callbacks) {
  Config::options(config, [&]<class T>(std::string_view name, T& field, auto&&...) {
    if constexpr (std::derived_from<T, Callback>) {
      const auto given = callbacks.find(name);
      if (given != callbacks.end()) static_cast<Callback&>(field) = Callback(given->second);
    }
  });
  return config;
}

}  // namespace forepanel

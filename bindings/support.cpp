#include "support.hpp"

#include <array>
#include <chrono>
#include <thread>
#include <variant>

namespace forepanel::bindings {
namespace {

Value to_value(nb::handle object, int depth) {
  constexpr int max_depth = 32;
  require(depth < max_depth, "an option is nested too deeply");
  if (object.is_none()) return {};
  if (nb::isinstance<nb::bool_>(object)) return nb::cast<bool>(object);
  if (nb::isinstance<nb::str>(object)) return nb::cast<std::string>(object);
  if (std::int64_t integer = 0; nb::isinstance<nb::int_>(object) && nb::try_cast(object, integer)) {
    return integer;
  }
  if (nb::hasattr(object, "tolist")) return to_value(object.attr("tolist")(), depth + 1);
  if (double real = 0; nb::try_cast(object, real)) return real;
  if (nb::hasattr(object, "items")) {
    Value::Map map;
    for (const nb::handle item : object.attr("items")()) {
      map.emplace_back(nb::str(nb::object(item[0])).c_str(), to_value(item[1], depth + 1));
    }
    return map;
  }
  require(nb::hasattr(object, "__len__"), "an option cannot be ", nb::repr(object).c_str());
  Value::List list;
  for (const nb::handle item : object) list.push_back(to_value(item, depth + 1));
  return list;
}

/// Calls `take_gil`. If Python is shutting down, versions before 3.14 end a daemon thread there by
/// unwinding its stack, which aborts the process at the first destructor or `catch (...)`. The
/// thread sleeps instead until the process exits, as it does in later versions.
template <class TakeGil>
NB_NOINLINE void sleep_if_ended(const TakeGil& take_gil) {
  struct Guard {
    bool is_unwinding = true;
    ~Guard() {
      while (is_unwinding) std::this_thread::sleep_for(std::chrono::hours(1));  // NOLINT
    }
  } guard;
  take_gil();
  guard.is_unwinding = false;
}

bool is_interrupted() {
  const InPython gil;
  // The pending KeyboardInterrupt stays set until the call has unwound.
  return PyErr_Occurred() != nullptr || PyErr_CheckSignals() != 0;
}

}  // namespace

Work::Work() : monitor_(is_interrupted), thread_(PyEval_SaveThread()) {}

Work::~Work() {
  sleep_if_ended([this] { PyEval_RestoreThread(thread_); });
}

InPython::InPython() {
  sleep_if_ended([this] { before_ = PyGILState_Ensure(); });
}

InPython::~InPython() { PyGILState_Release(before_); }

std::shared_ptr<nb::object> share(nb::object object) {
  return {new nb::object(std::move(object)), [](const nb::object* held) {
            const nb::gil_scoped_acquire acquire;
            delete held;
          }};
}

Value to_value(nb::handle object) { return to_value(object, 0); }

Value::Map to_options(const nb::dict& options) { return *to_value(options).get_if<Value::Map>(); }

nb::object to_python(const Value& value) {
  return std::visit(
      []<class T>(const T& content) -> nb::object {
        if constexpr (std::is_same_v<T, std::monostate>) {
          return nb::none();
        } else if constexpr (std::is_same_v<T, Value::List>) {
          nb::list list;
          for (const Value& item : content) list.append(to_python(item));
          return list;
        } else if constexpr (std::is_same_v<T, Value::Map>) {
          nb::dict dict;
          for (const auto& [key, item] : content) dict[nb::cast(key)] = to_python(item);
          return dict;
        } else {
          return nb::cast(content);
        }
      },
      value.variant());
}

nb::list to_python(Table table) {
  constexpr std::array kinds = {"real", "integer", "flag", "series", "time", "text"};
  nb::list columns;
  for (Column& column : table.columns) {
    const nb::object values = column.kind == Column::Kind::real
                                  ? nb::cast(to_numpy(std::move(column.reals)))
                                  : nb::cast(to_numpy(std::move(column.integers)));
    columns.append(nb::make_tuple(column.name, kinds.at(static_cast<std::size_t>(column.kind)),
                                  values, column.labels));
  }
  return columns;
}

nb::list to_python(const Notes& notes) { return to_python(to_table(notes)); }

nb::list to_python(const std::vector<OptionInfo>& options) {
  Value::List list;
  for (const OptionInfo& option : options) {
    list.emplace_back(Value::Map{{"name", option.name},
                                 {"type", option.type},
                                 {"default", option.default_value},
                                 {"required", option.rule.is_required},
                                 {"choices", Value::list_of(option.rule.choices)},
                                 {"rule", option.rule.text()},
                                 {"help", option.help}});
  }
  return nb::list(to_python(Value(list)));
}

}  // namespace forepanel::bindings

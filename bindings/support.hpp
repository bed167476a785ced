#pragma once

// What every binding file shares: arrays without copies, values, tables and the released GIL.

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "forepanel/core/array.hpp"
#include "forepanel/core/options.hpp"
#include "forepanel/core/parallel.hpp"
#include "forepanel/core/table.hpp"
#include "forepanel/panel/note.hpp"

namespace forepanel::bindings {

namespace nb = nanobind;
using namespace nb::literals;

template <class T, std::size_t Rank = 1>
using Input = nb::ndarray<const T, nb::ndim<Rank>, nb::c_contig, nb::device::cpu>;

template <class T, std::size_t Rank>
using Output = nb::ndarray<nb::numpy, T, nb::ndim<Rank>>;

template <class T>
std::span<const T> span_of(const Input<T>& array) {
  return {array.data(), array.size()};
}

template <class T, Py_ssize_t... Extents>
View<const T, sizeof...(Extents)> view_of(
    const nb::ndarray<const T, nb::shape<Extents...>, nb::c_contig, nb::device::cpu>& array) {
  Shape<sizeof...(Extents)> shape{};
  for (std::size_t axis = 0; axis < shape.size(); ++axis) shape[axis] = array.shape(axis);
  return {array.data(), shape};
}

/// Hands the buffer of `owner` to NumPy. Needs the GIL, like every conversion here.
template <class T, std::size_t Rank, class Owner>
Output<T, Rank> hand_over(Owner owner, Shape<Rank> shape) {
  auto* kept = new Owner(std::move(owner));
  const nb::capsule capsule(kept, [](void* held) noexcept { delete static_cast<Owner*>(held); });
  return {kept->data(), Rank, shape.data(), capsule};
}

template <class T, std::size_t Rank>
Output<T, Rank> to_numpy(Array<T, Rank> array) {
  const Shape<Rank> shape = array.shape();
  return hand_over<T>(std::move(array), shape);
}

template <class T>
Output<T, 1> to_numpy(std::vector<T> values) {
  const Shape<1> shape{values.size()};
  return hand_over<T>(std::move(values), shape);
}

/// `(name, kind, values, labels)` for each column; `Labels.to_frame` makes a frame of it.
nb::list to_python(Table table);

/// The columns `id`, `code` and `message`.
nb::list to_python(const Notes& notes);

/// One dictionary for each option; `forepanel._options` makes signatures and help of them.
nb::list to_python(const std::vector<OptionInfo>& options);

nb::object to_python(const Value& value);

/// Reads None, numbers, text, mappings, sequences and their NumPy forms.
Value to_value(nb::handle object);
Value::Map to_options(const nb::dict& options);

/// Releases the GIL and lets Ctrl-C stop the work: `nb::call_guard<Work>()`, or `work(...)`.
class Work {
 public:
  Work();
  Work(const Work&) = delete;
  Work& operator=(const Work&) = delete;
  ~Work();

 private:
  Monitor monitor_;
  PyThreadState* thread_;
};

/// Holds the GIL within `Work`, to call back into Python.
class InPython {
 public:
  InPython();
  InPython(const InPython&) = delete;
  InPython& operator=(const InPython&) = delete;
  ~InPython();

 private:
  PyGILState_STATE before_{};
};

/// An object whose last copy any thread may drop, without the GIL.
std::shared_ptr<nb::object> share(nb::object object);

template <class Task>
auto work(const Task& task) {
  const Work guard;
  return task();
}

}  // namespace forepanel::bindings

#pragma once

// NumPy arrays of floats or doubles as `Reals` and back, without copies.

#include "forepanel/conformal/reals.hpp"
#include "support.hpp"

namespace forepanel::bindings {

using AnyInput = nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>;

/// Keeps the array alive. None gives an array that is not given.
inline Reals to_reals(nb::handle object) {
  if (object.is_none()) return {};
  const auto array = std::make_shared<AnyInput>(nb::cast<AnyInput>(object, false));
  const bool is_single = array->dtype() == nb::dtype<float>();
  require((is_single || array->dtype() == nb::dtype<double>()) && array->ndim() > 0,
          "expected an array of floats");
  return Reals::borrow({array, array->data()},
                       Reals::Extents(array->shape_ptr(), array->shape_ptr() + array->ndim()),
                       is_single);
}

/// With `Access = nb::ro`, for memory that the core still uses. None if the array is not given.
template <class... Access>
nb::object from_reals(const Reals& array) {
  if (!array.is_given()) return nb::none();
  const nb::capsule owner(new Reals(array),
                          [](void* held) noexcept { delete static_cast<Reals*>(held); });
  return nb::cast(nb::ndarray<nb::numpy, Access...>(
      const_cast<void*>(array.data()), array.rank(), array.shape().data(), owner, nullptr,
      array.is_single() ? nb::dtype<float>() : nb::dtype<double>()));
}

}  // namespace forepanel::bindings

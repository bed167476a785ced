#include "forepanel/core/memory.hpp"

#include <memory>

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace forepanel {

void prefer_huge_pages([[maybe_unused]] void* start, [[maybe_unused]] std::size_t bytes) {
#ifdef __linux__
  constexpr std::size_t huge_page = std::size_t{1} << 21U;
  if (std::align(huge_page, huge_page, start, bytes) != nullptr) {
    madvise(start, bytes - bytes % huge_page, MADV_HUGEPAGE);  // Only a hint, so it may fail.
  }
#endif
}

}  // namespace forepanel

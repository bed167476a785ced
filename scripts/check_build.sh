#!/usr/bin/env bash
# Builds a second copy of the project in build/NAME and runs the C++ and Python tests against it.
# `make test-clang`, `test-address` and `test-thread` call it with the environment's Python on PATH:
#   scripts/check_build.sh NAME [CMAKE OPTION...] [-- PYTEST OPTION...]
set -euo pipefail
cd "$(dirname "$0")/.."
build=$PWD/build/$1
shift
options=()
while (($#)) && [[ $1 != -- ]]; do options+=("$1"); shift; done
(($#)) && shift

# The package is copied, so that the development build keeps its own extension.
package=$build/python/forepanel
mkdir -p "$package"
find "$package" -name '*.py' -delete
tar -C python/forepanel --exclude '_core.*' --exclude __pycache__ -c . | tar -C "$package" -x
cmake -S . -B "$build" -G Ninja -DFOREPANEL_PYTHON=ON -DFOREPANEL_TESTS=ON \
  -DFOREPANEL_PACKAGE_DIR="$package" -DPython_EXECUTABLE="$(command -v python)" "${options[@]}"
cmake --build "$build" --target _core forepanel_tests

export UBSAN_OPTIONS=print_stacktrace=1
"$build/tests/cpp/forepanel_tests" --gtest_brief=1

# Python and its libraries keep memory until they exit, and their own locks are invisible. The
# allocators of Polars and PyArrow would start threads that the thread sanitizer does not know.
export ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1
export TSAN_OPTIONS=halt_on_error=1:ignore_noninstrumented_modules=1:die_after_fork=0
TSAN_OPTIONS+=:detect_deadlocks=0:report_thread_leaks=0
export _RJEM_MALLOC_CONF=background_thread:false JE_ARROW_MALLOC_CONF=background_thread:false

python=$(command -v python)
if [[ ${options[*]} == *FOREPANEL_SANITIZE* ]]; then
  cmake --build "$build" --target sanitized_python
  python+=-${build##*/}  # Beside the environment's interpreter, it finds the environment's packages.
  cp "$build/tests/sanitized/sanitized_python" "$python"
fi
PYTHONPATH=$build/python "$python" -m pytest -q --capture=sys \
  -o "pythonpath=$build/python . tests/python" "$@"

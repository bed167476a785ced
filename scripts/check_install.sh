#!/usr/bin/env bash
# Installs the project as its users do, away from the checkout, and runs the main job:
# from a wheel that is built from the source package, and from C++. Run `make test` first.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export PATH="$root/.venv/bin:$PATH"

cmake --install "$root/build/dev" --prefix "$work/prefix" --component library > /dev/null
cmake -S "$root/examples/cpp" -B "$work/cpp" -G Ninja -DCMAKE_PREFIX_PATH="$work/prefix" > /dev/null
cmake --build "$work/cpp" > /dev/null
"$work/cpp/forecast_routes" "$root/examples/routes.csv"

(cd "$root" && python -c "import scikit_build_core.build as b; b.build_sdist('$work')" > /dev/null)
python -m venv "$work/venv"
"$work/venv/bin/pip" wheel --quiet --no-deps --wheel-dir "$work" "$work"/forepanel-*.tar.gz
"$work/venv/bin/pip" install --quiet --no-compile "$work"/forepanel-*.whl
cd "$work"
venv/bin/forepanel forecast "$root/examples/routes.csv" --horizon 14 --out run
test -s run/forecast.csv

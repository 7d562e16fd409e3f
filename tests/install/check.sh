#!/usr/bin/env bash
# Installs the package read-only outside the checkout and runs smoke.py: from a git URL on the oldest
# Python with the lowest declared versions, and from a wheel on the newest Python with the newest.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
work=${1:-$(mktemp -d)}
uv=${UV:-uv}
cd "$work"
as_user=(env -u PYTHONPATH)
# A read-only folder does not bind root, unless it gives up that power.
if [ "$(id -u)" = 0 ]; then as_user+=(setpriv --bounding-set=-dac_override --inh-caps=-dac_override); fi

check() {
  local name=$1 python=$2
  shift 2
  micromamba create -q -y -p "$work/$name" -c conda-forge "python=$python" > /dev/null
  "$uv" pip install -q --python "$work/$name/bin/python" "$@"
  chmod -R a-w "$work/$name"/lib/python*/site-packages/resamplr
  XDG_CACHE_HOME="$work/$name/cache" "${as_user[@]}" "$work/$name/bin/python" "$root/tests/install/smoke.py"
  chmod -R u+w "$work/$name"/lib/python*/site-packages/resamplr
  echo "Installed and ran on Python $python: $name"
}

"$uv" build -q --wheel --out-dir "$work/dist" "$root"
check newest 3.14 "$work"/dist/*.whl
# Naming the project's file makes its bounds direct requirements, which are then taken at their lowest.
check oldest 3.11 --resolution lowest-direct -r "$root/pyproject.toml" "resamplr @ git+file://$root"

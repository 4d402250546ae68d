# Set-up for the other scripts, which source this file. Each step does nothing once it is done.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv=$root/.venv

# Install those of the named Debian packages that are missing.
need_packages() {
    if ! command -v apt-get >/dev/null; then
        return 0
    fi
    local package missing=() as_root=()
    for package in "$@"; do
        if [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null) != installed* ]]; then
            missing+=("$package")
        fi
    done
    if ((${#missing[@]} == 0)); then
        return 0
    fi
    if ((EUID != 0)); then
        if ! command -v sudo >/dev/null; then
            echo "Please run this as root first: apt-get install ${missing[*]}" >&2
            exit 1
        fi
        as_root=(sudo)
    fi
    echo "Installing ${missing[*]}" >&2
    "${as_root[@]}" apt-get update -qq >&2
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qq -y --no-install-recommends "${missing[@]}" >&2
}

# Set the array `apt` to an apt-get for arm64 that keeps all its state in the given folder.
use_arm64_apt() {
    mkdir -p "$1/lists/partial" "$1/cache/archives/partial"
    touch "$1/status"
    apt=(apt-get -qq -o "Dir::State::Lists=$1/lists" -o "Dir::State::status=$1/status"
        -o "Dir::Cache=$1/cache" -o APT::Architecture=arm64 -o APT::Architectures=arm64
        -o "APT::Sandbox::User=$(id -un)")
    "${apt[@]}" update
}

# What the installed clgen needs to run kernels on the CPU. pip brings PoCL only on x86-64, and that
# one is too old for the newest CPUs.
need_cpu_device() {
    command -v ld >/dev/null || need_packages binutils
    if [[ -f $venv/.has-device ]]; then
        return 0
    fi
    "$venv/bin/python" - <<'END' || need_packages pocl-opencl-icd
from clgen.runtime import list_devices, pocl
cpus = [device.handle for device in list_devices() if device.kind == "cpu"]
raise SystemExit(all(map(pocl.is_too_old, cpus)))
END
    touch "$venv/.has-device"
}

make_venv() {
    python3 -c 'import ensurepip' 2>/dev/null || need_packages python3 python3-venv
    if ! python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
        echo "clgen needs Python 3.11 or later as python3." >&2
        exit 1
    fi
    python3 -m venv "$venv"
}

# Install this checkout in .venv, with an extra if one is named. Redone when pyproject.toml changes
# or the checkout moves.
need_clgen() {
    local extra=${1:-}
    local stamp=$venv/.installed${extra:+-$extra}
    local state
    state="$root $(cksum <"$root/pyproject.toml")"
    if [[ -x $venv/bin/python && -f $stamp && $(<"$stamp") == "$state" ]]; then
        return 0
    fi
    echo "Installing clgen in $venv" >&2
    "$venv/bin/python" -m pip --version >/dev/null 2>&1 || make_venv
    (cd "$root" && "$venv/bin/python" -m pip install --quiet --disable-pip-version-check \
        --editable ".${extra:+[$extra]}" >&2)
    echo "$state" | tee "$stamp" >"$venv/.installed"
}

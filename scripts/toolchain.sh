# Sourced by the other scripts. Picks where the toolchain comes from, and puts it on the path:
# Debian's packages on Debian 12, and else conda-forge's. TILEWRIGHT_TOOLCHAIN overrides the choice.

cache=${XDG_CACHE_HOME:-${HOME:-/tmp}/.cache}/tilewright
system=$(. /etc/os-release 2>/dev/null && echo "$ID ${VERSION_ID:-}") || true
toolchain=${TILEWRIGHT_TOOLCHAIN:-$([[ $system == "debian 12" ]] && echo debian || echo conda)}
case $toolchain in
  debian) ;;
  conda) export PATH=$cache/conda/bin:$PATH CMAKE_PREFIX_PATH=$cache/conda ;;
  *) echo "TILEWRIGHT_TOOLCHAIN is '$toolchain'; set it to debian or conda" >&2; exit 2 ;;
esac

# What every build takes from conda-forge. The mutex picks GCC's OpenMP runtime over LLVM's.
conda_compilers=(
  clangxx=22.1.0 llvmdev=22.1.0 lld=22.1.0 sysroot_linux-64=2.28 '_openmp_mutex=*=*_gnu'
  ccache cmake ninja cli11 fmt nlohmann_json libxml2-devel zlib
)

# conda_has PREFIX PACKAGE...
conda_has() {
  local package
  for package in "${@:2}"; do grep -qsxF "$package" "$1/requested.txt" || return 1; done
}

# conda_install PREFIX PACKAGE...
conda_install() {
  conda_has "$@" && return
  local program verb=create
  program=$(type -P micromamba mamba conda | head -n 1) || true
  if [[ -z $program ]]; then
    echo "This takes its toolchain from conda-forge. Install micromamba, mamba or conda," \
      "and run it again." >&2
    exit 1
  fi
  [[ ! -d $1/conda-meta ]] || verb=install
  echo "Installing ${*:2} into $1" >&2
  "$program" $verb --yes --prefix "$1" --override-channels -c conda-forge "${@:2}" >&2
  printf '%s\n' "${@:2}" >>"$1/requested.txt"
}

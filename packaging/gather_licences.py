"""Prints the licences of the code that a portable build links in or bundles, given its prefix."""

import importlib.metadata
import json
import sys
from collections.abc import Iterator
from pathlib import Path

CONDA_PACKAGES = {
    "LLVM": "llvmdev",
    "LLD": "lld",
    "Protocol Buffers": "libprotobuf",
    "zlib": "zlib",
    "Zstandard": "zstd-static",
    "fmt": "fmt",
    "CLI11": "cli11",
    "JSON for Modern C++": "nlohmann_json",
}


def licences(prefix: Path) -> Iterator[tuple[str, list[str]]]:
    records = (json.loads(file.read_text()) for file in prefix.glob("conda-meta/*.json"))
    installed = {record["name"]: record for record in records}

    def folder_of(name: str) -> Path:
        return Path(installed[name]["extracted_package_dir"], "info/licenses")

    for title, name in CONDA_PACKAGES.items():
        texts = [file.read_text() for file in sorted(folder_of(name).rglob("*")) if file.is_file()]
        yield f"{title} {installed[name]['version']}", texts

    # GCC's packages have only the exception. The linker's has the licence that it amends.
    exception = prefix / "share/licenses/gcc-libs/RUNTIME.LIBRARY.EXCEPTION"
    yield (
        f"libstdc++, libgcc and libgomp of GCC {installed['libgomp']['version']}, as conda-forge "
        "builds them.\nTheir source is at https://gcc.gnu.org.",
        [exception.read_text(), (folder_of("ld_impl_linux-64") / "COPYING3").read_text()],
    )
    xgboost = prefix / "sources/xgboost/cpp_src"
    yield "XGBoost", [(xgboost / "LICENSE").read_text()]
    yield "dmlc-core", [(xgboost / "dmlc-core/LICENSE").read_text()]
    nanobind = {file.name: file for file in importlib.metadata.files("nanobind") or []}
    yield "nanobind", [nanobind["LICENSE"].read_text()]
    yield "robin-map, inside nanobind", [nanobind["robin_map.h"].read_text().partition("*/")[0]]


def main() -> None:
    print("Tilewright's portable packages contain the following works.")
    for title, texts in licences(Path(sys.argv[1])):
        if not texts:
            sys.exit(f"found no licence for {title}")
        print(f"\n{'=' * 80}\n{title}\n{'=' * 80}", *texts, sep="\n\n")


if __name__ == "__main__":
    main()

"""Each way to install, used in a folder outside the checkout."""

import shutil
import subprocess
import sys

import pytest
from support import BUILD, EXAMPLE, SOURCE, has_warnings_as_errors, on_path, shell

IS_RIGHT = "0 of its values differ"
COMPILE_AND_RUN = """
    tilewright compile model.onnx -o out/conv_sigmoid
    cc -O2 -I out main.c out/conv_sigmoid.a -fopenmp -lm -o main && ./main
"""


@pytest.fixture
def example(tmp_path):
    return shutil.copytree(EXAMPLE, tmp_path / "a project")


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """It is moved after installing, so nothing can depend on where it was."""
    folder = tmp_path_factory.mktemp("installed")
    shell(f"cmake --install {BUILD} --prefix first && mv first second", folder)
    return folder / "second"


@pytest.mark.skipif(not shutil.which("dpkg-shlibdeps"), reason="dpkg-dev is not installed")
def test_the_deb(tmp_path, example):
    shell(f"cpack --config {BUILD}/CPackConfig.cmake -B . && dpkg-deb -x *.deb root", tmp_path)
    needs = shell("dpkg-deb --field *.deb Depends", tmp_path)
    assert all(package in needs for package in ("libllvm22", "libxgboost0", "libgomp1"))
    assert IS_RIGHT in shell(COMPILE_AND_RUN, example, PATH=on_path(tmp_path / "root/usr/bin"))


def test_nothing_installed_names_the_checkout_or_the_build(prefix):
    text = shell("readelf -d bin/tilewright lib*/libtilewright.so; cat lib*/cmake/*/*", prefix)
    assert "libLLVM" in text
    assert f"{SOURCE}/" not in text and f"{BUILD}/" not in text


def test_a_cmake_project(prefix, example):
    script = (
        f"cmake -S . -B build -DCMAKE_PREFIX_PATH={prefix} && cmake --build build && build/main"
    )
    assert IS_RIGHT in shell(script, example)


@pytest.mark.parametrize(
    ("generator", "keywords"), [("Ninja", ""), ("Unix Makefiles", "SHARED"), ("Ninja", "TARGET c")]
)
def test_a_library_follows_its_model_its_weights_and_its_records(
    prefix, tmp_path, generator, keywords
):
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.21)
        project(User C)
        find_package(Tilewright 0.1 REQUIRED)
        tilewright_add_library(net MODEL net.te DB records.jsonl DIMS N=1 {keywords})
        add_executable(main main.c)
        target_link_libraries(main PRIVATE net)""")
    (tmp_path / "main.c").write_text("""
        #include <stdio.h>
        #include "net.h"
        int main(void) { float x = 5, y; net_run(net_create(1), &x, &y); printf("y=%g\\n", y); }""")
    model = 'input x: f32[N]\nconst w = load("my w.npy")\noutput y = x {} w\n'
    save = f"{sys.executable} -c \"import numpy; numpy.save('my w.npy', numpy.float32([{{}}]))\""

    def after(change):
        return shell(f"{change}; cmake --build build; build/main", tmp_path)

    (tmp_path / "net.te").write_text(model.format("*"))
    shell(
        f"touch records.jsonl; cmake -B build -G '{generator}' -DCMAKE_PREFIX_PATH={prefix}",
        tmp_path,
    )
    assert "y=10" in after(save.format(2))
    assert "Compiling the model" not in after("true")
    assert "y=15" in after(save.format(3))
    (tmp_path / "net.te").write_text(model.format("+"))
    assert "y=8" in after("true")
    assert "Compiling the model" in after("echo >> records.jsonl")


def test_a_library_with_a_set_input_and_a_state(prefix, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text("""
        cmake_minimum_required(VERSION 3.21)
        project(User C)
        find_package(Tilewright 0.1 REQUIRED)
        tilewright_add_library(net MODEL net.te SET step=3 STATE new_*=old_*)
        add_executable(main main.c)
        target_link_libraries(main PRIVATE net)""")
    (tmp_path / "net.te").write_text("""
        input step: f32[1]
        input old_sum: f32[1]
        output new_sum = old_sum + step
        output y = new_sum * new_sum""")
    (tmp_path / "main.c").write_text("""
        #include <stdio.h>
        #include "net.h"
        int main(void) {
          net_context *context = net_create(1);
          for (int call = 0; call < 3; ++call) {
            float y;
            if (call == 2) net_reset(context);
            net_run(context, &y);
            printf("y=%g ", y);
          }
        }""")
    script = f"cmake -B build -DCMAKE_PREFIX_PATH={prefix}; cmake --build build; build/main"
    assert "y=9 y=36 y=9" in shell(script, tmp_path)


def test_the_cpp_interface_with_the_default_compiler(prefix, tmp_path):
    lesson = (SOURCE / "examples/2_jit/main.cpp").read_text()
    (tmp_path / "main.cpp").write_text(
        lesson.replace('"driver/tilewright.h"', "<tilewright/tilewright.h>")
    )
    (tmp_path / "CMakeLists.txt").write_text("""
        cmake_minimum_required(VERSION 3.21)
        project(User CXX)
        find_package(Tilewright REQUIRED)
        add_executable(main main.cpp)
        target_link_libraries(main PRIVATE Tilewright::tilewright)""")
    shell(f"cmake -B build -DCMAKE_PREFIX_PATH={prefix} && cmake --build build", tmp_path)
    assert shell("build/main", tmp_path)


def test_a_wheel_from_git(tmp_path, example):
    werror = "ON" if has_warnings_as_errors() else "OFF"
    script = f"""
        mkdir repository
        git -C {SOURCE} ls-files -z --cached --others --exclude-standard |
            tar -C {SOURCE} --null --ignore-failed-read -cT - | tar -xC repository
        (cd repository; git init -q; git add -A; git -c user.name=t -c user.email=t commit -qm all)
        {sys.executable} -m venv venv
        venv/bin/pip wheel -q --no-deps --config-settings cmake.define.TILEWRIGHT_WERROR={werror} \
            git+file://$PWD/repository
        rm -rf repository
        venv/bin/pip install -q tilewright-*.whl
    """
    shell(script, tmp_path, PYTHONPATH="")
    call = """python -c "
import importlib.resources, numpy, tilewright
assert (importlib.resources.files(tilewright) / '_core.pyi').is_file()
x = numpy.ones((1, 3, 224, 224), 'float32')
in_memory = tilewright.Pipeline.load('model.onnx').jit()
assert (tilewright.load('out/conv_sigmoid.so')(x) == in_memory(x)).all()"
    """
    path = on_path(tmp_path / "venv/bin")
    assert IS_RIGHT in shell(COMPILE_AND_RUN + call, example, PATH=path, PYTHONPATH="")


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        ("-DTILEWRIGHT_CLANGXX=", ["Clang 22"]),
        ("-DCMAKE_DISABLE_FIND_PACKAGE_fmt=1 -DCMAKE_DISABLE_FIND_PACKAGE_LLD=1", ["fmt", "LLD"]),
    ],
)
def test_configuring_names_all_that_is_missing(tmp_path, flags, named):
    command = ["cmake", "-S", SOURCE, "-B", tmp_path, *flags.split()]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode != 0
    assert all(each in done.stderr for each in [*named, "scripts/install-deps build"])

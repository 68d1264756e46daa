#!/usr/bin/env bash
# The Python package: the cases of tests/python, and pip.
# shellcheck source=../support/test.sh
source "$(dirname "$0")/../support/test.sh"

needs_package() {
    [[ -z ${NVT_SANITIZE:-} ]] || skip "Python is not built with the sanitizer"
    [[ -e $NVT_BUILD/python/nvtranscode/_native.abi3.so ]] || skip "the headers of Python or DLPack were not found"
    needs ffmpeg ffprobe
}

# Sets the array pytest.
find_pytest() {
    local python
    needs_package
    export PYTHONPATH=$NVT_BUILD/python PYTHONDONTWRITEBYTECODE=1
    # Else Python may load the system's OpenSSL first, which is too old for an FFmpeg from elsewhere.
    LD_LIBRARY_PATH=$(dirname "$(ldd "$NVT_BUILD/libnvtranscode.so" | awk '/libavcodec/ { print $3 }')")
    export LD_LIBRARY_PATH
    for python in python3 /usr/bin/python3; do
        pytest=("$python" -m pytest -q -p no:cacheprovider --basetemp "$PWD/cases")
        if "$python" -c 'import numpy, PIL, pytest' 2>/dev/null; then return; fi
    done
    skip "NumPy, Pillow or pytest is not installed"
}

test_arrays_on_the_host() {
    find_pytest
    "${pytest[@]}" "$NVT_SOURCE/tests/python"
}

test_tensors_on_a_gpu() {
    find_pytest
    simulate --cards rtx4090,l4 "${pytest[@]}" "$NVT_SOURCE/tests/python/simulated_gpu.py"
}

# writes_a_video ENVIRONMENT
writes_a_video() {
    "$1/bin/python" -c 'import nvtranscode as nvt
nvt.write_video("out.mp4", [bytes(64 * 48 * 3)] * 5, input_size="64x48", overwrite=True)
print(nvt.__version__, *(line for line in open("/proc/self/maps") if "libnvtranscode" in line))' >stdout
    expect_match "/$1/lib/.*/nvtranscode/libnvtranscode" stdout
    expect_equal "$(ffprobe -v error -show_entries stream=nb_frames -of csv=p=0 out.mp4)" 5 "the count of frames"
}

test_pip_installs_from_git_and_from_a_wheel() {
    slow_case "it builds the project anew"
    needs_package
    needs git
    local tools
    git -C "$NVT_SOURCE" rev-parse HEAD >/dev/null || skip "the source is no git repository"
    tools=$("$NVT_SOURCE/scripts/conda-env" python) || skip "conda-forge's Python 3.9 and scikit-build-core cannot be had"
    export PIP_NO_INDEX=1 PIP_QUIET=1 PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
    SKBUILD_CMAKE_BUILD_TYPE=$(rounds None Release)
    export SKBUILD_CMAKE_BUILD_TYPE
    "$tools/bin/python" -m venv --without-pip --system-site-packages from-git
    from-git/bin/python -m pip wheel --no-build-isolation "git+file://$NVT_SOURCE"
    from-git/bin/python -m pip install nvtranscode-*-cp39-abi3-*.whl
    writes_a_video from-git
    # The same wheel serves a later Python.
    python3 -m venv --without-pip from-wheel
    "$tools/bin/python" -m pip --python from-wheel/bin/python install nvtranscode-*.whl
    writes_a_video from-wheel
}

run_tests "$@"

#!/usr/bin/env bash
# What a user gets from cmake --install, the Debian package and FetchContent.
# shellcheck source=../support/test.sh
source "$(dirname "$0")/../support/test.sh"

needs_plain_build() {
    [[ -z ${NVT_SANITIZE:-} ]] || skip "programs without the sanitizer cannot load this build"
    needs cmake cc pkg-config ffmpeg
}

# A build without optimisation takes a third of the time.
clone_source() {
    slow_case "it builds the project anew"
    CMAKE_BUILD_TYPE=$(rounds None RelWithDebInfo)
    export CMAKE_BUILD_TYPE
    needs_plain_build
    needs git
    git clone --quiet "file://$NVT_SOURCE" source || skip "the source is no git repository"
}

# quietly COMMAND...
quietly() {
    "$@" >log 2>&1 || fail "failed: $*"$'\n'"$(tail -n 40 log)"
}

# expect_like VIDEO REFERENCE...: the same pictures, within 30 dB.
expect_like() {
    local psnr
    psnr=$(ffmpeg -nostdin -i "$1" "${@:2}" -lavfi '[0]settb=1,setpts=N[a];[1]settb=1,setpts=N[b];[a][b]psnr' -f null - 2>&1 |
        sed -n 's/.* min:\([0-9]*\).*/\1/p')
    ((${psnr:-0} >= 30)) || fail "$1 is ${psnr:-nowhere near} dB from its input"
}

expect_sample_works() {
    [[ -e raw.nv12 ]] || ffmpeg -v error -f lavfi -i testsrc2=1280x720 -frames:v 2 -pix_fmt nv12 -f rawvideo raw.nv12
    "$1" <raw.nv12 >sample.h264
    expect_like sample.h264 -s 1280x720 -pix_fmt nv12 -f rawvideo -i raw.nv12
}

# build_app SAMPLE CMAKE-LINE...: as app/build/app.
build_app() {
    mkdir app
    cp "$1" app/app.c
    printf '%s\n' 'cmake_minimum_required(VERSION 3.22)' 'project(app C)' "${@:2}" 'add_executable(app app.c)' \
        'target_link_libraries(app PRIVATE nvtranscode::nvtranscode)' >app/CMakeLists.txt
    quietly cmake -S app -B app/build
    quietly cmake --build app/build --parallel "$(nproc)"
}

expect_library_works() {
    local prefix=$1 sample=$1/share/doc/nvtranscode/samples/encode_host.c flags
    libdir=$(dirname "$(find "$prefix" -name libnvtranscode.so)")
    read -ra flags < <(PKG_CONFIG_PATH=$libdir/pkgconfig pkg-config --cflags --libs nvtranscode)
    cc "$sample" -o sample "${flags[@]}" "-Wl,-rpath,$libdir"
    expect_sample_works ./sample
    CMAKE_PREFIX_PATH=$prefix build_app "$sample" 'find_package(nvtranscode 0.1 REQUIRED)'
    expect_sample_works app/build/app
}

expect_prefix_works() {
    local prefix=$1 libdir
    ffmpeg -v error -f lavfi -i testsrc2=320x180:d=0.4 -f lavfi -i sine=d=0.4 -c:v mpeg4 -q:v 2 in.mp4
    "$prefix/bin/nvtranscode" -i in.mp4 -o out.mp4 --quiet --preset "$prefix/share/nvtranscode/presets/archive.ini"
    expect_like out.mp4 -i in.mp4
    ldd "$prefix/bin/nvtranscode" >libraries
    expect_match "libnvtranscode.so.0 => $prefix/" libraries
    expect_library_works "$prefix"
    grep -rIlF -e "$NVT_BUILD" -e "$NVT_SOURCE" "$prefix" && fail "those files name the build's folders"
    expect_match '^d /dev/shm/nvtranscode 1777 ' "$prefix/lib/tmpfiles.d/nvtranscode.conf"

    [[ -e $NVT_BUILD/gst/libgstnvtranscode.so ]] || return 0
    GST_PLUGIN_SYSTEM_PATH_1_0='' GST_PLUGIN_PATH_1_0=$libdir/gstreamer-1.0 GST_REGISTRY_1_0=$PWD/registry \
        gst-inspect-1.0 nvth264enc >element
    expect_match "Filename +$libdir/gstreamer-1.0/" element
}

# complete_words WORD...: what the completion offers for the last.
complete_words() {
    # shellcheck disable=SC2016 # for the other shell
    bash -c 'source "$0"; COMP_WORDS=(nvtranscode "$@") COMP_CWORD=$#; _nvtranscode; echo "${COMPREPLY[*]}"' \
        "$NVT_BUILD/src/reference/completion.bash" "$@"
}

test_completion() {
    touch film.mp4 lossy.ini
    expect_equal "$(complete_words se)" selftest
    expect_equal "$(complete_words --bitr)" --bitrate
    expect_equal "$(complete_words --no-scene)" --no-scenecut
    expect_equal "$(complete_words --codec h)" "h264 hevc"
    expect_equal "$(complete_words --codec = a)" av1
    expect_equal "$(complete_words --preset los)" "lossless lossy.ini"
    expect_equal "$(complete_words -i f)" film.mp4
    expect_equal "$(complete_words --gop '')" ""
    expect_equal "$(complete_words status --p)" --prometheus
}

test_man_page_has_every_flag() {
    needs groff
    local flag
    groff -man -ww -Tascii -P-cbou -rLL=300n "$NVT_BUILD/src/reference/nvtranscode.1" >page 2>warnings
    expect_equal "$(cat warnings)" "" "groff's warnings"
    nvtranscode --help all | sed -nE 's/^  (-., )?(--[^ ]+).*/\2/p' | sed 's/\[no-\]//' >flags
    expect_lines 60 flags
    while read -r flag; do
        expect_match "^ +(-., )?--(\[no-\])?${flag#--}( |$)" page
    done <flags
}

test_installed_tree_works_after_a_move() {
    needs_plain_build
    quietly cmake --install "$NVT_BUILD" --prefix "$PWD/first"
    mv first prefix
    expect_prefix_works "$PWD/prefix"
}

test_debian_package() {
    needs_plain_build
    needs cpack dpkg-deb dpkg-shlibdeps file
    [[ $(ldd "$NVT_BUILD/libnvtranscode.so" | grep libavcodec) =~ '=> '(/usr)?/lib/ ]] ||
        skip "this build's FFmpeg is not the distribution's"
    quietly cpack --config "$NVT_BUILD/CPackConfig.cmake" -B "$PWD/package"
    dpkg-deb --field package/nvtranscode_*.deb Depends >depends
    for library in libavcodec libavformat libswscale libinih libc6; do
        expect_match "(^|, )$library" depends
    done
    expect_no_match 'nvidia|cuda|cunit|nvtranscode' depends
    dpkg-deb --extract package/nvtranscode_*.deb root
    expect_prefix_works "$PWD/root/usr"
    [[ ! -e $NVT_BUILD/gst/libgstnvtranscode.so || -e root$(pkg-config --variable=pluginsdir gstreamer-1.0) ]] ||
        fail "the plugin is not where GStreamer looks"
}

# hide_modules PATTERN: pkg-config no longer finds them.
hide_modules() {
    local folders
    IFS=: read -ra folders <<<"${PKG_CONFIG_PATH:-}:$(pkg-config --variable=pc_path pkg-config)"
    mkdir modules
    find "${folders[@]}" -maxdepth 1 -name '*.pc' 2>/dev/null | grep -vE "/($1)[^/]*$" | xargs cp -nst modules || true
    export PKG_CONFIG_LIBDIR=$PWD/modules PKG_CONFIG_PATH=
}

# install_clone CMAKE-OPTION...: into prefix/, and leaves neither source nor build.
install_clone() {
    quietly cmake -S source -B source/build "-DCMAKE_INSTALL_PREFIX=$PWD/prefix" "$@"
    quietly cmake --build source/build --parallel "$(nproc)"
    quietly cmake --install source/build
    rm -rf source
}

test_clone_builds_without_the_tests_libraries() {
    clone_source
    hide_modules 'cunit|aom'
    install_clone
    expect_prefix_works "$PWD/prefix"
}

test_encoder_alone() {
    clone_source
    local libdir
    hide_modules 'libavformat|gstreamer'
    expect_status 1 cmake -S source -B refused
    expect_match NVT_WITH_JOBS=OFF stderr
    install_clone -DNVT_WITH_JOBS=OFF
    expect_library_works "$PWD/prefix"
    ldd prefix/bin/nvtranscode >libraries
    expect_no_match 'libavformat|libgst' libraries
    expect_status 1 prefix/bin/nvtranscode -i demo: -o demo.mp4
    expect_match 'encoder alone' stderr
    quietly simulate prefix/bin/nvtranscode selftest --codec h264
}

test_fetch_content() {
    clone_source
    build_app source/samples/encode_host.c 'include(FetchContent)' \
        "FetchContent_Declare(nvtranscode GIT_REPOSITORY file://$PWD/source GIT_TAG $(git -C source rev-parse HEAD))" \
        'FetchContent_MakeAvailable(nvtranscode)'
    expect_sample_works app/build/app
    [[ ! -e app/build/_deps/nvtranscode-build/tests ]] || fail "the tests were built for another project"
}

run_tests "$@"

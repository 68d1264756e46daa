# Finds the libraries, and sets NVT_TESTS_POSSIBLE if the tests' are there too.
find_package(Threads REQUIRED)
find_package(PkgConfig)
set(NVT_APT_GET "On Debian and Ubuntu this installs all that the library needs:\n  sudo apt-get install pkg-config clang "
    "libffmpeg-nvenc-dev libavcodec-dev libavformat-dev libswscale-dev libswresample-dev libinih-dev")
if(NOT PkgConfig_FOUND)
    message(FATAL_ERROR "pkg-config was not found. " ${NVT_APT_GET})
endif()

pkg_check_modules(AVCODEC QUIET IMPORTED_TARGET libavcodec libavutil libswscale)
if(NOT AVCODEC_FOUND)
    message(FATAL_ERROR "The libraries of FFmpeg 4.4 or later were not found. Install libavcodec-dev and "
        "libswscale-dev (Debian, Ubuntu) or their equivalents, or put an FFmpeg's lib/pkgconfig in PKG_CONFIG_PATH. "
        ${NVT_APT_GET})
elseif(AVCODEC_libavcodec_VERSION VERSION_LESS 58.134)
    unset(AVCODEC_FOUND CACHE) # so that the next run looks again
    message(FATAL_ERROR "FFmpeg 4.4 or later (libavcodec 58.134) is needed, and this is libavcodec "
        "${AVCODEC_libavcodec_VERSION}. Install a newer libavcodec-dev, as Ubuntu 22.04 and Debian 12 have, or put a "
        "newer FFmpeg's lib/pkgconfig in PKG_CONFIG_PATH.")
endif()
pkg_check_modules(INIH IMPORTED_TARGET inih)
if(NOT INIH_FOUND)
    message(FATAL_ERROR "inih, which reads presets, was not found. " ${NVT_APT_GET})
endif()
if(NVT_WITH_JOBS)
    pkg_check_modules(AVFORMAT IMPORTED_TARGET libavformat libswresample)
    if(NOT AVFORMAT_FOUND)
        message(FATAL_ERROR "Transcoding files needs libavformat and libswresample. "
            "Install libavformat-dev and libswresample-dev, or build the encoder alone with -DNVT_WITH_JOBS=OFF. "
            ${NVT_APT_GET})
    endif()
    pkg_check_modules(EBUR128 QUIET IMPORTED_TARGET libebur128>=1.2)
    if(NOT EBUR128_FOUND)
        message(STATUS "libebur128 was not found: the option loudness is left out")
    endif()
    # Without these, the options that need them say so.
    pkg_check_modules(AVFILTER libavfilter)
    pkg_check_modules(ASS IMPORTED_TARGET libass>=0.15)
endif()

set(NVT_TESTS_POSSIBLE OFF)
if(PROJECT_IS_TOP_LEVEL AND NVT_WITH_JOBS)
    pkg_check_modules(NVT_TEST_LIBRARIES QUIET cunit aom)
    if(NVT_TEST_LIBRARIES_FOUND)
        set(NVT_TESTS_POSSIBLE ON)
    elseif(NOT DEFINED NVT_BUILD_TESTS)
        message(STATUS "CUnit or libaom was not found: the tests are left out")
    endif()
endif()

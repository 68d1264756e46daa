# Finds the libraries, and sets NVT_TESTS_POSSIBLE if the tests' are there too.
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)

pkg_check_modules(AVCODEC REQUIRED IMPORTED_TARGET libavcodec>=59 libavutil libswscale)
pkg_check_modules(INIH REQUIRED IMPORTED_TARGET inih)
if(NVT_WITH_JOBS)
    pkg_check_modules(AVFORMAT IMPORTED_TARGET libavformat libswresample)
    if(NOT AVFORMAT_FOUND)
        message(FATAL_ERROR "Transcoding files needs libavformat and libswresample. "
            "Install them, or build the encoder alone with -DNVT_WITH_JOBS=OFF.")
    endif()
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

# Finds the sets of ffnvcodec headers. NVENC's structs change layout between versions, so whatever speaks NVENC is
# compiled once for each set.
#
#   NVT_NVENC_APIS              the versions found as major * 100 + minor, newest first: 1300;1101
#   nvt_use_headers(target api) lets a target include <ffnvcodec/...> of that version
#   NVT_NEWEST_API              the set for code that needs only CUDA's types

set(NVT_EXTRA_HEADER_DIRS "" CACHE STRING "Further folders that hold an ffnvcodec/ of another version")

pkg_check_modules(FFNVCODEC ffnvcodec>=11.1)
if(NOT FFNVCODEC_FOUND)
    message(FATAL_ERROR "NVENC's headers, ffnvcodec 11.1 or later, were not found. " ${NVT_APT_GET})
endif()

set(NVT_NVENC_APIS "")
foreach(dir ${FFNVCODEC_INCLUDEDIR} ${NVT_EXTRA_HEADER_DIRS})
    if(NOT EXISTS "${dir}/ffnvcodec/nvEncodeAPI.h")
        message(FATAL_ERROR "${dir} holds no ffnvcodec/nvEncodeAPI.h; correct NVT_EXTRA_HEADER_DIRS")
    endif()
    file(STRINGS "${dir}/ffnvcodec/nvEncodeAPI.h" lines REGEX "^#define NVENCAPI_(MAJOR|MINOR)_VERSION")
    string(REGEX MATCH "MAJOR_VERSION +([0-9]+).*MINOR_VERSION +([0-9]+)" lines "${lines}")
    math(EXPR api "${CMAKE_MATCH_1} * 100 + ${CMAKE_MATCH_2}")
    if(NOT api IN_LIST NVT_NVENC_APIS)
        list(APPEND NVT_NVENC_APIS ${api})
        # A folder of its own, so that this set wins over one that lies beside FFmpeg's headers.
        file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/headers/${api})
        file(CREATE_LINK "${dir}/ffnvcodec" ${PROJECT_BINARY_DIR}/headers/${api}/ffnvcodec SYMBOLIC)
    endif()
endforeach()
list(SORT NVT_NVENC_APIS COMPARE NATURAL ORDER DESCENDING)
list(GET NVT_NVENC_APIS 0 NVT_NEWEST_API)
message(STATUS "NVENC API versions: ${NVT_NVENC_APIS}")

function(nvt_use_headers target api)
    target_include_directories(${target} SYSTEM BEFORE PRIVATE ${PROJECT_BINARY_DIR}/headers/${api})
endfunction()

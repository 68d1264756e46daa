# Every file in unit/ and system/ is a test named after it; docs/contributing.md describes them.
pkg_check_modules(CUNIT REQUIRED IMPORTED_TARGET cunit)

file(GLOB sources CONFIGURE_DEPENDS support/*.c)
add_library(nvt_test_support STATIC ${sources})
target_include_directories(nvt_test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(nvt_test_support PUBLIC PkgConfig::CUNIT PkgConfig::AVCODEC PkgConfig::AVFORMAT
    Threads::Threads ${CMAKE_DL_LIBS} m)
nvt_use_headers(nvt_test_support ${NVT_NEWEST_API})

set(sanitizer_options
    # GCC guesses the bounds of a loaded library's thread-local storage, and a wrong guess crashes the leak check.
    ASAN_OPTIONS=intercept_tls_get_addr=0
    LSAN_OPTIONS=suppressions=${CMAKE_CURRENT_SOURCE_DIR}/support/leaks.supp:print_suppressions=0
    # FFmpeg is not instrumented, so the atomic counts that order its own threads are unseen.
    TSAN_OPTIONS=ignore_noninstrumented_modules=1)

# At full length, the sweeps and the rate suite take many minutes each.
if("$ENV{NVT_TEST_LONG}" STREQUAL "1")
    set(test_timeout 14400)
else()
    set(test_timeout 600)
endif()

# nvt_add_test(NAME COMMAND...)
function(nvt_add_test name)
    add_test(NAME ${name} COMMAND ${ARGN})
    set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT ${test_timeout}
        ENVIRONMENT "NVT_BUILD=${PROJECT_BINARY_DIR};NVT_SOURCE=${PROJECT_SOURCE_DIR};NVT_SANITIZE=${NVT_SANITIZE};${sanitizer_options}")
endfunction()

# A program in bin/ for each C file of a folder.
function(nvt_add_programs folder library)
    file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.c)
    foreach(source IN LISTS sources)
        cmake_path(GET source STEM name)
        add_executable(${folder}_${name} ${source})
        target_link_libraries(${folder}_${name} PRIVATE nvt_test_support ${library})
        nvt_use_headers(${folder}_${name} ${NVT_NEWEST_API})
        set_target_properties(${folder}_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
        if(folder MATCHES "^(unit|system)$")
            nvt_add_test(${folder}/${name} ${folder}_${name})
        endif()
    endforeach()
endfunction()

nvt_add_programs(unit nvt_layers)
nvt_add_programs(system nvtranscode)
nvt_add_programs(tools nvtranscode)
nvt_add_programs(bench nvtranscode)
set_target_properties(bench_driver_start PROPERTIES LINK_LIBRARIES "${CMAKE_DL_LIBS}") # it must load nothing else
foreach(name camera compare viewer)
    target_include_directories(tools_${name} PRIVATE ${PROJECT_SOURCE_DIR}/src) # for av_compat.h
endforeach()

file(GLOB scripts CONFIGURE_DEPENDS system/*.sh)
foreach(script IN LISTS scripts)
    cmake_path(GET script STEM name)
    nvt_add_test(system/${name} bash ${script})
endforeach()

add_subdirectory(simulator)
add_subdirectory(gstreamer)
add_subdirectory(fuzz)

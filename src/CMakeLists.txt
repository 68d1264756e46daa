# The layers go into one static archive, which unit tests link to reach what the shared library hides.
file(GLOB sources CONFIGURE_DEPENDS
    core/*.c bitstream/*.c driver/*.c gpu/*.c convert/*.c scheduler/*.c scheduler/ledger/*.c monitor/*.c
    backend/*.c backend/cuda/*.c backend/software/*.c encoder/*.c selftest/*.c)
add_library(nvt_layers STATIC ${sources})
target_include_directories(nvt_layers PUBLIC ${PROJECT_SOURCE_DIR}/include ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(nvt_layers PUBLIC PkgConfig::AVCODEC PkgConfig::INIH Threads::Threads ${CMAKE_DL_LIBS} m)
nvt_use_headers(nvt_layers ${NVT_NEWEST_API})

if(NVT_WITH_JOBS)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS transcode/*.c)
    list(FILTER sources EXCLUDE REGEX "/no_jobs.c$")
    target_sources(nvt_layers PRIVATE ${sources})
    target_link_libraries(nvt_layers PUBLIC PkgConfig::AVFORMAT)
    if(EBUR128_FOUND)
        set_property(SOURCE transcode/tracks/loudness.c APPEND PROPERTY COMPILE_DEFINITIONS NVT_HAS_EBUR128)
        target_link_libraries(nvt_layers PUBLIC PkgConfig::EBUR128)
    endif()
    if(AVFILTER_FOUND) # only its headers: it is loaded at run time
        set_source_files_properties(transcode/common/filter_graph.c PROPERTIES
            COMPILE_DEFINITIONS NVT_HAS_AVFILTER INCLUDE_DIRECTORIES "${AVFILTER_INCLUDE_DIRS}")
    endif()
    if(ASS_FOUND)
        set_property(SOURCE transcode/video/text_renderer.c APPEND PROPERTY COMPILE_DEFINITIONS NVT_HAS_ASS)
        target_link_libraries(nvt_layers PUBLIC PkgConfig::ASS)
    endif()
else()
    # The self-test plays its clips on NVDEC.
    target_sources(nvt_layers PRIVATE transcode/no_jobs.c transcode/video/nvdec.c transcode/video/mpeg_sequence.c)
endif()

include(${PROJECT_SOURCE_DIR}/cmake/Presets.cmake)
include(${PROJECT_SOURCE_DIR}/cmake/Kernels.cmake)
include(${PROJECT_SOURCE_DIR}/cmake/NvencBackend.cmake)

# nodelete: a thread stuck in the driver may outlive the last encoder, and must not lose its code.
add_library(nvtranscode SHARED version.c)
add_library(nvtranscode::nvtranscode ALIAS nvtranscode)
target_include_directories(nvtranscode PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_definitions(nvtranscode PRIVATE NVT_VERSION="${PROJECT_VERSION}")
target_link_libraries(nvtranscode PRIVATE -Wl,--whole-archive nvt_layers -Wl,--no-whole-archive)
target_link_options(nvtranscode PRIVATE -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map -Wl,-z,nodelete)
set_target_properties(nvtranscode PROPERTIES
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR} LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

file(GLOB sources CONFIGURE_DEPENDS cli/*.c)
add_executable(nvtranscode_cli ${sources})
target_link_libraries(nvtranscode_cli PRIVATE nvtranscode Threads::Threads m)
set_target_properties(nvtranscode_cli PROPERTIES OUTPUT_NAME nvtranscode RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

add_subdirectory(reference)

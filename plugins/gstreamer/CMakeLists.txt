option(NVT_GSTREAMER_CUDA "Let the GStreamer elements take CUDA memory, if gstreamer-cuda-1.0 is found" ON)

pkg_check_modules(GST IMPORTED_TARGET gstreamer-video-1.0>=1.20 gstreamer-pbutils-1.0)
if(NOT GST_FOUND)
    message(STATUS "GStreamer 1.20 or later was not found: the plugin is left out")
    return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.c common/*.c stock/*.c)
add_library(gstnvtranscode MODULE ${sources})
target_include_directories(gstnvtranscode PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(gstnvtranscode PRIVATE NVT_VERSION="${PROJECT_VERSION}")
target_link_libraries(gstnvtranscode PRIVATE nvtranscode PkgConfig::GST ${CMAKE_DL_LIBS})
set_target_properties(gstnvtranscode PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/gst)

# Only libgstcuda's headers are used: the library itself is looked for when CUDA memory turns up. Its API is marked
# unstable, so a version whose headers do not compile here costs the feature and not the build.
pkg_check_modules(GST_CUDA gstreamer-cuda-1.0>=1.22)
set(cuda_includes ${CMAKE_CURRENT_SOURCE_DIR}/cuda-headers ${PROJECT_BINARY_DIR}/headers/${NVT_NEWEST_API}
    ${GST_CUDA_INCLUDE_DIRS})
if(NVT_GSTREAMER_CUDA AND GST_CUDA_FOUND)
    include(CheckIncludeFiles)
    set(CMAKE_REQUIRED_INCLUDES ${cuda_includes})
    set(CMAKE_REQUIRED_DEFINITIONS -DGST_USE_UNSTABLE_API)
    check_include_files("gst/cuda/gstcudabufferpool.h;gst/cuda/gstcudautils.h" NVT_GST_CUDA_HEADERS)
endif()
if(NVT_GSTREAMER_CUDA AND NVT_GST_CUDA_HEADERS)
    target_compile_definitions(gstnvtranscode PRIVATE NVT_WITH_CUDA GST_USE_UNSTABLE_API)
    target_include_directories(gstnvtranscode SYSTEM PRIVATE ${cuda_includes})
else()
    message(STATUS "The GStreamer elements are built without CUDA memory")
endif()

# libnvidia-encode.so.1. What is in api/ is compiled once for each set of headers; the rest is shared by them all.
pkg_check_modules(AOM REQUIRED IMPORTED_TARGET aom)
find_program(AWK awk REQUIRED)
include_directories(${CMAKE_CURRENT_SOURCE_DIR})

file(GLOB sources CONFIGURE_DEPENDS *.c codec/*.c)
nvsim_add_stand_in(nvsim_encode encode nvidia-encode ${sources})
nvt_use_headers(nvsim_encode ${NVT_NEWEST_API})
target_link_libraries(nvsim_encode PRIVATE PkgConfig::AOM)
target_compile_options(nvsim_encode PRIVATE -O3)

file(GLOB sources CONFIGURE_DEPENDS api/*.c)
foreach(api IN LISTS NVT_NVENC_APIS)
    set(header ${PROJECT_BINARY_DIR}/headers/${api}/ffnvcodec/nvEncodeAPI.h)
    set(folder ${CMAKE_CURRENT_BINARY_DIR}/${api})
    file(MAKE_DIRECTORY ${folder})
    execute_process(COMMAND ${CMAKE_C_COMPILER} -E -P ${header}
        COMMAND ${AWK} -f ${CMAKE_CURRENT_SOURCE_DIR}/api/fields.awk OUTPUT_VARIABLE fields COMMAND_ERROR_IS_FATAL ANY)
    file(CONFIGURE OUTPUT ${folder}/fields.inc CONTENT "${fields}")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${header} api/fields.awk)

    add_library(nvsim_encode_${api} OBJECT ${sources})
    nvt_use_headers(nvsim_encode_${api} ${api})
    target_include_directories(nvsim_encode_${api} PRIVATE ${folder})
    target_compile_definitions(nvsim_encode_${api} PRIVATE API=${api})
    target_link_libraries(nvsim_encode PRIVATE nvsim_encode_${api})
endforeach()

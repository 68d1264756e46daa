# The NVENC back end. What speaks the driver's structs is compiled once for each set of headers; the rest once.
set(folder ${PROJECT_SOURCE_DIR}/src/backend/nvenc)
set(common ${folder}/copies.c ${folder}/cost.c ${folder}/fit.c ${folder}/levels.c ${folder}/limits.c)
file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.c)
list(REMOVE_ITEM sources ${common})

set(copies "")
foreach(api IN LISTS NVT_NVENC_APIS)
    add_library(nvt_nvenc_${api} OBJECT ${sources})
    target_include_directories(nvt_nvenc_${api} PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
    target_link_libraries(nvt_nvenc_${api} PRIVATE PkgConfig::AVCODEC)
    target_compile_definitions(nvt_nvenc_${api} PRIVATE NVENC_API=${api})
    nvt_use_headers(nvt_nvenc_${api} ${api})
    target_sources(nvt_layers PRIVATE $<TARGET_OBJECTS:nvt_nvenc_${api}>)
    string(APPEND copies " X(${api})")
endforeach()

file(CONFIGURE OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/nvenc/nvenc_copies.h CONTENT "#define NVENC_COPIES(X)${copies}\n")
target_include_directories(nvt_layers PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/nvenc)
target_sources(nvt_layers PRIVATE ${common})
# Unit tests reach the newest copy.
target_compile_definitions(nvt_layers INTERFACE NVENC_API=${NVT_NEWEST_API})

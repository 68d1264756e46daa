# Compiles the kernels to PTX with clang, and embeds it as nvt_kernels_ptx. No CUDA toolkit is used, even if there is
# one. PTX for sm_50 loads on every later GPU and driver.

if(CMAKE_SCRIPT_MODE_FILE)
    file(READ ${PTX} bytes HEX)
    string(REGEX REPLACE "(................................)" "\\1\n" bytes "${bytes}")
    string(REGEX REPLACE "([0-9a-f][0-9a-f])" "0x\\1," bytes "${bytes}")
    file(WRITE ${PTX}.c "const char nvt_kernels_ptx[] = {\n${bytes}0};\n")
    return()
endif()

find_program(NVT_CLANG NAMES clang clang-21 clang-20 clang-19 clang-18 clang-17 clang-16 clang-15 clang-14
    DOC "The clang that compiles the kernels")
if(NOT NVT_CLANG)
    message(FATAL_ERROR "clang is needed to compile the CUDA kernels; install it, or name it with -DNVT_CLANG=PATH")
endif()

set(kernels ${PROJECT_SOURCE_DIR}/src/gpu/kernels)
set(ptx ${CMAKE_CURRENT_BINARY_DIR}/kernels.ptx)
file(GLOB kernel_headers CONFIGURE_DEPENDS ${kernels}/*.h)
# Loops stay rolled, since the driver compiles the PTX on first use and takes its time by size.
add_custom_command(OUTPUT ${ptx}.c BYPRODUCTS ${ptx}
    COMMAND ${NVT_CLANG} -x cuda --cuda-device-only --cuda-gpu-arch=sm_50 -nocudainc -nocudalib --cuda-path=/nonexistent
        -ffreestanding -O2 -fno-math-errno -fno-unroll-loops -S ${kernels}/kernels.cu -o ${ptx}
    COMMAND ${CMAKE_COMMAND} -DPTX=${ptx} -P ${CMAKE_CURRENT_LIST_FILE}
    DEPENDS ${kernels}/kernels.cu ${kernel_headers} ${CMAKE_CURRENT_LIST_FILE}
    COMMENT "Compiling the kernels to PTX" VERBATIM)
target_sources(nvt_layers PRIVATE ${ptx}.c)

# The same bodies, for the CPU.
set_source_files_properties(${PROJECT_SOURCE_DIR}/src/convert/host_kernels.c PROPERTIES
    COMPILE_OPTIONS "-fno-math-errno;$<$<CONFIG:Release,RelWithDebInfo>:-O3>")

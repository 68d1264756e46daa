# Compiles the kernels to PTX with clang, and embeds it. No CUDA toolkit is used, even if there is one. PTX loads on
# every GPU and driver that is later than its target.

if(CMAKE_SCRIPT_MODE_FILE)
    file(READ ${PTX} bytes HEX)
    string(REGEX REPLACE "(................................)" "\\1\n" bytes "${bytes}")
    string(REGEX REPLACE "([0-9a-f][0-9a-f])" "0x\\1," bytes "${bytes}")
    get_filename_component(name ${PTX} NAME_WE)
    file(WRITE ${PTX}.c "const char nvt_${name}_ptx[] = {\n${bytes}0};\n")
    return()
endif()

find_program(NVT_CLANG NAMES clang clang-21 clang-20 clang-19 clang-18 clang-17 clang-16 clang-15 clang-14
    DOC "The clang that compiles the kernels")
if(NOT NVT_CLANG)
    message(FATAL_ERROR "clang is needed to compile the CUDA kernels; install it, or name it with -DNVT_CLANG=PATH. "
        ${NVT_APT_GET})
endif()

# Embeds FOLDER/NAME.cu as nvt_NAME_ptx. Loops stay rolled unless they ask, since the driver compiles the PTX on first
# use and takes its time by size.
function(nvt_add_kernels name folder)
    set(ptx ${CMAKE_CURRENT_BINARY_DIR}/${name}.ptx)
    set(folder ${PROJECT_SOURCE_DIR}/src/${folder})
    file(GLOB sources CONFIGURE_DEPENDS ${folder}/*)
    add_custom_command(OUTPUT ${ptx}.c BYPRODUCTS ${ptx}
        COMMAND ${NVT_CLANG} -x cuda --cuda-device-only ${ARGN} -nocudainc -nocudalib --cuda-path=/nonexistent
            -I${PROJECT_SOURCE_DIR}/src -ffreestanding -O2 -fno-math-errno -fno-unroll-loops -S ${folder}/${name}.cu -o ${ptx}
        COMMAND ${CMAKE_COMMAND} -DPTX=${ptx} -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
        DEPENDS ${sources} ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
        COMMENT "Compiling ${name}.cu to PTX" VERBATIM)
    target_sources(nvt_layers PRIVATE ${ptx}.c)
endfunction()
nvt_add_kernels(kernels gpu/kernels --cuda-gpu-arch=sm_50)
nvt_add_kernels(encoder backend/cuda/kernels --cuda-gpu-arch=sm_80 -Xclang -target-feature -Xclang +ptx70)

# The same bodies, for the CPU.
set_source_files_properties(${PROJECT_SOURCE_DIR}/src/convert/host_kernels.c PROPERTIES
    COMPILE_OPTIONS "-fno-math-errno;$<$<CONFIG:Release,RelWithDebInfo>:-O3>")

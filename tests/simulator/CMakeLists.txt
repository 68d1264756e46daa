# The simulated driver: BUILD/simulate, and a folder in BUILD/sim for each stand-in. The target `simulator` builds all.
add_custom_target(simulator ALL)
configure_file(simulate ${PROJECT_BINARY_DIR}/simulate COPYONLY)

add_subdirectory(tests)

# Like the real driver it is never instrumented and always optimised, so that any program can load it in any build.
foreach(kind COMPILE_OPTIONS LINK_OPTIONS)
    get_directory_property(options ${kind})
    list(FILTER options EXCLUDE REGEX "sanitize")
    set_directory_properties(PROPERTIES ${kind} "${options}")
endforeach()
add_compile_options(-O2)
include_directories(${CMAKE_CURRENT_SOURCE_DIR})
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)

# nodelete: clients unload the driver, but its state must last until the checks at exit.
function(nvsim_add_library target folder name)
    add_library(${target} SHARED ${ARGN})
    set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/sim/${folder})
    target_link_libraries(${target} PRIVATE Threads::Threads ${CMAKE_DL_LIBS} m)
    target_link_options(${target} PRIVATE -Wl,-z,nodelete -Wl,-z,defs -Wl,-Bsymbolic)
    add_dependencies(simulator ${target})
endfunction()

# nvsim_add_stand_in(TARGET FOLDER NAME SOURCE...) builds BUILD/sim/FOLDER/libNAME.so.1.
function(nvsim_add_stand_in target folder name)
    nvsim_add_library(${target} ${folder} ${name} ${ARGN})
    set_target_properties(${target} PROPERTIES SOVERSION 1)
    target_link_libraries(${target} PRIVATE nvsim)
endfunction()

file(GLOB sources CONFIGURE_DEPENDS common/*.c)
nvsim_add_library(nvsim . nvsim ${sources})

add_executable(nvsim_counts counts.c)
target_link_libraries(nvsim_counts PRIVATE nvsim)
set_target_properties(nvsim_counts PROPERTIES OUTPUT_NAME counts RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/sim)
add_dependencies(simulator nvsim_counts)

foreach(folder cuda nvml cuvid encode)
    if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${folder}/CMakeLists.txt)
        add_subdirectory(${folder})
    endif()
endforeach()

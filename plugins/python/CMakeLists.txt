# The package, in BUILD/python. In a wheel it has the library beside it.
find_package(Python 3.9 QUIET COMPONENTS Interpreter Development.Module)
find_path(NVT_DLPACK_DIR dlpack/dlpack.h)
if(NOT Python_FOUND OR NOT NVT_DLPACK_DIR)
    set(lacks "The Python package needs the headers of Python 3.9 or later and of DLPack: apt-get install python3-dev libdlpack-dev")
    if(SKBUILD)
        message(FATAL_ERROR "${lacks}")
    endif()
    message(STATUS "${lacks}; it is left out")
    return()
endif()

# Reports are written by the command's own code, so that they cannot differ from its --json.
set(cli ${PROJECT_SOURCE_DIR}/src/cli)
add_library(nvt_python MODULE arrays.c job.c log.c module.c
    ${cli}/json.c ${cli}/machine_capability.c ${cli}/machine_json.c ${cli}/report_json.c)
target_include_directories(nvt_python PRIVATE ${cli})
target_include_directories(nvt_python SYSTEM PRIVATE ${Python_INCLUDE_DIRS} ${NVT_DLPACK_DIR})
target_compile_definitions(nvt_python PRIVATE Py_LIMITED_API=0x03090000)
target_link_libraries(nvt_python PRIVATE nvtranscode Threads::Threads m)
set(package ${PROJECT_BINARY_DIR}/python/nvtranscode)
set_target_properties(nvt_python PROPERTIES PREFIX "" OUTPUT_NAME _native SUFFIX .abi3.so
    LIBRARY_OUTPUT_DIRECTORY ${package} INSTALL_RPATH $ORIGIN)

file(MAKE_DIRECTORY ${package})
file(GLOB files CONFIGURE_DEPENDS nvtranscode/*.py nvtranscode/*.pyi nvtranscode/py.typed)
foreach(file IN LISTS files)
    configure_file(${file} ${package} COPYONLY)
endforeach()

if(SKBUILD)
    # A wheel holds no links, so the library goes in under the name by which it is loaded.
    install(TARGETS nvt_python DESTINATION nvtranscode COMPONENT python)
    install(PROGRAMS $<TARGET_FILE:nvtranscode> DESTINATION nvtranscode RENAME $<TARGET_SONAME_FILE_NAME:nvtranscode>
        COMPONENT python)
endif()

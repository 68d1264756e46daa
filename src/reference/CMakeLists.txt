# The man page, the shell completion and docs/options.md: each is a template here, filled from the options table.
if(CMAKE_CROSSCOMPILING AND NOT CMAKE_CROSSCOMPILING_EMULATOR)
    message(STATUS "Without CMAKE_CROSSCOMPILING_EMULATOR the man page and the completion are left out")
    return()
endif()

add_executable(nvt_fill_template fill_template.c)
target_link_libraries(nvt_fill_template PRIVATE nvtranscode)

set(filled "")
foreach(name nvtranscode.1 completion.bash options.md)
    set(template ${CMAKE_CURRENT_SOURCE_DIR}/${name}.in)
    add_custom_command(OUTPUT ${name} COMMAND nvt_fill_template ${template} ${name}
        DEPENDS nvt_fill_template nvtranscode ${template} VERBATIM)
    list(APPEND filled ${name})
endforeach()
add_custom_target(nvt_reference ALL DEPENDS ${filled})

add_custom_target(nvt_update_docs COMMAND ${CMAKE_COMMAND} -E copy options.md ${PROJECT_SOURCE_DIR}/docs VERBATIM)
add_dependencies(nvt_update_docs nvt_reference)

# Compiles presets/*.ini into the library. A file's first line is its summary.
file(GLOB preset_files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/presets/*.ini)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${preset_files})

set(preset_rows "")
foreach(path IN LISTS preset_files)
    cmake_path(GET path STEM name)
    file(READ ${path} text)
    string(REGEX REPLACE "([\\\"])" "\\\\\\1" text "${text}")
    string(REGEX MATCH "^; *([^\n]*)" summary "${text}")
    set(summary "${CMAKE_MATCH_1}")
    string(REPLACE "\n" "\\n" text "${text}")
    string(APPEND preset_rows "{\"${name}\", \"${summary}\", \"${text}\"},\n")
endforeach()

file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/presets.inc CONTENT "@preset_rows@" @ONLY)
target_include_directories(nvt_layers PRIVATE ${PROJECT_BINARY_DIR}/generated)

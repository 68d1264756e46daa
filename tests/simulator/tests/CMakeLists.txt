# The simulator's own tests. They link the stand-ins, so the compiler holds each call to the real header's prototype.
foreach(name cuda_rules cuda_order machine nvdec_rules)
    add_executable(simulator_${name} ${name}.c client.c)
    target_include_directories(simulator_${name} PRIVATE .. ${PROJECT_SOURCE_DIR}/src)
    target_link_libraries(simulator_${name} PRIVATE nvt_test_support nvsim nvsim_cuda nvsim_nvml)
    nvt_use_headers(simulator_${name} ${NVT_NEWEST_API})
    set_target_properties(simulator_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
    nvt_add_test(simulator/${name} simulator_${name})
endforeach()
target_link_libraries(simulator_nvdec_rules PRIVATE nvsim_cuvid)

foreach(name nvdec runner)
    nvt_add_test(simulator/${name} bash ${CMAKE_CURRENT_SOURCE_DIR}/${name}.sh)
endforeach()

add_executable(simulator_fields fields.c ../cuvid/bits.c)
target_include_directories(simulator_fields PRIVATE ..)
target_link_libraries(simulator_fields PRIVATE nvsim)
set_target_properties(simulator_fields PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)

# Instruments the product alone, since the simulator and the tests would only be slowed.
list(TRANSFORM NVT_NVENC_APIS PREPEND nvt_nvenc_ OUTPUT_VARIABLE backends)
foreach(target nvt_layers nvtranscode nvtranscode_cli nvt_fill_template gstnvtranscode ${backends})
    if(TARGET ${target})
        target_compile_options(${target} PRIVATE --coverage -fprofile-update=atomic)
        target_link_options(${target} PRIVATE --coverage)
    endif()
endforeach()
target_link_options(nvt_layers INTERFACE --coverage)

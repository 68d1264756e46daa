file(GLOB sources CONFIGURE_DEPENDS *.c)
nvsim_add_stand_in(nvsim_cuda cuda cuda ${sources})
nvt_use_headers(nvsim_cuda ${NVT_NEWEST_API})
# For the kernels' bodies, the only code that the simulator shares with the product.
target_include_directories(nvsim_cuda PRIVATE ${PROJECT_SOURCE_DIR}/src)

file(GLOB sources CONFIGURE_DEPENDS *.c)
nvsim_add_stand_in(nvsim_cuvid cuvid nvcuvid ${sources})
nvt_use_headers(nvsim_cuvid ${NVT_NEWEST_API})
target_link_libraries(nvsim_cuvid PRIVATE nvsim_cuda PkgConfig::AVCODEC)

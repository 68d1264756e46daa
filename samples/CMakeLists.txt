# Each sample is one file that sees only the public headers.
foreach(name encode_host encode_cuda motion_vectors live_server)
    add_executable(${name} ${name}.c)
    target_link_libraries(${name} PRIVATE nvtranscode)
endforeach()

# This one also calls CUDA, through ffnvcodec's loader, so that it needs no toolkit.
nvt_use_headers(encode_cuda ${NVT_NEWEST_API})
target_link_libraries(encode_cuda PRIVATE ${CMAKE_DL_LIBS})

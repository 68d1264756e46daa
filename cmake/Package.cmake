# A Debian package: cmake --build build --target package
set(CPACK_GENERATOR DEB)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The nvtranscode project" CACHE STRING "The package's Maintainer field")
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION video)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "A library, a command and a GStreamer plugin that encode H.264, HEVC and AV1 on
NVIDIA GPUs. They balance the engines, and share the driver's sessions among
all processes. Without a GPU they encode in software.")

# Depends is worked out from what the binaries link. The driver is loaded at run time, and often comes from elsewhere.
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
if(AVFILTER_FOUND)
    string(REGEX MATCH "^[0-9]+" avfilter_major "${AVFILTER_VERSION}")
    set(CPACK_DEBIAN_PACKAGE_RECOMMENDS libavfilter${avfilter_major})
endif()
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libnvidia-encode1, libnvcuvid1, libnvidia-ml1")
file(CONFIGURE OUTPUT package/shlibs CONTENT "libnvtranscode ${PROJECT_VERSION_MAJOR} nvtranscode (>= ${PROJECT_VERSION})\n")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA
    ${CMAKE_CURRENT_LIST_DIR}/debian/postinst ${CMAKE_CURRENT_LIST_DIR}/debian/triggers ${PROJECT_BINARY_DIR}/package/shlibs)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)

include(CPack)

# What cmake --install puts where. Nothing that is installed names the prefix, so the tree can be moved.

# Debian's GStreamer looks for plugins only under lib/ARCH. With that under every prefix, any build can be packaged.
if(PROJECT_IS_TOP_LEVEL AND EXISTS /etc/debian_version AND CMAKE_LIBRARY_ARCHITECTURE AND NOT CMAKE_INSTALL_LIBDIR)
    set(CMAKE_INSTALL_LIBDIR lib/${CMAKE_LIBRARY_ARCHITECTURE} CACHE PATH "Libraries")
endif()
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# The program or plugin finds our library from where it lies itself, and others where the build found them.
function(nvt_install_client target folder)
    cmake_path(ABSOLUTE_PATH folder BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX} OUTPUT_VARIABLE from)
    file(RELATIVE_PATH way ${from} ${CMAKE_INSTALL_FULL_LIBDIR})
    set_target_properties(${target} PROPERTIES INSTALL_RPATH $ORIGIN/${way} INSTALL_RPATH_USE_LINK_PATH ON)
    install(TARGETS ${target} DESTINATION ${folder})
endfunction()

set_target_properties(nvtranscode PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS nvtranscode EXPORT nvtranscode INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/nvtranscode TYPE INCLUDE)
nvt_install_client(nvtranscode_cli ${CMAKE_INSTALL_BINDIR})
if(TARGET gstnvtranscode)
    nvt_install_client(gstnvtranscode ${CMAKE_INSTALL_LIBDIR}/gstreamer-1.0)
endif()

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/nvtranscode)
install(EXPORT nvtranscode NAMESPACE nvtranscode:: FILE nvtranscodeConfig.cmake DESTINATION ${package_dir})
write_basic_package_version_file(package/nvtranscodeConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/package/nvtranscodeConfigVersion.cmake DESTINATION ${package_dir})

file(RELATIVE_PATH includedir ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/nvtranscode.pc.in package/nvtranscode.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/package/nvtranscode.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

set(doc_dir ${CMAKE_INSTALL_DATAROOTDIR}/doc/nvtranscode)
install(FILES LICENSE DESTINATION ${doc_dir} RENAME copyright)
install(DIRECTORY docs/ DESTINATION ${doc_dir})
install(DIRECTORY samples DESTINATION ${doc_dir} USE_SOURCE_PERMISSIONS FILES_MATCHING PATTERN *.c PATTERN *.sh PATTERN *.yaml
    PATTERN *.service)
install(DIRECTORY presets DESTINATION ${CMAKE_INSTALL_DATADIR}/nvtranscode)
install(FILES cmake/tmpfiles.conf DESTINATION lib/tmpfiles.d RENAME nvtranscode.conf)
if(TARGET nvt_reference)
    install(FILES ${PROJECT_BINARY_DIR}/src/reference/nvtranscode.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
    install(FILES ${PROJECT_BINARY_DIR}/src/reference/completion.bash
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME nvtranscode)
endif()

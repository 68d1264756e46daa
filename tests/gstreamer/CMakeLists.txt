# The C files are tests on GstHarness, and the scripts drive gst-launch-1.0; rig, sanitizers and launch serve them.
if(NOT TARGET gstnvtranscode)
    nvt_add_test(gstreamer/absent sh -c "echo 'skipped: GStreamer was not found' && exit 77")
    return()
endif()
pkg_check_modules(GST_CHECK REQUIRED IMPORTED_TARGET gstreamer-check-1.0 gstreamer-video-1.0 gstreamer-pbutils-1.0)

# The tests see only these plugins of the GStreamer that was built against, which keeps their registry quick to make.
# nvcodec is loaded by name where it is needed, since its elements depend on the driver of the moment.
pkg_get_variable(plugin_folder gstreamer-1.0 pluginsdir)
pkg_get_variable(tool_folder gstreamer-1.0 toolsdir)
set(links ${PROJECT_BINARY_DIR}/tests/gst)
file(REMOVE_RECURSE ${links})
file(MAKE_DIRECTORY ${links}/plugins ${links}/bin)
foreach(name coreelements coretracers app dtls encoding flv gio hls isomp4 libav matroska mpegtsmux
        multifile nice playback rtmp2 rtp rtpmanager sctp srt srtp typefindfunctions udp videoconvertscale videoparsersbad videorate
        videotestsrc webrtc)
    if(EXISTS ${plugin_folder}/libgst${name}.so)
        file(CREATE_LINK ${plugin_folder}/libgst${name}.so ${links}/plugins/libgst${name}.so SYMBOLIC)
    endif()
endforeach()
file(CREATE_LINK ${plugin_folder} ${links}/all-plugins SYMBOLIC)
foreach(tool gst-launch-1.0 gst-inspect-1.0)
    file(CREATE_LINK ${tool_folder}/${tool} ${links}/bin/${tool} SYMBOLIC)
endforeach()

add_library(gstreamer_rig OBJECT rig.c sanitizers.c)
target_link_libraries(gstreamer_rig PUBLIC nvt_test_support nvtranscode PkgConfig::GST_CHECK)
# A plugin that is reached through a link cannot find the libraries beside it, so it inherits the program's path.
target_link_options(gstreamer_rig PUBLIC -Wl,--disable-new-dtags)
add_custom_target(gstreamer_tests)

file(GLOB files CONFIGURE_DEPENDS *.c *.sh)
foreach(file IN LISTS files)
    cmake_path(GET file STEM name)
    if(name MATCHES "^(rig|sanitizers|launch)$")
        continue()
    elseif(file MATCHES "\\.sh$")
        nvt_add_test(gstreamer/${name} bash ${file})
    else()
        add_executable(gstreamer_${name} ${file})
        target_link_libraries(gstreamer_${name} PRIVATE gstreamer_rig)
        set_target_properties(gstreamer_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
        add_dependencies(gstreamer_${name} gstnvtranscode)
        add_dependencies(gstreamer_tests gstreamer_${name})
        nvt_add_test(gstreamer/${name} gstreamer_${name})
    endif()
endforeach()

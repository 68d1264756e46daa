# Each folder in seeds/ names a target, whose source lies here. With NVT_FUZZ the targets are libFuzzer programs, which
# scripts/fuzz runs. Otherwise each is a test that replays its seeds, among which every past finding is kept.
if(NVT_FUZZ)
    # Only the files that hold a parser are compiled; the linker drops their other functions, and so needs no more.
    set(src ${PROJECT_SOURCE_DIR}/src)
    file(GLOB core CONFIGURE_DEPENDS ${src}/core/*.c)
    add_compile_options(-fsanitize=fuzzer-no-link -ffunction-sections -fdata-sections)
    add_link_options(-fsanitize=fuzzer -Wl,--gc-sections,-z,start-stop-gc)
    add_library(nvt_parsers STATIC ${core}
        ${src}/bitstream/nal.c ${src}/bitstream/sei.c ${src}/encoder/packet.c ${src}/bitstream/parameter_sets.c
        ${src}/scheduler/ledger/ledger.c ${src}/scheduler/ledger/file.c ${src}/scheduler/session_limit.c
        ${src}/scheduler/ledger/record.c ${src}/scheduler/accounting.c ${src}/scheduler/resource.c
        ${src}/monitor/job_table.c
        ${src}/transcode/workdir/manifest.c ${src}/transcode/common/packet_file.c ${src}/transcode/chunks/plan.c ${src}/transcode/common/job_spec.c
        ${src}/transcode/workdir/keyfile.c ${src}/transcode/common/file_identity.c ${src}/transcode/folder_record.c
        ${src}/transcode/common/track_spec.c ${src}/transcode/common/language.c ${src}/transcode/workdir/corrections.c
        ${src}/transcode/input/framing.c ${src}/transcode/input/payload.c ${src}/transcode/input/audio_frames.c
        ${src}/transcode/input/framing_ts.c ${src}/transcode/video/mpeg_sequence.c
        ${src}/transcode/input/picture_file.c ${src}/transcode/tracks/subtitle_file.c
        ${src}/bitstream/syntax.c ${src}/transcode/common/decoder_state.c ${src}/transcode/common/random_access.c
        ${src}/transcode/ladder.c ${src}/transcode/common/ladder_spec.c ${src}/transcode/common/message_list.c
        ${src}/transcode/common/url.c ${src}/transcode/common/network.c
        ${src}/transcode/output/codec_string.c ${src}/transcode/output/dash.c ${src}/transcode/output/earlier_run.c
        ${src}/transcode/output/hls.c ${src}/transcode/output/rendition.c ${src}/transcode/output/sample_entry.c
        ${src}/transcode/output/webvtt.c ${src}/transcode/common/atomic_file.c)
    target_include_directories(nvt_parsers PUBLIC $<TARGET_PROPERTY:nvt_layers,INCLUDE_DIRECTORIES>)
    target_link_libraries(nvt_parsers PUBLIC $<TARGET_PROPERTY:nvt_layers,LINK_LIBRARIES>)
    add_custom_target(fuzzers)
endif()

file(GLOB targets CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/seeds seeds/*)
foreach(name IN LISTS targets)
    add_executable(fuzz_${name} ${name}.c)
    if(NVT_FUZZ)
        target_link_libraries(fuzz_${name} PRIVATE nvt_parsers)
        add_dependencies(fuzzers fuzz_${name})
    else()
        target_sources(fuzz_${name} PRIVATE replay.c)
        target_link_libraries(fuzz_${name} PRIVATE nvt_layers)
        file(GLOB seeds CONFIGURE_DEPENDS seeds/${name}/*)
        nvt_add_test(fuzz/${name} fuzz_${name} ${seeds})
    endif()
endforeach()

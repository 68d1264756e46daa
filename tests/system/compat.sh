#!/usr/bin/env bash
# Nothing that a release has offered may go or change. After adding something, run scripts/update-baselines.
# shellcheck source=../support/test.sh
source "$(dirname "$0")/../support/test.sh"
# shellcheck source=../compat/surface.sh
source "$NVT_SOURCE/tests/compat/surface.sh"

needs_abi() {
    needs abidw abidiff
    [[ $(uname -m) == x86_64 ]] || skip "the baseline is of x86-64"
    dump_abi >abi.xml
    grep -q "<class-decl name='nvt_packet'" abi.xml || skip "this build has no types in its debug information"
}

# without_field STRUCT FIELD
without_field() {
    sed "/<class-decl name='$1'/,/<\/class-decl>/ { /<data-member/ { N; N; /name='$2'/d } }" abi.xml
}

test_abi_is_kept() {
    needs_abi
    compare_abi "$COMPAT/abi.xml" abi.xml
}

test_options_flags_and_outputs_are_kept() {
    needs jq cc
    list_surface "$COMPAT/surface.txt" >surface.txt
    compare_lists "$COMPAT/surface.txt" surface.txt
}

test_element_properties_are_kept() {
    needs gst-inspect-1.0
    [[ -e $NVT_BUILD/gst/libgstnvtranscode.so ]] || skip "the plugin was not built"
    [[ -z ${NVT_SANITIZE:-} ]] || skip "gst-inspect-1.0 is not built with the sanitizer"
    list_elements >elements.txt
    compare_lists "$COMPAT/elements.txt" elements.txt
}

test_guard_passes_additions_and_fails_removals() {
    grep -v '^option gop ' "$COMPAT/surface.txt" >fewer.txt
    compare_lists fewer.txt "$COMPAT/surface.txt"
    expect_status 1 compare_lists "$COMPAT/surface.txt" fewer.txt
    expect_match 'gone or changed: option gop is for jobs' stdout

    needs_abi
    sed "/<elf-symbol name='nvt_unpin'/d; /<function-decl name='nvt_unpin'/,/<\/function-decl>/d" abi.xml >fewer.xml
    expect_status 0 compare_abi fewer.xml abi.xml
    expect_status 12 compare_abi abi.xml fewer.xml
    expect_match '1 Removed function' stdout

    # The last field of a struct that the library allocates, and of one that the caller does.
    without_field nvt_packet headers_size >fewer.xml
    expect_status 0 compare_abi fewer.xml abi.xml
    without_field nvt_image strides >fewer.xml
    expect_status 4 compare_abi fewer.xml abi.xml
}

test_reference_page_is_current() {
    diff -u "$NVT_SOURCE/docs/options.md" "$NVT_BUILD/src/reference/options.md" ||
        fail "docs/options.md is stale; run: cmake --build build --target nvt_update_docs"
}

run_tests "$@"

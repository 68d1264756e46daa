#!/usr/bin/env bash
# Work folders: going on after a kill, shards, and join.
# shellcheck source=../support/chunks.sh
source "$(dirname "$0")/../support/chunks.sh"

sim=(--cards l40)

# The inode of each finished chunk: one that is done again gets another.
finished() {
    find work -name 'chunk-*' -printf '%f %i %T@\n' | sort
}

test_kills_redo_no_finished_chunk() {
    local command=(nvtranscode -i in.mp4 -o out.mp4 --work-dir work --quality 18 --quiet) kill pid
    local kills=$(($(rounds 3 20))) goal
    RANDOM=7
    clip in.mp4 $((2 * seconds + 2)) -g 25
    mkdir work && : >before
    for ((kill = 0; kill < kills; kill++)); do
        simulate --time-scale 1500 --session-limit 2 "${command[@]}" &
        pid=$!
        goal=$((kill * 2 / 3))
        wait_until 120 has_chunks "$goal"
        sleep "0.$((RANDOM % 900 + 100))"
        kill -KILL "$pid"
        expect_status 137 wait "$pid"
        [[ ! -e out.mp4 ]] || fail "a killed job left an output"
        finished >after
        expect_equal "$(comm -23 before after)" "" "the chunks that were done again"
        mv after before
    done
    expect_status 0 simulate "${command[@]}" --verbose
    expect_equal "$(finished | comm -23 before -)" "" "the chunks that were done again"
    expect_equal "$(grep -c 'encoded chunk' stderr)" $(($(finished | wc -l) - $(wc -l <before))) "the chunks encoded"
    judged in.mp4 out.mp4
}

has_chunks() {
    (($(finished | wc -l) >= $1))
}

test_shards_and_join() {
    clip in.mp4 8 -g 25
    expect_status 1 nvtranscode join --work-dir work
    said 'no shard has begun'
    job 0 in.mp4 out.mp4 --work-dir work --shard 1/3
    expect_status 1 nvtranscode join --work-dir work
    said 'missing shards 0/3, 2/3 '
    [[ ! -e out.mp4 ]]
    job 0 in.mp4 out.mp4 --work-dir work --shard 2/3 --parallel 2
    job 0 in.mp4 out.mp4 --work-dir work --shard 0/3
    finished >before
    job 0 in.mp4 out.mp4 --work-dir work --shard 0/3
    expect_equal "$(finished) $(count submitted_pictures)" "$(cat before) 0" "the chunks, and the pictures encoded again"
    (mkdir elsewhere && cd elsewhere && nvtranscode join --work-dir ../work)
    judged in.mp4 out.mp4
    expect_status 1 nvtranscode join --work-dir work
    said exists
    expect_status 0 nvtranscode join --work-dir work -o out.mkv --json
    reported chunks 4
    reported backend nvenc
    same in.mp4 out.mkv
    expect_status 2 nvtranscode join --work-dir work -y --codec hevc
    said 'join cannot change'

    poke work/chunk-000002-0 500 'broken'
    expect_status 1 nvtranscode join --work-dir work -o again.mp4
    said 'run shard 2/3'
    [[ ! -e again.mp4 ]]
    job 0 in.mp4 out.mp4 --work-dir work --shard 2/3
    nvtranscode join --work-dir work -o again.mp4
    same in.mp4 again.mp4
}

test_a_ladder_in_shards_and_passes() {
    local sim=(--session-limit 2) shard
    export NVT_SESSION_LIMIT=2
    clip in.mp4 4 -g 25
    for shard in 0/2 1/2; do
        job 0 in.mp4 hls/out.m3u8 --ladder 144p,130p,120p --segment 1 --work-dir work --shard $shard
    done
    nvtranscode join --work-dir work -o 'out-{rung}.mp4'
    same in.mp4 out-144p.mp4
    same --min-psnr 24 in.mp4 out-120p.mp4
}

test_changes_are_noticed() {
    clip in.mp4 4 -g 25 -an
    job 0 in.mp4 out.mp4 --work-dir work --shard 0/2
    job 2 in.mp4 out.mp4 --work-dir work --quality 30
    said 'begun with quality at 18, not 30'
    local sim=(--cards rtx2080)
    job 1 in.mp4 out.mp4 --work-dir work --shard 1/2
    said 'no encoder here makes the parameter sets'
    expect_equal "$(count submitted_pictures)" 0 "the pictures encoded in vain"
    sim=(--cards "rtx2080,l40:nvenc=1:encoder_load=90")
    job 0 in.mp4 out.mp4 --work-dir work --shard 1/2
    reported gpu 1

    cp in.mp4 other.mp4
    poke other.mp4 5000 'changed'
    job 1 other.mp4 out.mp4 --work-dir work
    said 'input has changed'
    # A change that the samples of a large file miss.
    job 0 other.mp4 out.mp4 --work-dir second --shard 1/2
    cp work/chunk-000000-0 second
    job 1 other.mp4 out.mp4 --work-dir second
    said 'input has changed since chunk 0'
    sed -i 's/^nvtranscode-work-folder=1$/nvtranscode-work-folder=2/' work/job
    job 1 in.mp4 out.mp4 --work-dir work
    said 'has format 2.*update nvtranscode'
    [[ ! -e out.mp4 ]]
}

test_wrong_usage() {
    local options
    for options in '--shard 0/2' '--work-dir w --shard 2/2' '--work-dir w --shard 1' '--work-dir w --shard -1/2' \
        '--work-dir w --shard 0/2 --join' '--work-dir -'; do
        # shellcheck disable=SC2086
        expect_status 2 nvtranscode -i demo: -o out.mp4 $options
    done
    expect_status 2 nvtranscode join
    mkdir in
    expect_status 2 nvtranscode -i in -o out --work-dir w
    still in.ts "${x264[@]}"
    expect_status 2 nvtranscode -i - -o out.mp4 --work-dir w < <(cat in.ts)
    [[ ! -e w ]]
}

# 0.1.0 left HEVC's level to the driver, as we do when the driver refuses ours.
test_a_folder_at_the_drivers_level_is_finished_at_that_level() {
    clip in.mp4 8 -g 25
    NVSIM_FAULT=nvEncInitializeEncoder:1:8 job 0 in.mp4 out.mp4 --codec hevc --quality 8 --work-dir work --shard 0/2 --parallel 1
    NVSIM_RECORD=record job 0 in.mp4 out.mp4 --codec hevc --quality 8 --work-dir work --shard 1/2 --parallel 1
    expect_equal "$(sed -n 's/^init.*\.level=//p' record | xargs)" "90 0" "the levels that were tried"
    nvtranscode join --work-dir work
    same in.mp4 out.mp4
}

test_folders_of_earlier_releases_open() {
    local fixture
    for fixture in "$NVT_SOURCE"/tests/compat/fixtures/*/work-folder; do
        rm -rf work && cp -r "$fixture" work
        nvtranscode join --work-dir work -i work/input.mp4 -o out.mp4 -y
        same work/input.mp4 out.mp4
    done
}

run_tests "$@"

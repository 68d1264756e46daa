#!/bin/sh
# A stand-in for ffmpeg. Calls that encode with NVENC wait for their sessions in nvtranscode's queue; all others start
# at once. Install it under the name ffmpeg, and point the server at it (docs/other-programs.md).

# The real one, by its full path.
ffmpeg=${REAL_FFMPEG:-/usr/bin/ffmpeg}

sessions=0 codec=h264 previous=
for word; do
    case $previous in
    -c | -c:* | -codec | -codec:* | -vcodec)
        case $word in
        av1_nvenc) sessions=$((sessions + 1)) codec=av1 ;;
        hevc_nvenc | nvenc_hevc)
            sessions=$((sessions + 1))
            [ $codec = av1 ] || codec=hevc
            ;;
        h264_nvenc | nvenc_h264 | nvenc) sessions=$((sessions + 1)) ;;
        esac
        ;;
    esac
    previous=$word
done

[ $sessions -gt 0 ] || exec "$ffmpeg" "$@"
exec nvtranscode run --sessions $sessions --codec $codec -- "$ffmpeg" "$@"

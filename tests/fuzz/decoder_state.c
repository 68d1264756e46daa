/* A byte that picks the codec, then extradata and packets, each behind a byte of flags and one of size. Priming keeps
 * the packet whole. */
#include "fuzz.h"

#include "transcode/common/random_access.h"

static void fill(AVPacket *packet, const uint8_t **data, size_t *size)
{
    uint8_t head[2];
    fuzz_take(data, size, head, sizeof head);
    CHECK(av_new_packet(packet, head[1]) == 0);
    fuzz_take(data, size, packet->data, head[1]);
    packet->flags = head[0] & 1 ? AV_PKT_FLAG_KEY : 0;
    enum AVPacketSideDataType type = head[0] & 2 ? AV_PKT_DATA_NEW_EXTRADATA : AV_PKT_DATA_PALETTE;
    uint8_t *side = head[0] & 6 ? av_packet_new_side_data(packet, type, 24) : NULL;
    if (side)
        fuzz_take(data, size, side, 24);
}

static void check_priming(const nvt_decoder_state *state, const AVPacket *packet)
{
    nvt_decoder_state copy = {0};
    nvt_decoder_state_copy(&copy, state);
    CHECK(copy.header_count == state->header_count);
    AVPacket *primed = av_packet_alloc();
    CHECK(primed && nvt_decoder_state_prime(&copy, packet, primed) && primed->size >= packet->size);
    int kept = packet->size - (state->codec == AV_CODEC_ID_MJPEG ? 2 : 0); /* JPEG's first marker stays in front */
    CHECK(kept <= 0 || !memcmp(primed->data + primed->size - kept, packet->data + packet->size - kept, (size_t)kept));
    CHECK(!state->palette || av_packet_get_side_data(primed, AV_PKT_DATA_PALETTE, NULL));
    av_packet_free(&primed);
    nvt_decoder_state_free(&copy);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const enum AVCodecID codecs[] = {AV_CODEC_ID_H264, AV_CODEC_ID_HEVC, AV_CODEC_ID_MPEG2VIDEO,
                                            AV_CODEC_ID_MPEG4, AV_CODEC_ID_MJPEG};
    uint8_t choice;
    fuzz_take(&data, &size, &choice, 1);
    AVPacket *extradata = av_packet_alloc(), *packet = av_packet_alloc();
    CHECK(extradata && packet);
    fill(extradata, &data, &size);
    AVCodecParameters codec = {.codec_id = codecs[choice % FF_ARRAY_ELEMS(codecs)],
                               .extradata = extradata->data,
                               .extradata_size = extradata->size};
    nvt_decoder_state state;
    nvt_decoder_state_init(&state, &codec);
    nvt_random_access access = {.codec = &codec};
    for (; size > 0; av_packet_unref(packet)) {
        fill(packet, &data, &size);
        bool access_point = nvt_is_random_access_point(&access, packet), can_start = nvt_can_start_at(&state, packet);
        CHECK((packet->flags & AV_PKT_FLAG_KEY) || (!access_point && !can_start));
        CHECK(!nvt_decoder_state_is_needed(&state, packet) || nvt_decoder_state_may_change(&state));
        CHECK(!nvt_decoder_state_allows_fields(&state) || codec.codec_id != AV_CODEC_ID_MJPEG);
        check_priming(&state, packet);
        nvt_decoder_state_note(&state, packet);
        nvt_parameter_sets sets;
        if ((codec.codec_id == AV_CODEC_ID_H264 || codec.codec_id == AV_CODEC_ID_HEVC) &&
            nvt_decoder_state_sets(&state, &sets))
            CHECK(sets.size > 0 && sets.size <= sizeof sets.data);
    }
    nvt_decoder_state_free(&state);
    av_packet_free(&extradata);
    av_packet_free(&packet);
    return 0;
}

#include "transcode/output/mp4_rewrite.h"

#include "transcode/common/avio_fd.h"
#include "transcode/common/stream_list.h"

typedef struct rewrite {
    AVIOContext *io;
    AVFormatContext *input;
    AVFormatContext *stream_list;
    int *map; /* from the input's streams to the list's, or -1 */
    nvt_muxer muxer;
    AVPacket *packet;
} rewrite;

static int open_input(rewrite *r, int fd)
{
    r->io = nvt_avio_fd_open(fd, false, true, NULL);
    r->input = avformat_alloc_context();
    if (!r->io || !r->input)
        return AVERROR(ENOMEM);
    r->input->pb = r->io;
    return avformat_open_input(&r->input, "output", av_find_input_format("mp4"), NULL);
}

static bool is_same_kind(const AVStream *a, const AVStream *b)
{
    return a->codecpar->codec_type == b->codecpar->codec_type &&
           !((a->disposition ^ b->disposition) & AV_DISPOSITION_ATTACHED_PIC);
}

/* The streams stay as the job described them, since a demuxer tells less. Only the video is packed differently. */
static int describe(rewrite *r, const AVFormatContext *original)
{
    r->stream_list = avformat_alloc_context();
    r->map = av_malloc_array(r->input->nb_streams, sizeof *r->map);
    int code = r->stream_list && r->map ? nvt_stream_list_copy(r->stream_list, original, 0) : AVERROR(ENOMEM);
    if (code < 0)
        return code;
    for (unsigned i = 0; i < r->input->nb_streams; i++)
        r->map[i] = -1;
    for (unsigned ours = 0; ours < original->nb_streams; ours++) {
        unsigned i = 0;
        while (i < r->input->nb_streams &&
               (r->map[i] >= 0 || !is_same_kind(r->input->streams[i], original->streams[ours])))
            i++;
        if (i < r->input->nb_streams)
            r->map[i] = (int)ours;
    }
    if (r->input->nb_streams == 0 || r->map[0] != 0)
        return AVERROR_INVALIDDATA;
    AVCodecParameters *video = r->stream_list->streams[0]->codecpar, *read = r->input->streams[0]->codecpar;
    av_freep(&video->extradata);
    video->extradata = av_memdup(read->extradata, read->extradata_size + AV_INPUT_BUFFER_PADDING_SIZE);
    video->extradata_size = video->extradata ? read->extradata_size : 0;
    return video->extradata ? 0 : AVERROR(ENOMEM);
}

/* A cue lasts until the next sample. False for the blank ones between cues, which the muxer makes anew. */
static bool measure_cue(AVStream *stream, AVPacket *packet)
{
    int next = av_index_search_timestamp(stream, packet->dts + 1, AVSEEK_FLAG_ANY);
    if (next >= 0)
        packet->duration = avformat_index_get_entry(stream, next)->timestamp - packet->dts;
    return packet->size > 2;
}

static int copy_packets(rewrite *r, const nvt_muxer *finished)
{
    nvt_sample_entry first;
    nvt_sample_entry_start(&first, finished->stream_list->streams[0]->codecpar);
    int64_t pictures = 0;
    int code;
    for (AVPacket *packet = r->packet; (code = av_read_frame(r->input, packet)) >= 0; av_packet_unref(packet)) {
        AVStream *stream = r->input->streams[packet->stream_index];
        bool blank = stream->codecpar->codec_id == AV_CODEC_ID_MOV_TEXT && !measure_cue(stream, packet);
        packet->stream_index = blank ? -1 : r->map[packet->stream_index];
        packet->flags &= ~AV_PKT_FLAG_DISCARD;
        av_packet_free_side_data(packet);
        bool bare = packet->stream_index == 0 && pictures++ < finished->entry.bare_packets;
        if (bare && finished->entry.changes > 0 && (packet->flags & AV_PKT_FLAG_KEY))
            code = nvt_sample_entry_restore(&first, packet);
        if (code >= 0 && packet->stream_index >= 0) {
            av_packet_rescale_ts(packet, stream->time_base, r->stream_list->streams[packet->stream_index]->time_base);
            code = nvt_muxer_write(&r->muxer, packet);
        }
        if (code < 0)
            return code;
    }
    if (r->io->error < 0 || code != AVERROR_EOF)
        return r->io->error < 0 ? r->io->error : code;
    return pictures < finished->pictures ? AVERROR_INVALIDDATA : 0;
}

int nvt_mp4_rewrite(const nvt_output *output, const nvt_muxer *finished, int fd)
{
    rewrite r = {.packet = av_packet_alloc()};
    int code = r.packet ? open_input(&r, finished->fd) : AVERROR(ENOMEM);
    if (code >= 0)
        code = describe(&r, finished->stream_list);
    if (code >= 0)
        code = nvt_muxer_create(&r.muxer, output, r.stream_list, NVT_MUX_FILE);
    if (code >= 0) {
        AVCodecParameters *video = r.muxer.format->streams[0]->codecpar;
        video->codec_tag = nvt_sample_entry_type(video->codec_id, finished->entry.changes > 0);
        if (video->codec_id == AV_CODEC_ID_HEVC && finished->entry.changes > 0)
            nvt_hvcc_allow_in_band(video->extradata, video->extradata + video->extradata_size);
        code = nvt_muxer_start_fd(&r.muxer, fd, NULL);
    }
    if (code >= 0)
        code = copy_packets(&r, finished);
    if (code >= 0)
        code = nvt_muxer_finish(&r.muxer);
    nvt_muxer_free(&r.muxer);
    avformat_free_context(r.stream_list);
    avformat_close_input(&r.input);
    nvt_avio_fd_close(&r.io);
    av_free(r.map);
    av_packet_free(&r.packet);
    return code;
}

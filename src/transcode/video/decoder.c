#include "transcode/video/decoder.h"
#include "transcode/common/caller_frame.h"

#include "core/error.h"
#include "core/log.h"
#include "encoder/internal.h"
#include "transcode/common/av_compat.h"
#include "transcode/common/random_access.h"
#include "transcode/video/fields.h"
#include "transcode/video/frame_clock.h"
#include "transcode/video/mpeg_sequence.h"
#include "transcode/video/nvdec.h"
#include "transcode/video/nvdec_decoder.h"
#include "transcode/video/picture_account.h"
#include "transcode/video/replay.h"

#include <libavutil/pixdesc.h>

enum { MAX_ERRORS_IN_A_ROW = 64 };

/* One run of a libavcodec decoder, from a key frame on. */
typedef struct decode_run {
    AVCodecContext *codec;   /* NULL once NVDEC has hung */
    nvt_nvdec_decoder nvdec; /* owns the codec, if the run began on a GPU */
    int64_t passed;          /* the number of a packet that holds a caller's frame, which is still to be given; or 0 */
    bool on_gpu;
    bool primed;        /* it has had the state from before the journal */
    bool fed;           /* it has had a packet */
    bool flushed;       /* it has had the end */
    bool at_key;        /* the packet that it works on is a key frame's */
    bool showing;       /* its frames are whole pictures, no longer leftovers from before the first key frame */
    int64_t key;        /* the number of its first key packet, or 0 */
    int64_t key_pts;    /* that packet's */
    bool key_hidden;    /* by an edit list */
    int64_t packet_pts; /* of the packet that it works on */
    int errors_in_a_row;
    bool entered;    /* its latest key frame is its first, and came behind other packets */
    int64_t excused; /* errors that packets from before the first key frame may still give */
    nvt_mpeg_sequence sequence;
    int64_t deferred; /* the number of a packet that waits in the decoder's "edited" while the codec drains; or 0 */
} decode_run;

struct nvt_decoder {
    nvt_decoder_params params;
    decode_run run;
    AVCodecParameters *parameters; /* a copy, since the demuxer may rewrite the stream's */
    nvt_replay replay;
    AVPacket *primed, *edited;
    AVFrame *field; /* one that waits for its partner */
    nvt_picture_account account;
    bool strict;   /* the codec gives up on a broken picture, the only way in which HEVC's tells of one */
    bool used_gpu; /* some frame came from NVDEC */
    bool ended;    /* the stream's last packet has been sent */

    int64_t base;   /* packets before this one came before a jump */
    int64_t judged; /* packets before this one have had their errors counted */

    nvt_frame_clock clock;
    int64_t given;        /* the time of the frame given last, which a rewind moves back */
    int broken;           /* pictures */
    int64_t first_broken; /* about when, in microseconds */
};

static void count_broken(nvt_decoder *d, bool broken)
{
    if (broken && !d->broken && d->clock.last > 0)
        d->first_broken = nvt_microseconds(d->clock.last, d->params.time_base);
    d->broken += broken;
}

static void close_codec(decode_run *r)
{
    if (r->nvdec.state)
        nvt_nvdec_decoder_close(&r->nvdec);
    else
        avcodec_free_context(&r->codec);
    r->codec = NULL;
}

/* With no @p context, on the CPU. */
static nvt_status open_codec(nvt_decoder *d, const AVCodec *kind, nvt_context *context, nvt_error *err)
{
    close_codec(&d->run);
    AVCodecContext *codec = avcodec_alloc_context3(kind);
    d->run = (decode_run){.codec = codec, .on_gpu = context != NULL};
    nvt_replay_rewind(&d->replay);
    av_frame_unref(d->field);
    if (!codec || avcodec_parameters_to_context(codec, d->parameters) < 0)
        return nvt_no_memory(err);
    nvt_av_carry_tags(codec);
    codec->pkt_timebase = d->params.stream->time_base;
    codec->flags |= AV_CODEC_FLAG_UNALIGNED; /* or cropping at the left is rounded */
    codec->max_pixels = (int64_t)NVT_MAX_INPUT_SIDE * NVT_MAX_INPUT_SIDE;
    codec->err_recognition = d->strict ? AV_EF_EXPLODE : 0;
    if (context) {
        nvt_status status = nvt_nvdec_decoder_open(&d->run.nvdec, context, codec, d->params.held, err);
        d->run.codec = status == NVT_OK ? codec : NULL;
        return status;
    }
    codec->thread_count = d->params.threads;
    codec->thread_type = d->params.prompt ? FF_THREAD_SLICE : FF_THREAD_SLICE | FF_THREAD_FRAME;
    int result = avcodec_open2(codec, kind, NULL);
    if (result < 0 && nvt_shortage(AVUNERROR(result), "the decoder does not start", err))
        return NVT_ERR_NO_MEMORY;
    if (result < 0)
        return nvt_fail(err, NVT_ERR_INPUT,
                        "the %s decoder does not take the video's headers (%s); the input is damaged", kind->name,
                        av_err2str(result));
    return NVT_OK;
}

static nvt_status start_on_cpu(nvt_decoder *d, nvt_error *err)
{
    nvt_context_unref(&d->params.context);
    return open_codec(d, avcodec_find_decoder(d->parameters->codec_id), NULL, err);
}

static nvt_status give_up_gpu(nvt_decoder *d, nvt_status status, const char *why, nvt_error *err)
{
    if (d->run.nvdec.hang.status == NVT_ERR_CANCELLED)
        return nvt_pass_error(err, &d->run.nvdec.hang);
    if (nvt_nvdec_decoder_hung_its_gpu(&d->run.nvdec) && d->params.context)
        nvt_gpu_retire_nvdec(nvt_context_gpu(d->params.context));
    if (d->params.nvdec_only && nvt_nvdec_decoder_hung_with_gpu_0(&d->run.nvdec))
        return nvt_fail(err, status,
                        "decoder=nvdec: GPU 0 hangs, and FFmpeg needs its answer to start NVDEC on any GPU; hide it "
                        "with CUDA_VISIBLE_DEVICES, or set decoder to auto");
    if (d->params.nvdec_only)
        return nvt_fail(err, status, "decoder=nvdec: %s; set decoder to auto, and the CPU steps in", why);
    nvt_log(d->used_gpu ? NVT_LOG_NOTICE : NVT_LOG_INFO, "decoding on the CPU%s: %s", d->used_gpu ? " from here" : "",
            why);
    nvt_context_unref(&d->params.context);
    return NVT_OK;
}

static nvt_status start(nvt_decoder *d, nvt_error *err)
{
    if (!d->params.context && !d->params.nvdec_only)
        return start_on_cpu(d, err);
    enum AVCodecID id = d->parameters->codec_id;
    const AVCodec *kind = nvt_nvdec_codec(id);
    nvt_error cause;
    nvt_status status = !d->params.context ? nvt_fail(&cause, NVT_ERR_DEVICE, "no working GPU is left")
                        : !kind
                            ? nvt_fail(&cause, NVT_ERR_UNSUPPORTED, "NVDEC does not decode %s", avcodec_get_name(id))
                            : open_codec(d, kind, d->params.context, &cause);
    if (status == NVT_OK)
        return NVT_OK;
    status = give_up_gpu(d, status, cause.message, err);
    return status == NVT_OK ? start_on_cpu(d, err) : status;
}

nvt_status nvt_decoder_open(const nvt_decoder_params *params, nvt_decoder **decoder, nvt_error *err)
{
    nvt_decoder *d = *decoder = calloc(1, sizeof *d);
    if (!d)
        return nvt_no_memory(err);
    d->params = *params;
    nvt_context_ref(d->params.context);
    d->base = 1;
    d->clock = NVT_NEW_FRAME_CLOCK;
    d->given = INT64_MIN;
    d->strict = params->stream->codecpar->codec_id == AV_CODEC_ID_HEVC;
    nvt_replay_init(&d->replay, params->state, params->live);
    d->primed = av_packet_alloc();
    d->edited = av_packet_alloc();
    d->field = av_frame_alloc();
    d->parameters = avcodec_parameters_alloc();
    bool allocated = d->primed && d->edited && d->field && d->parameters &&
                     avcodec_parameters_copy(d->parameters, params->stream->codecpar) >= 0;
    nvt_status status = allocated ? start(d, err) : nvt_no_memory(err);
    if (status != NVT_OK)
        nvt_decoder_close(decoder);
    return status;
}

void nvt_decoder_release_before(nvt_decoder *d, int64_t time)
{
    nvt_replay_release_before(&d->replay, FFMIN(time, d->given));
}

void nvt_decoder_forget(nvt_decoder *d, int64_t tag)
{
    nvt_replay_forget(&d->replay, tag);
}

nvt_status nvt_decoder_send(nvt_decoder *d, AVPacket *packet, nvt_error *err)
{
    d->ended = !packet;
    if (!packet)
        return NVT_OK;
    if (!packet->size) { /* it would end the stream */
        av_packet_unref(packet);
        return NVT_OK;
    }
    bool needed = d->run.on_gpu || d->strict || d->params.rewindable || d->given < d->clock.last;
    if (!needed && (nvt_caller_frame_in(packet->buf) || d->replay.next > d->replay.repeated + MAX_ERRORS_IN_A_ROW))
        nvt_replay_cut(&d->replay);
    return nvt_replay_add(&d->replay, packet) ? NVT_OK : nvt_no_memory(err);
}

/* Pictures that come before the first key frame are no loss. */
static bool is_leftover(const decode_run *r)
{
    if (!r->key)
        return true;
    return r->packet_pts != AV_NOPTS_VALUE && r->key_pts != AV_NOPTS_VALUE && r->packet_pts < r->key_pts;
}

static int send_packet(decode_run *r, AVPacket *packet, int64_t number)
{
    int result = r->nvdec.state ? nvt_nvdec_decoder_send(&r->nvdec, packet, number, r->key && !r->at_key)
                                : nvt_av_send_tagged(r->codec, packet, number);
    return result == AVERROR(EAGAIN) || result == AVERROR_EOF ? AVERROR_INVALIDDATA : result;
}

static int send_mpeg_packet(nvt_decoder *d, AVPacket *packet, int64_t number)
{
    decode_run *r = &d->run;
    nvt_mpeg_step step = nvt_mpeg_sequence_note(&r->sequence, packet, number);
    count_broken(d, step.lost && number >= d->judged && !(packet->flags & AV_PKT_FLAG_DISCARD));
    av_packet_unref(d->edited);
    if (!step.aspect_at && !step.drain)
        return send_packet(r, packet, number);
    if (av_packet_ref(d->edited, packet) < 0 || (step.aspect_at && !nvt_mpeg_hide_aspect(d->edited, step.aspect_at)))
        return AVERROR(ENOMEM);
    if (!step.drain)
        return send_packet(r, d->edited, number);
    r->deferred = number;
    av_packet_unref(d->primed);
    return nvt_mpeg_end_code(d->primed) ? send_packet(r, d->primed, number) : AVERROR(ENOMEM);
}

/* AVERROR(EAGAIN) if there is nothing to send. */
static int feed(nvt_decoder *d)
{
    decode_run *r = &d->run;
    r->errors_in_a_row = 0;
    int64_t number = r->deferred;
    r->deferred = 0;
    if (number)
        return send_packet(r, d->edited, number);
    number = d->replay.next;
    d->judged = FFMAX(d->judged, number);
    AVPacket *packet = nvt_replay_advance(&d->replay);
    if (!packet) {
        if (!d->ended || r->flushed)
            return r->flushed ? AVERROR_EOF : AVERROR(EAGAIN);
        r->flushed = true;
        return r->nvdec.state ? nvt_nvdec_decoder_send(&r->nvdec, NULL, 0, false) : avcodec_send_packet(r->codec, NULL);
    }
    if (!packet->size) /* it was forgotten */
        return 0;
    if (!r->primed) {
        av_packet_unref(d->primed);
        if (!nvt_decoder_state_prime(&d->replay.state, packet, d->primed))
            return AVERROR(ENOMEM);
        packet = d->primed;
        r->primed = true;
    }
    r->at_key = packet->flags & AV_PKT_FLAG_KEY;
    r->packet_pts = packet->pts;
    if (r->at_key)
        r->entered = r->fed && !r->key;
    if (r->at_key && !r->key) {
        r->key = number;
        r->key_pts = packet->pts;
        r->key_hidden = packet->flags & AV_PKT_FLAG_DISCARD;
    }
    /* The H.264 decoder holds leftovers back by itself. */
    r->showing |= (!r->fed && r->at_key) || r->codec->codec_id == AV_CODEC_ID_H264;
    r->fed = true;
    r->excused += !r->key;
    if (nvt_caller_frame_in(packet->buf)) {
        r->passed = number;
        av_packet_unref(d->primed);
        return 0;
    }
    /* The decoder leaves these out by itself only if it began with the key frame. */
    if (r->entered && nvt_is_rasl(d->parameters, packet))
        return 0;
    if (!is_leftover(r))
        nvt_picture_account_sent(&d->account, d->parameters, packet, number);
    enum AVCodecID id = d->parameters->codec_id;
    return id == AV_CODEC_ID_MPEG1VIDEO || id == AV_CODEC_ID_MPEG2VIDEO ? send_mpeg_packet(d, packet, number)
                                                                        : send_packet(r, packet, number);
}

static nvt_status leave_gpu(nvt_decoder *d, int result, nvt_error *err)
{
    const AVCodecContext *codec = d->run.codec;
    const char *gpu = d->params.context ? nvt_context_gpu(d->params.context)->name : "the GPU";
    bool refused = codec && d->run.nvdec.refused;
    const char *format = refused ? av_get_pix_fmt_name(codec->sw_pix_fmt) : NULL;
    char why[256];
    if (refused)
        snprintf(why, sizeof why, "NVDEC of %s does not take this stream (%s, %dx%d, %s)", gpu,
                 avcodec_get_name(codec->codec_id), codec->width, codec->height, format ? format : "unknown format");
    else
        snprintf(why, sizeof why, "NVDEC of %.64s failed (%.160s)", gpu,
                 codec ? av_err2str(result) : d->run.nvdec.hang.message);
    nvt_status status = give_up_gpu(d, refused ? NVT_ERR_UNSUPPORTED : NVT_ERR_DEVICE, why, err);
    if (status != NVT_OK)
        return status;
    if (d->replay.whole)
        return start_on_cpu(d, err);
    if (refused && result >= 0) {
        d->run.on_gpu = false;
        return NVT_OK;
    }
    return nvt_fail(err, NVT_ERR_DEVICE, "%s, too long after a key frame to go on; set decoder to software", why);
}

static nvt_status handle_error(nvt_decoder *d, int result, nvt_error *err)
{
    d->run.errors_in_a_row++;
    if (result == AVERROR(ENOMEM) && !d->run.primed)
        return nvt_no_memory(err);
    /* A decoder's threads tell of a packet's error some packets later. */
    bool late = !d->run.showing && !d->run.on_gpu && result == AVERROR_INVALIDDATA && d->run.excused > 0;
    d->run.excused -= d->run.excused > 0;
    if (late || is_leftover(&d->run))
        return NVT_OK;
    bool cpu_should_judge =
        d->replay.whole && !d->params.nvdec_only && nvt_nvdec_decoder_may_lack_surfaces(&d->run.nvdec);
    if (d->run.on_gpu && (result != AVERROR_INVALIDDATA || cpu_should_judge) && d->params.context)
        return leave_gpu(d, result, err);
    if (result == AVERROR(ENOMEM))
        return nvt_no_memory(err);
    if (d->replay.next > d->judged || d->run.flushed) {
        count_broken(d, true);
        d->judged = d->replay.next;
    }
    if (!d->strict)
        return NVT_OK;
    d->strict = false;
    d->run.codec->err_recognition = 0;
    return d->replay.whole ? start(d, err) : NVT_OK;
}

/* The H.264 decoder passes in silence over all that follows a first key frame which it cannot use. */
static bool skipped_first_group(const decode_run *r, const nvt_packet_queue_entry *first_shown, int64_t tag)
{
    return r->key && !r->key_hidden && tag > r->key && first_shown && (first_shown->packet->flags & AV_PKT_FLAG_KEY);
}

/* VP9 and AV1 can show a picture that an earlier packet held. FFmpeg then gives it the later packet's time, but the
 * earlier one's tag. */
static void tag_by_showing_packet(nvt_decoder *d, AVFrame *frame)
{
    enum AVCodecID codec = d->parameters->codec_id;
    if ((codec != AV_CODEC_ID_VP9 && codec != AV_CODEC_ID_AV1) || frame->pts == AV_NOPTS_VALUE)
        return;
    for (int64_t tag = FFMAX(nvt_av_tag(frame), d->replay.oldest); tag < d->replay.next; tag++) {
        if (nvt_replay_find(&d->replay, tag)->packet->pts == frame->pts) {
            nvt_av_retag(frame, tag);
            return;
        }
    }
}

/* Whether to give the frame. */
static bool admit(nvt_decoder *d, AVFrame *frame)
{
    tag_by_showing_packet(d, frame);
    int64_t tag = nvt_av_tag(frame);
    d->run.showing |= nvt_av_is_key(frame) || (d->run.key && tag == d->run.key);
    if (!d->run.showing || (d->base > 1 && tag < d->base))
        return false;
    nvt_mpeg_sequence_mark(&d->run.sequence, frame, tag);
    AVRational base = d->params.stream->time_base;
    int64_t *duration = nvt_av_duration(frame);
    if (*duration <= 0)
        *duration = FFMAX(1, av_rescale_q(1, av_inv_q(d->params.frame_rate), base));
    const nvt_packet_queue_entry *entry = nvt_replay_find(&d->replay, tag);
    if (entry && tag < d->replay.repeated && entry->time != AV_NOPTS_VALUE) {
        frame->pts = entry->time;
    } else {
        count_broken(d, d->clock.last == INT64_MIN && skipped_first_group(&d->run, entry, tag));
        frame->pts = nvt_frame_clock_next(&d->clock, &d->params, d->parameters->codec_id, frame, *duration);
        count_broken(d, frame->decode_error_flags || (frame->flags & AV_FRAME_FLAG_CORRUPT));
        nvt_replay_set_time(&d->replay, tag, frame->pts);
    }
    int64_t end = nvt_time_grid_snap(&d->params.grid, frame->pts + av_rescale_q(*duration, base, d->params.time_base));
    *duration = FFMAX(1, end - frame->pts);
    if (frame->pts <= d->given)
        return false;
    d->given = frame->pts;
    d->used_gpu |= frame->format == AV_PIX_FMT_CUDA;
    return true;
}

/* As avcodec_receive_frame(), with fields woven into frames. NVDEC's cannot be, so they count as its refusal. */
static int receive(nvt_decoder *d, AVFrame *frame)
{
    if (d->run.passed) {
        int64_t number = d->run.passed;
        d->run.passed = 0;
        nvt_av_retag(frame, number);
        return nvt_caller_frame_unpack(nvt_replay_find(&d->replay, number)->packet, frame);
    }
    for (;;) {
        int result = d->run.nvdec.state ? nvt_nvdec_decoder_receive(&d->run.nvdec, frame)
                                        : avcodec_receive_frame(d->run.codec, frame);
        if (result == 0 && nvt_av_tag(frame) >= d->base)
            nvt_picture_account_decoded(&d->account, frame, nvt_av_tag(frame));
        if (result == AVERROR_EOF)
            nvt_picture_account_end(&d->account);
        if (result == 0 ? !nvt_is_field(d->parameters->codec_id, frame) : result != AVERROR_EOF || !d->field->buf[0]) {
            if (result == 0)
                av_frame_unref(d->field);
            return result;
        }
        if (frame->format == AV_PIX_FMT_CUDA) {
            d->run.nvdec.refused = true;
            return AVERROR(ENOSYS);
        }
        result = nvt_weave_fields(d->field, frame);
        if (result != AVERROR(EAGAIN))
            return result;
    }
}

nvt_status nvt_decoder_receive(nvt_decoder *d, AVFrame *frame, nvt_error *err)
{
    for (;;) {
        bool stuck = d->run.errors_in_a_row > MAX_ERRORS_IN_A_ROW;
        int result = stuck ? AVERROR(EAGAIN) : receive(d, frame);
        /* libavcodec reports some allocations that fail as damage, and others not at all. */
        bool suspect =
            result == AVERROR_INVALIDDATA || result == AVERROR_EOF || (result == 0 && frame->decode_error_flags);
        if (suspect && nvt_memory_short()) {
            av_frame_unref(frame);
            return nvt_no_memory(err);
        }
        if (result == 0 && admit(d, frame))
            return NVT_OK;
        av_frame_unref(frame);
        if (result == AVERROR(EAGAIN))
            result = feed(d);
        nvt_status status = NVT_OK;
        if (d->run.nvdec.hang.status != NVT_OK)
            d->run.codec = NULL;
        if (!d->run.codec || (d->run.nvdec.refused && d->params.context))
            status = leave_gpu(d, result, err);
        else if (result == AVERROR(EAGAIN) || result == AVERROR_EOF)
            return result == AVERROR_EOF ? NVT_END : NVT_AGAIN;
        else if (result < 0)
            status = handle_error(d, result, err);
        if (status != NVT_OK)
            return status;
    }
}

nvt_status nvt_decoder_rewind(nvt_decoder *d, nvt_context *context, int held, nvt_error *err)
{
    nvt_context_unref(&d->params.context);
    d->params.context = nvt_context_ref(context);
    d->params.held = held;
    /* Pictures that lead the key frame would lack their references. */
    int64_t key_time = nvt_replay_start_time(&d->replay);
    d->given = key_time != AV_NOPTS_VALUE ? key_time - 1 : INT64_MIN;
    nvt_status status = start(d, err);
    return status == NVT_OK && !d->replay.whole ? NVT_DAMAGED : status;
}

/* A flush leaves the others without headers that a new decoder gets from the container. */
static bool survives_flush(enum AVCodecID codec)
{
    return codec == AV_CODEC_ID_H264 || codec == AV_CODEC_ID_HEVC || codec == AV_CODEC_ID_MPEG2VIDEO ||
           codec == AV_CODEC_ID_VP9;
}

bool nvt_decoder_jump(nvt_decoder *d, const nvt_decoder_state *state, const AVPacket *packet)
{
    decode_run *r = &d->run;
    if (!r->on_gpu || !r->fed || d->ended)
        return false;
    if (!nvt_is_idr(d->parameters, packet)) {
        if (!survives_flush(d->parameters->codec_id))
            return false;
        if (!nvt_nvdec_decoder_flush(&r->nvdec)) {
            r->codec = NULL;
            return false;
        }
        *r = (decode_run){.codec = r->codec, .nvdec = r->nvdec, .on_gpu = true};
    }
    nvt_replay_jump(&d->replay, state);
    r->primed = false;
    d->base = d->judged = d->replay.next;
    r->key = 0;
    d->clock = NVT_NEW_FRAME_CLOCK;
    d->given = INT64_MIN;
    d->broken = 0;
    d->account = (nvt_picture_account){0};
    return true;
}

int64_t nvt_decoder_packet_of(const nvt_decoder *d, const AVFrame *frame)
{
    return nvt_av_tag(frame) - d->base + 1;
}

int nvt_decoder_reorder(const nvt_decoder *d)
{
    return d->run.codec ? d->run.codec->has_b_frames : 0;
}

bool nvt_decoder_on_gpu(const nvt_decoder *d)
{
    return d->run.on_gpu;
}

bool nvt_decoder_can_rewind(const nvt_decoder *d)
{
    return d->replay.whole;
}

bool nvt_decoder_checks(const nvt_decoder *d)
{
    return !d->used_gpu;
}

nvt_decoder_faults nvt_decoder_count_faults(const nvt_decoder *d)
{
    return (nvt_decoder_faults){FFMAX(d->broken, nvt_picture_account_lost(&d->account)), d->clock.mistimed,
                                d->broken ? d->first_broken : -1};
}

void nvt_decoder_tell_faults(nvt_decoder_faults faults, nvt_message_list *losses)
{
    char when[64] = "";
    if (faults.first_broken >= 0)
        snprintf(when, sizeof when, ", from %.1f s on", (double)faults.first_broken / NVT_SECOND);
    if (faults.broken)
        nvt_message_add(losses, "at least %d picture%s did not decode whole%s", faults.broken,
                        nvt_plural(faults.broken), when);
    if (faults.mistimed)
        nvt_message_add(losses, "%d picture%s had a wrong time", faults.mistimed, nvt_plural(faults.mistimed));
}

void nvt_decoder_close(nvt_decoder **decoder)
{
    nvt_decoder *d = *decoder;
    if (!d)
        return;
    close_codec(&d->run);
    nvt_replay_free(&d->replay);
    avcodec_parameters_free(&d->parameters);
    av_packet_free(&d->primed);
    av_packet_free(&d->edited);
    av_frame_free(&d->field);
    nvt_context_unref(&d->params.context);
    free(d);
    *decoder = NULL;
}

/* Reads a job's input, and turns it into a packet. */
#include "session.h"

#include <string.h>

enum { MAX_ATTEMPTS = 4, SEI_RECOVERY_POINT = 6 };

static long tokens, corrupt_from;

static void read_settings(void)
{
    tokens = nvsim_setting_number("NVSIM_TOKEN", 0);
    corrupt_from = nvsim_setting_number("NVSIM_CORRUPT", 0);
}

bool producer_tokens(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_settings);
    return tokens;
}

static struct picture *take_picture(struct producer *p, const struct stream_format *format)
{
    struct picture *spare = p->spare;
    p->spare = NULL;
    if (spare && spare->columns == (format->width + BLOCK - 1) / BLOCK &&
        spare->rows == (format->height + BLOCK - 1) / BLOCK)
        return spare;
    picture_destroy(spare);
    return picture_create(format->width, format->height, format->full_chroma);
}

/* The stream stays valid, but the top half of the picture is a negative. */
static void corrupt(struct picture *picture, int depth)
{
    for (int i = 0; i < picture->stride[0] * picture->rows * BLOCK / 2; i++)
        picture->plane[0][i] ^= (1 << depth) - 1;
}

bool producer_read(struct producer *p, const struct device *device, struct job *job)
{
    const struct stream_format *format = &job->setup.format;
    if (job->read)
        return true;
    job->read = true;
    if (job->client_map && nvsim_settings()->strict && memcmp(job->client_map, job->map.data, job->map.size) != 0)
        doubt("CALL-60", "a QP map was changed before the output that was submitted with it was locked");
    if (producer_tokens() && !job->setup.motion_only)
        return device_wait(device, job->output ? job->output->event : NULL);
    bool readable = true;
    for (int i = 0; i < (job->setup.motion_only ? 2 : 1); i++) {
        const uint8_t *bytes = device_read(device, &job->surfaces[i], &p->copy);
        job->pictures[i] = take_picture(p, format);
        if (bytes)
            surface_unpack(&job->surfaces[i], bytes, format, job->pictures[i]);
        readable &= bytes != NULL;
    }
    if (corrupt_from && job->number + 1 >= (uint64_t)corrupt_from)
        corrupt(job->pictures[0], format->depth);
    return readable;
}

/* From the codec's own blocks to the coder's. Each level of emphasis is worth two steps of QP. */
static const int8_t *expand_map(struct producer *p, const struct job *job)
{
    const struct stream_format *format = &job->setup.format;
    int size = map_block_size(format->codec), columns = (format->width + size - 1) / size;
    bits_clear(&p->map);
    for (int y = 0; y < format->height; y += BLOCK)
        for (int x = 0; x < format->width; x += BLOCK) {
            uint8_t value = job->map.data[y / size * columns + x / size];
            put_bits(&p->map, 8, job->setup.map_mode == NV_ENC_QP_MAP_EMPHASIS ? -2 * value : value);
        }
    return (const int8_t *)p->map.data;
}

static void put_messages(const struct job *job, const struct bits *messages, struct bits *out)
{
    for (size_t at = 0; at < messages->size;) {
        uint32_t head[2];
        memcpy(head, messages->data + at, sizeof head);
        put_message(job->setup.format.codec, job->request.temporal_id, head[0], messages->data + at + sizeof head,
                    head[1], out);
        at += sizeof head + head[1];
    }
}

static void put_recovery_point(const struct job *job, struct bits *out)
{
    struct bits b = {0};
    if (job->setup.format.codec == CODEC_H264) {
        put_ue(&b, job->recovery_length - 1);
        put_bits(&b, 4, 8); /* an exact match, no broken link, the same slice groups */
    } else {
        put_se(&b, (int)job->recovery_length - 1);
        put_bits(&b, 2, 2);
    }
    if (b.held_count)
        put_trailing(&b);
    put_message(job->setup.format.codec, job->request.temporal_id, SEI_RECOVERY_POINT, b.data, b.size, out);
    bits_free(&b);
}

/* All that goes before the picture itself. */
static void put_prelude(struct producer *p, const struct job *job, struct bits *out)
{
    const struct setup *setup = &job->setup;
    bool idr = job->request.type == PICTURE_IDR;
    if (setup->delimiters)
        put_delimiter(setup->format.codec, job->request.temporal_id, out);
    if (job->flags & NV_ENC_PIC_FLAG_OUTPUT_SPSPPS ||
        (idr && !setup->no_headers && (setup->repeat_headers || !p->headers_sent))) {
        if (!p->headers.size)
            coder_headers(&p->format, &p->headers);
        put_bytes(out, p->headers.data, p->headers.size);
        p->headers_sent = true;
    }
    if (job->recovery_length && setup->recovery_points)
        put_recovery_point(job, out);
    if (idr)
        put_messages(job, &job->idr_messages, out);
    put_messages(job, &job->messages, out);
}

static void follow_format(struct producer *p, const struct stream_format *format)
{
    if (p->coder && memcmp(&p->format, format, sizeof *format) == 0)
        return;
    coder_destroy(p->coder);
    p->coder = coder_create(format);
    p->format = *format;
    p->headers_sent = false;
    bits_clear(&p->headers);
}

static void code_picture(struct producer *p, struct job *job, struct packet *packet)
{
    const struct setup *setup = &job->setup;
    struct picture_request *request = &job->request;
    struct bits *out = &packet->bytes;
    follow_format(p, &setup->format);
    rate_follow(&p->rate, &setup->rate, job->reset);
    put_prelude(p, job, out);
    if (setup->ghosts && request->type == PICTURE_B && job->pictures[0])
        corrupt(job->pictures[0], setup->format.depth);
    request->source = job->pictures[0];
    request->qp_map = job->map.size ? expand_map(p, job) : NULL;
    request->layer_prefix = setup->layer_prefixes;
    bool may_repeat = request->source && setup->format.codec != CODEC_AV1;
    for (int attempt = 1;; attempt++) {
        request->qp = rate_qp(&p->rate, request->type);
        packet->result = coder_encode(p->coder, request, &p->slices);
        if (!may_repeat || attempt == MAX_ATTEMPTS ||
            !rate_rejects(&p->rate, packet->result.type, 8. * (double)p->slices.size))
            break;
    }
    coder_commit(p->coder);
    put_bytes(out, p->slices.data, p->slices.size);
    if (request->source)
        put_filler(setup->format.codec, request->temporal_id,
                   rate_account(&p->rate, packet->result.type, 8. * (double)out->size), out);
}

void producer_code(struct producer *p, struct job *job, struct packet *packet)
{
    bits_clear(&packet->bytes);
    if (job->setup.motion_only)
        motion_search(job, &packet->bytes);
    else
        code_picture(p, job, packet);
    packet->timestamp = job->request.timestamp;
    packet->duration = job->duration;
    packet->frame_index = job->frame_index;
    packet->structure = job->structure;
    packet->temporal_id = job->request.temporal_id;
    packet->long_term = job->request.mark_long_term;
    picture_destroy(p->spare);
    p->spare = job->pictures[0];
    job->pictures[0] = NULL;
}

void producer_free(struct producer *p)
{
    coder_destroy(p->coder);
    picture_destroy(p->spare);
    bits_free(&p->headers);
    bits_free(&p->slices);
    bits_free(&p->copy);
    bits_free(&p->map);
}

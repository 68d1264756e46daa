#include "transcode/chunks/dealer.h"

#include "core/error.h"
#include "transcode/chunks/board.h"
#include "transcode/chunks/cutter.h"

enum { MAX_UNTAKEN = 3, CHUNKS_TO_A_WORKER = 3, MAX_FILES = 256, MAX_BYTES = 512 << 20 };

typedef struct dealer {
    nvt_board *board;
    nvt_cutter cutter;
    nvt_chunk *chunk; /* NULL while it is another shard's */
    int64_t chunks, packets;
    nvt_label label; /* as far as the input tells it */
    AVPacket *copy;
    nvt_error error;
} dealer;

static void limit(void *user, int64_t time)
{
    dealer *d = user;
    d->label.to = time;
    pthread_mutex_lock(&d->board->lock);
    if (d->chunk && !d->chunk->stored)
        d->chunk->label.to = time;
    pthread_mutex_unlock(&d->board->lock);
}

static nvt_status complete_chunk(dealer *d)
{
    nvt_board *b = d->board;
    nvt_chunk *chunk = d->chunk;
    if (!chunk)
        return NVT_OK;
    const nvt_label *kept = &chunk->label;
    if (chunk->stored && (kept->from != d->label.from || kept->to != d->label.to || kept->input != d->label.input))
        return nvt_fail(&d->error, NVT_ERR_INPUT,
                        "the input has changed since chunk %" PRId64 " in %s was made; use an empty work-dir",
                        chunk->index, b->folder.path);
    d->chunk = NULL;
    pthread_mutex_lock(&b->lock);
    chunk->label.input = d->label.input;
    chunk->dealt = true;
    chunk->done |= chunk->stored;
    pthread_cond_broadcast(&b->for_workers);
    pthread_cond_broadcast(&b->for_joiner);
    pthread_mutex_unlock(&b->lock);
    return NVT_OK;
}

static bool load(const nvt_board *b, nvt_chunk *chunk)
{
    int rungs = b->serial.encoders.count, loaded = 0;
    nvt_label label;
    while (loaded < rungs &&
           nvt_folder_load(&b->folder, chunk->index, b->first_rung + loaded, &chunk->pieces[loaded], &label))
        loaded++;
    for (int i = 0; loaded < rungs && i < loaded; i++) {
        nvt_staged_close(&chunk->pieces[i].file);
        chunk->pieces[i].size = 0;
    }
    if (loaded == rungs)
        chunk->label = label;
    return loaded == rungs;
}

static bool wait_for_room(nvt_board *b)
{
    int most = FFMAX(2, MAX_FILES / b->serial.encoders.count);
    pthread_mutex_lock(&b->lock);
    while (!nvt_cancelled(&b->stop) &&
           (b->untaken >= MAX_UNTAKEN || b->count >= FFMIN(most, CHUNKS_TO_A_WORKER * (b->workers + 1))))
        nvt_cond_wait(&b->for_dealer, &b->lock, NVT_NEVER);
    pthread_mutex_unlock(&b->lock);
    return !nvt_cancelled(&b->stop);
}

static void post(nvt_board *b, nvt_chunk *chunk)
{
    pthread_mutex_lock(&b->lock);
    *(b->head ? &b->tail->next : &b->head) = chunk;
    b->tail = chunk;
    b->count++;
    b->untaken += !chunk->stored;
    pthread_cond_broadcast(&b->for_workers);
    pthread_cond_broadcast(&b->for_joiner);
    pthread_mutex_unlock(&b->lock);
}

static nvt_status begin(void *user, int64_t time, int64_t run_up)
{
    dealer *d = user;
    nvt_board *b = d->board;
    nvt_status status = complete_chunk(d);
    int64_t index = d->chunks++;
    d->label = (nvt_label){.from = time, .to = b->serial.to};
    d->packets = 0;
    nvt_shard shard = b->folder.shard;
    if (status != NVT_OK || (shard.count && index % shard.count != shard.index))
        return status;
    if (!wait_for_room(b))
        return NVT_ERR_CANCELLED;
    nvt_chunk *chunk = nvt_chunk_create(b);
    if (!chunk)
        return NVT_ERR_NO_MEMORY;
    chunk->index = index;
    chunk->run_up = run_up;
    chunk->first = index ? d->cutter.first : INT64_MIN;
    chunk->label = d->label;
    chunk->taken = chunk->sated = chunk->stored = b->folder.path && load(b, chunk);
    if (!chunk->stored && b->serial.settings->join) {
        nvt_chunk_destroy(b, &chunk);
        int shards = FFMAX(b->folder.shards, 1);
        return nvt_fail(&d->error, NVT_ERR_INPUT,
                        "chunk %" PRId64 " in %s is missing or damaged; run shard %d/%d, then join again", index,
                        b->folder.path, (int)(index % shards), shards);
    }
    post(b, d->chunk = chunk);
    return NVT_OK;
}

static nvt_status deal(void *user, const AVPacket *packet, bool seam)
{
    dealer *d = user;
    nvt_board *b = d->board;
    nvt_chunk *chunk = d->chunk;
    if (!chunk)
        return NVT_OK;
    if (b->folder.path)
        d->label.input = nvt_crc(d->label.input, packet->data, (size_t)packet->size);
    if (av_packet_ref(d->copy, packet) < 0)
        return NVT_ERR_NO_MEMORY;
    d->packets++;
    pthread_mutex_lock(&b->lock);
    while (b->bytes > MAX_BYTES && !b->hungry && !chunk->sated && !nvt_cancelled(&b->stop))
        nvt_cond_wait(&b->for_dealer, &b->lock, NVT_NEVER);
    if (seam)
        *(chunk->index && !chunk->opening ? &chunk->opening : &chunk->closing) = d->packets;
    size_t before = chunk->packets.bytes;
    bool added = chunk->sated || nvt_backlog_add(&chunk->packets, d->copy);
    b->bytes += chunk->packets.bytes - before;
    if (b->hungry)
        pthread_cond_broadcast(&b->for_workers);
    b->hungry = 0;
    pthread_mutex_unlock(&b->lock);
    av_packet_unref(d->copy);
    return added ? NVT_OK : NVT_ERR_NO_MEMORY;
}

static int count_workers(void *user)
{
    return ((dealer *)user)->board->workers;
}

static nvt_status open_reader(dealer *d, nvt_reader **reader)
{
    const nvt_settings *s = d->board->serial.settings;
    nvt_status status = nvt_reader_open(s, &d->board->stop, reader, &d->error);
    nvt_survey survey = {0};
    if (status == NVT_OK && s->start > 0)
        status = nvt_survey_take(*reader, &survey, &d->error);
    av_frame_free(&survey.picture);
    return status;
}

static nvt_status cut_all(dealer *d, nvt_reader *reader, AVPacket *packet)
{
    nvt_status status = begin(d, d->board->serial.from, 0);
    while (status == NVT_OK && (status = nvt_reader_read(reader, packet, &d->error)) == NVT_OK) {
        if (packet->stream_index == reader->video->index)
            status = nvt_cutter_feed(&d->cutter, packet);
        av_packet_unref(packet);
    }
    if (status == NVT_END)
        status = nvt_cutter_feed(&d->cutter, NULL);
    if (status == NVT_OK)
        status = complete_chunk(d);
    const nvt_folder *folder = &d->board->folder;
    return status == NVT_OK && folder->path ? nvt_folder_note_end(folder, d->chunks, &d->error) : status;
}

void *nvt_dealer_run(void *board)
{
    static const nvt_cutter_ops ops = {limit, begin, deal, count_workers};
    nvt_board *b = board;
    dealer d = {.board = b, .copy = av_packet_alloc()};
    AVPacket *packet = av_packet_alloc();
    nvt_reader *reader = NULL;
    nvt_cutter_init(&d.cutter, &b->serial, &b->plan, &ops, &d);
    nvt_status status = packet && d.copy ? open_reader(&d, &reader) : NVT_ERR_NO_MEMORY;
    if (status == NVT_OK)
        status = cut_all(&d, reader, packet);
    if (status == NVT_ERR_NO_MEMORY)
        (void)nvt_no_memory(&d.error);
    d.error.status = status;
    if (status != NVT_OK)
        nvt_board_stop(b, &d.error);
    pthread_mutex_lock(&b->lock);
    b->all_dealt = status == NVT_OK;
    pthread_cond_broadcast(&b->for_workers);
    pthread_cond_broadcast(&b->for_joiner);
    pthread_mutex_unlock(&b->lock);
    nvt_cutter_free(&d.cutter);
    nvt_reader_close(&reader);
    av_packet_free(&packet);
    av_packet_free(&d.copy);
    return NULL;
}

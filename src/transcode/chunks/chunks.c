#include "transcode/chunks/chunks.h"

#include "core/error.h"
#include "transcode/chunks/crew.h"
#include "transcode/chunks/dealer.h"
#include "transcode/chunks/entrance.h"
#include "transcode/chunks/joiner.h"
#include "transcode/decoder.h"
#include "transcode/io/name.h"

struct nvt_chunks {
    nvt_board board;
    nvt_joiner joiner;
    nvt_crew *crew;           /* NULL for join */
    AVFormatContext *streams; /* one for each rung */
    pthread_t dealer;
    bool dealing;
    int64_t reached;
};

static bool may_be_cut(const nvt_chunks_params *p)
{
    const nvt_settings *s = p->serial.settings;
    size_t index = 0;
    const AVPacket *packet;
    /* A seam that does not hold means starting over; and a URL would be fetched twice. */
    return p->serial.can_start_over && (s->parallel != NVT_AUTO || nvt_name_kind_of(s->input) == NVT_NAME_FILE) &&
           nvt_entrances_known(p->serial.stream->codecpar->codec_id) &&
           nvt_reader_peek(p->reader, &index, &packet, NULL) == NVT_OK && packet->pts != AV_NOPTS_VALUE;
}

static bool make_plan(const nvt_chunks_params *p, const nvt_pipeline *pipeline, nvt_chunk_plan *plan)
{
    const nvt_settings *s = p->serial.settings;
    if (!*s->work_dir && (s->parallel == 1 || !may_be_cut(p)))
        return false;
    int64_t bytes = (int64_t)((double)p->reader->info.format->bit_rate / 8 * p->duration);
    return nvt_chunk_plan_make(&p->serial, p->duration, bytes, plan) &&
           (!plan->tapers || nvt_crew_pays(&p->serial, pipeline));
}

static nvt_status prepare_join(nvt_chunks *c, nvt_error *err)
{
    const nvt_board *b = &c->board;
    nvt_status status = nvt_folder_check_complete(&b->folder, b->serial.encoders.count, err);
    for (int i = 0; i < b->serial.encoders.count && status == NVT_OK; i++)
        status = nvt_folder_describe(&b->folder, i, false, c->streams->streams[i], err);
    return status;
}

static nvt_status start(nvt_chunks *c, nvt_pipeline **pipeline, nvt_error *err)
{
    nvt_board *b = &c->board;
    const nvt_settings *s = b->serial.settings;
    c->streams = avformat_alloc_context();
    for (int i = 0; i < b->serial.encoders.count; i++)
        if (!c->streams || !avformat_new_stream(c->streams, NULL))
            return nvt_no_memory(err);
    nvt_status status = nvt_joiner_init(&c->joiner, b, err);
    if (status == NVT_OK && *s->work_dir)
        status = nvt_folder_open(&b->folder, s, &b->plan, err);
    if (status == NVT_OK)
        status = s->join ? prepare_join(c, err) : nvt_crew_start(b, pipeline, c->streams, &c->crew, err);
    if (status == NVT_OK)
        status = nvt_thread_start(&c->dealer, "nvt-dealer", nvt_dealer_run, b, err);
    c->dealing = status == NVT_OK;
    return status;
}

nvt_status nvt_chunks_open(const nvt_chunks_params *params, nvt_pipeline **pipeline, nvt_chunks **chunks,
                           nvt_error *err)
{
    nvt_chunk_plan plan;
    *chunks = NULL;
    if (!make_plan(params, *pipeline, &plan))
        return NVT_OK;
    nvt_chunks *c = *chunks = calloc(1, sizeof *c);
    if (!c)
        return nvt_no_memory(err);
    c->board.serial = params->serial;
    c->board.plan = plan;
    c->board.first_rung = params->first_rung;
    nvt_status status = nvt_board_init(&c->board, err);
    if (status == NVT_OK)
        status = start(c, pipeline, err);
    if (status != NVT_OK)
        nvt_chunks_close(chunks);
    return status;
}

nvt_status nvt_chunks_describe(const nvt_chunks *c, int index, AVStream *stream, nvt_error *err)
{
    const AVStream *own = c->streams->streams[index];
    stream->sample_aspect_ratio = own->sample_aspect_ratio;
    stream->avg_frame_rate = own->avg_frame_rate;
    stream->time_base = own->time_base;
    return avcodec_parameters_copy(stream->codecpar, own->codecpar) < 0 ? nvt_no_memory(err) : NVT_OK;
}

nvt_status nvt_chunks_feed(nvt_chunks *c, const AVPacket *packet, nvt_error *err)
{
    const nvt_pipeline_params *serial = &c->board.serial;
    const nvt_recipe *recipe = serial->recipe;
    if (!packet)
        return nvt_joiner_advance(&c->joiner, INT64_MAX, err);
    int64_t time = nvt_microseconds(packet->dts, serial->stream->time_base);
    if (time != AV_NOPTS_VALUE)
        c->reached = nvt_ticks(time - recipe->origin, recipe->time_base);
    else
        c->reached += av_rescale_q(1, av_inv_q(recipe->stored_rate), recipe->time_base);
    nvt_status status = nvt_joiner_advance(&c->joiner, c->reached, err);
    /* Only the end of a range lets the job stop reading. */
    return status == NVT_END && (serial->to == INT64_MAX || nvt_cancelled(serial->encoders.cancel)) ? NVT_OK : status;
}

nvt_status nvt_chunks_step(nvt_chunks *c, nvt_error *err)
{
    c->reached += nvt_ticks(NVT_SECOND, c->board.serial.recipe->time_base);
    return nvt_joiner_advance(&c->joiner, c->reached, err);
}

bool nvt_chunks_uncuttable(nvt_chunks *c)
{
    pthread_mutex_lock(&c->board.lock);
    bool uncuttable = c->board.uncuttable;
    pthread_mutex_unlock(&c->board.lock);
    return uncuttable;
}

void nvt_chunks_report(const nvt_chunks *c, nvt_report *report)
{
    uint32_t flags = c->joiner.sums.flags;
    report->gpu = c->crew ? nvt_crew_gpu(c->crew) : -1;
    report->backend = report->gpu >= 0 || (flags & NVT_PIECE_NVENC) ? "nvenc" : "software";
    report->decoder = flags & NVT_PIECE_NVDEC ? "nvdec" : "software";
    report->chunks = c->joiner.chunks;
}

bool nvt_chunks_tell(const nvt_chunks *c, nvt_notes *losses)
{
    const nvt_label *sums = &c->joiner.sums;
    nvt_decoder_tell_faults((nvt_decoder_faults){(int)(sums->broken & INT_MAX), (int)(sums->mistimed & INT_MAX)},
                            losses);
    return !(sums->flags & NVT_PIECE_UNCHECKED);
}

void nvt_chunks_close(nvt_chunks **chunks)
{
    nvt_chunks *c = *chunks;
    if (!c)
        return;
    nvt_board_stop(&c->board, NULL);
    if (c->dealing)
        pthread_join(c->dealer, NULL);
    nvt_crew_close(&c->crew);
    nvt_joiner_free(&c->joiner);
    nvt_board_free(&c->board);
    avformat_free_context(c->streams);
    free(c);
    *chunks = NULL;
}

/** @file
 *  A source with its main video chosen, its times mended, its damage counted, and a way to look ahead. */
#ifndef NVT_TRANSCODE_READER_H
#define NVT_TRANSCODE_READER_H

#include "transcode/audit.h"
#include "transcode/backlog.h"

typedef struct nvt_reader {
    const nvt_settings *settings;
    const nvt_cancel *cancel;
    nvt_source *source;
    nvt_source_info info;
    AVStream *video;
    nvt_clock clock;
    nvt_audit audit;
    nvt_backlog ahead;
    AVPacket *packet;
    bool ended;
} nvt_reader;

/** NVT_ERR_INPUT if the input holds no video. The arguments must outlive the reader. */
nvt_status nvt_reader_open(const nvt_settings *settings, const nvt_cancel *cancel, nvt_reader **reader, nvt_error *err);

/** Whether a stream belongs with the main video, and not to another programme of a broadcast. */
bool nvt_reader_includes(const nvt_reader *reader, const AVStream *stream);

/** Fills a blank packet. NVT_END also where the rest cannot be read, which the audit then tells. */
nvt_status nvt_reader_read(nvt_reader *reader, AVPacket *packet, nvt_error *err);

/** Lends the first video packet at or after place *index among the packets still to be read, and sets *index behind it.
 *  NVT_END also when that lies too far ahead to be kept. */
nvt_status nvt_reader_peek(nvt_reader *reader, size_t *index, const AVPacket **packet, nvt_error *err);

/** Passes over what is not needed to show @p time, by seeking where that is exact and else by reading.
 *  @param first the time of the first picture at or after it; AV_NOPTS_VALUE if the packets do not tell. */
nvt_status nvt_reader_skip_to(nvt_reader *reader, int64_t time, int64_t *first, nvt_error *err);

void nvt_reader_close(nvt_reader **reader);

#endif

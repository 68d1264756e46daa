/** @file
 *  A job's workers. It takes on more while engines are idle and sessions are free, and lets them go at a chunk's end
 *  when another job waits. */
#ifndef NVT_TRANSCODE_CHUNKS_CREW_H
#define NVT_TRANSCODE_CHUNKS_CREW_H

#include "transcode/chunks/board.h"

typedef struct nvt_crew nvt_crew;

/** Whether more sessions than this open pipeline's could be faster on this machine. */
bool nvt_crew_pays(const nvt_pipeline_params *serial, const nvt_pipeline *pipeline);

/** Takes the pipeline, whatever the result. Describes the rungs in @p streams, which must outlive the crew: as the work
 *  folder has them, or else as this pipeline makes them. Only encoders that make the same are used. */
nvt_status nvt_crew_start(nvt_board *board, nvt_pipeline **pipeline, AVFormatContext *streams, nvt_crew **crew,
                          nvt_error *err);

/** The GPU that the job began on, or -1. */
int nvt_crew_gpu(const nvt_crew *crew);

/** The board must have been stopped. */
void nvt_crew_close(nvt_crew **crew);

#endif

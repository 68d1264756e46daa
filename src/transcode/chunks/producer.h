/** @file
 *  Reads the input a second time, ahead of the job, and puts its video on the queue as chunks. */
#ifndef NVT_TRANSCODE_CHUNKS_PRODUCER_H
#define NVT_TRANSCODE_CHUNKS_PRODUCER_H

/** A thread's function, which takes the nvt_chunk_queue. */
void *nvt_producer_run(void *queue);

#endif

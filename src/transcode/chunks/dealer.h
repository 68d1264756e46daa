/** @file
 *  Reads the input a second time, ahead of the job, and puts its video on the board as chunks. */
#ifndef NVT_TRANSCODE_CHUNKS_DEALER_H
#define NVT_TRANSCODE_CHUNKS_DEALER_H

/** A thread's function, which takes the nvt_board. */
void *nvt_dealer_run(void *board);

#endif

/** @file
 *  How each named job of the machine is doing: the file "jobs" in the state folder, beside the ledger and with the same
 *  header. A record has one writer, and counts only while that process holds the lock on its first byte.
 *  All of it is safe from any thread. */
#ifndef NVT_MONITOR_JOB_TABLE_H
#define NVT_MONITOR_JOB_TABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define NVT_MAX_JOBS 1024
#define NVT_JOB_OUTPUTS 40

typedef enum nvt_output_state {
    NVT_OUTPUT_STARTING,
    NVT_OUTPUT_WRITING,
    NVT_OUTPUT_RECONNECTING,
    NVT_OUTPUT_FAILED,
    NVT_OUTPUT_STATES
} nvt_output_state;

typedef struct nvt_output_record {
    int64_t dropped; /* frames */
    int32_t reconnections;
    uint32_t state;
    char name[176];
} nvt_output_record;

/** Its layout is the file's format. Times are nvt_wall_clock(), and spans microseconds. */
typedef struct nvt_job_record {
    uint64_t check; /* of the rest */
    int64_t since;
    int64_t last_frame; /* when a frame last came in, or since */
    int64_t frames_in, frames_out;
    int64_t bitrate;
    int64_t lag;
    int32_t reconnections; /* of the input */
    uint32_t uid;
    uint8_t backend; /* NVT_BACKEND_…; auto until there is an encoder */
    uint8_t live;
    uint8_t output_count;
    uint8_t unused[189];
    char name[256];
    nvt_output_record outputs[NVT_JOB_OUTPUTS];
} nvt_job_record;

_Static_assert(sizeof(nvt_job_record) == 8192, "the job table's format has changed");

/** A writer's place. Start with all zeros. */
typedef struct nvt_job_place {
    int index;
    unsigned opening; /* which opening of the file the index belongs to; 0 for none */
} nvt_job_place;

/** Seals and publishes the record. Returns NULL, or why it could not. */
const char *nvt_job_table_put(nvt_job_place *place, nvt_job_record *record);

void nvt_job_table_drop(nvt_job_place *place);

typedef struct nvt_job_row {
    nvt_job_record record;
    int pid;
} nvt_job_row;

/** The records of live processes, oldest first, for the caller to free. False if memory ran out. Creates nothing. */
bool nvt_job_table_read(nvt_job_row **rows, size_t *count);

void nvt_job_record_seal(nvt_job_record *record);

/** Whether it is whole and in range. If so its names are made plain, as by nvt_plain_text(). */
bool nvt_job_record_accept(nvt_job_record *record);

/** Copies as much as fits, as UTF-8 with '?' for each control character or stray byte. The two may be the same. */
void nvt_plain_text(char *to, size_t size, const char *from);

#endif

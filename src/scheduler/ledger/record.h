/** @file
 *  One line of the ledger: a session, or a request for some. Its layout is the file's format. */
#ifndef NVT_SCHEDULER_LEDGER_RECORD_H
#define NVT_SCHEDULER_LEDGER_RECORD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/** The most sessions in one request. */
#define NVT_MAX_GROUP 32

/** A request that has shown no sign of life for this long is passed over. */
#define NVT_STALL_US 3000000

/** An owner is a byte of the file, from here up to twice this, that its process keeps locked. */
#define NVT_FIRST_OWNER (INT64_C(1) << 61)

enum nvt_record_state {
    NVT_WAITING = 1,
    NVT_CLAIMING, /* it has chosen, and is checking that no one else chose the same at the same moment */
    NVT_OPENING,
    NVT_OPEN,
};

enum nvt_record_flag {
    NVT_RECORD_LIMITED = 1 << 0, /* its GPU draws on the pool */
    NVT_RECORD_LIVE = 1 << 1,
    NVT_RECORD_QUEUED = 1 << 2,  /* it has had to wait: later requests start after it */
    NVT_RECORD_ENGINES = 1 << 3, /* it waits for engine time, on the GPUs in its mask */
    NVT_RECORD_BRIEF = 1 << 4,   /* a probe that gives its slot straight back */
    NVT_RECORD_MEASURED = 1 << 5,
    NVT_RECORD_COMPUTE = 1 << 6, /* it uses the CUDA cores, and no NVENC */
    /* In place of MEASURED, since release 0.1.0 applies the mean of all measured records to NVENC. */
    NVT_RECORD_COMPUTE_MEASURED = 1 << 7,
};

enum { NVT_RESERVATION_WANTED = 1, NVT_RESERVATION_GRANTED };

typedef struct nvt_record {
    uint64_t check; /* of the rest */
    int64_t owner;
    int64_t ticket;      /* the order of arrival */
    uint64_t gpu;        /* nvt_resource_key(); while it waits for engines, a mask of nvt_gpu_bit() */
    int64_t since, beat; /* nvt_wall_clock() */
    float cost;          /* engines, by the model */
    float correction;    /* measured time over modelled time */
    float busy;          /* the share of time that it keeps a frame in the engine */
    float fps, frame_rate;
    uint32_t request; /* the same for the sessions of one group */
    uint32_t uid;
    uint32_t width, height;
    uint8_t state, flags, codec;
    uint8_t count, need; /* sessions that a waiter wants, and how many of them are slots of the pool */
    char process[16];
    /* Since 0.2.0. A granted reservation stays in NVT_OPENING, since only its program knows whether the session is
     * open. Every release then counts its slot, and draws no conclusion about the driver's limit meanwhile. */
    uint8_t reservation; /* 0, or NVT_RESERVATION_… */
    uint8_t unused[22];
} nvt_record;

_Static_assert(sizeof(nvt_record) == 128, "the ledger's format has changed");

/** Microseconds on a clock that containers share. */
int64_t nvt_wall_clock(void);

/** Whether a time from the ledger lies within the last @p span microseconds. Any value is safe. */
bool nvt_recent(int64_t time, int64_t now, int64_t span);

/** Never 0. Chain calls through @p seed. */
uint64_t nvt_hash(uint64_t seed, const void *data, size_t size);

uint64_t nvt_gpu_key(const char *uuid);
uint64_t nvt_gpu_bit(uint64_t key);

void nvt_record_seal(nvt_record *record);

/** Whether it is whole, and every field is in range. */
bool nvt_record_valid(const nvt_record *record);

/** Whether it is an open session, or a granted reservation. */
bool nvt_record_granted(const nvt_record *record);

/** Copies a name into the record, with '?' for what is not plain ASCII. */
void nvt_record_name(nvt_record *record, const char *process);

bool nvt_record_stalled(const nvt_record *record, int64_t now);

/** The order of the queue. */
bool nvt_record_before(const nvt_record *first, const nvt_record *second);

#endif

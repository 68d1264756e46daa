/** @file
 *  What the stand-ins share: cards, settings, breaches, faults, counts and the state of the machine. It is one shared
 *  library, so a process has one copy of all this, and it needs none of the stand-ins. Any thread may call anything.
 *  A card is named by its place in NVSIM_CARDS; -1 stands for none. Times are nanoseconds of CLOCK_MONOTONIC. */
#ifndef NVSIM_H
#define NVSIM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define NVSIM_API __attribute__((visibility("default")))

enum { NVSIM_MAX_CARDS = 8, NVSIM_MAX_ENGINES = 8, NVSIM_MAX_SESSIONS = 512, NVSIM_EXIT_BREACH = 86 };

/* Cards and settings */

enum nvsim_generation {
    NVSIM_KEPLER,
    NVSIM_MAXWELL,
    NVSIM_PASCAL,
    NVSIM_TURING,
    NVSIM_AMPERE,
    NVSIM_ADA,
    NVSIM_HOPPER,
    NVSIM_BLACKWELL
};
enum nvsim_engine { NVSIM_NVENC, NVSIM_NVDEC };

struct nvsim_card {
    const char *model, *name;
    enum nvsim_generation generation;
    enum nvsim_generation encoder;      /* older than the chip on the GTX 1650 */
    bool decodes_vp8, decodes_deep_vp9; /* these vary among the chips of Pascal */
    int compute_capability;             /* major * 10 + minor */
    int engines[2];                     /* by nvsim_engine */
    int restricted;                     /* its sessions draw on the machine's pool */
    int brand;                          /* as NVML numbers it */
    int video_clock;                    /* MHz */
    int copy_engines;
    int memory_mib;
    int other_load[2]; /* percent that NVML adds for programs outside the simulation */
    int pci_bus;
    uint8_t uuid[16];
    char uuid_text[41];
};

struct nvsim_settings {
    struct nvsim_card cards[NVSIM_MAX_CARDS];
    int card_count;
    const char *driver; /* 580.178.04 */
    int driver_branch;  /* 580 */
    int nvenc_api;      /* the newest that the driver speaks, as major * 100 + minor */
    int cuda_version;   /* as cuDriverGetVersion gives it */
    int session_limit, refusal_code, slot_delay_ms;
    int jit_error;
    double time_scale;
    bool strict;
};

NVSIM_API const struct nvsim_settings *nvsim_settings(void);
NVSIM_API const struct nvsim_card *nvsim_card(int card);
/** The card behind a CUdevice, after CUDA_VISIBLE_DEVICES and CUDA_DEVICE_ORDER, or -1. Over a real libcuda, devices
 *  beyond the list play its last card. */
NVSIM_API int nvsim_card_of_device(int device);
/** A whole number from the environment. Anything else there ends the process with nvsim_misuse(). */
NVSIM_API long nvsim_setting_number(const char *name, long unset);
NVSIM_API _Noreturn void nvsim_misuse(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Breaches */

/** Counts "breach.RULE" and "breaches". At the strict level it also prints, makes the process end with
 *  NVSIM_EXIT_BREACH, and returns true. @p rule is a string literal. */
NVSIM_API bool nvsim_breach(const char *rule, const char *format, ...) __attribute__((format(printf, 2, 3)));
/** Runs @p check when the process ends, before the report is written: the place to call nvsim_leak(). */
NVSIM_API void nvsim_at_exit(void (*check)(void));
/** A breach of the rule LEAK, unless the card is written off. */
NVSIM_API void nvsim_leak(int card, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Calls and faults */

enum { NVSIM_FAULT_ERROR = -1, NVSIM_FAULT_LOST = -2, NVSIM_FAULT_STICKY = -3 };

/** Starts every driver function: counts the call and applies NVSIM_FAULT. @p function is a string literal.
 *  @return 0 to go on; a positive code to return as it is; NVSIM_FAULT_ERROR to fail with the function's usual code;
 *          NVSIM_FAULT_LOST while @p card is lost; NVSIM_FAULT_STICKY after a sticky error. A hang never returns, so
 *          hold no lock. A function that releases something should do so even when it fails. */
NVSIM_API int nvsim_enter(const char *function, int card);
/** Brackets the calls that one stand-in makes to another, on this thread. They are neither counted nor faulted. */
NVSIM_API void nvsim_internal_begin(void);
NVSIM_API void nvsim_internal_end(void);
NVSIM_API bool nvsim_internal(void);
/** Adds faults, written as in NVSIM_FAULT, whose calls count from now. For tests, through dlsym. */
NVSIM_API void nvsim_inject(const char *faults);
NVSIM_API bool nvsim_card_lost(int card);
/** Whether the card is lost, a call on it hangs, or the process has a sticky error: no client can tidy up then. */
NVSIM_API bool nvsim_written_off(int card);

/* Counts */

/** Adds to a count of this process. @p name is a string literal. */
NVSIM_API void nvsim_add(const char *name, int64_t amount);
/** A count by its name in the report; 0 if it was never touched. A name that the report cannot have is a misuse.
 *  For tests, through dlsym. */
NVSIM_API int64_t nvsim_count(const char *name);
/** Writes every count to a descriptor, one "NAME VALUE" to a line. */
NVSIM_API void nvsim_report(int fd);

/* The machine, shared by processes. What a process holds is freed when it dies. */

struct nvsim_session_info {
    int id, card, pid; /* set by nvsim_session_open */
    int codec;         /* as NVML numbers it: 0 H.264, 1 HEVC, 2 AV1 */
    int width, height, fps, latency_us;
};

/** Takes a session, and a slot of the pool if the card is restricted. @return its id, or -1 when refused. */
NVSIM_API int nvsim_session_open(int card);
/** Sets what NVML says of a session, from codec on. */
NVSIM_API void nvsim_session_describe(int id, const struct nvsim_session_info *info);
/** Its slot is free again after NVSIM_SLOT_DELAY_MS. */
NVSIM_API void nvsim_session_close(int id);
/** The open sessions of a card, or of all for -1. @return how many. */
NVSIM_API int nvsim_sessions(int card, struct nvsim_session_info list[NVSIM_MAX_SESSIONS]);

/** Books one of a card's engines for @p duration times NVSIM_TIME_SCALE, starting no sooner than now or @p not_before.
 *  @return when the work ends; 0 if the scale is 0. */
NVSIM_API int64_t nvsim_engine_book(int card, enum nvsim_engine kind, int64_t not_before, int64_t duration);
/** The mean over a card's engines and the last second, in percent. */
NVSIM_API int nvsim_engine_load(int card, enum nvsim_engine kind);
NVSIM_API int64_t nvsim_now(void);
NVSIM_API void nvsim_sleep_until(int64_t time);

/** @return false, having taken nothing, if the card lacks room. */
NVSIM_API bool nvsim_memory_take(int card, int64_t bytes);
NVSIM_API void nvsim_memory_give(int card, int64_t bytes);
NVSIM_API int64_t nvsim_memory_used(int card);

/* What the simulated libcuda tells the other stand-ins */

enum nvsim_mark { NVSIM_REGISTERED, NVSIM_MAPPED };

struct nvsim_cuda {
    /** Whether this is a CUcontext that has not been destroyed. */
    bool (*context_live)(const void *context);
    /** Whether the range lies within one live allocation of the context's device memory. */
    bool (*range_live)(const void *context, uint64_t address, size_t size);
    /** Whether queued work that writes to the range has yet to run. It forces nothing. */
    bool (*writes_pending)(uint64_t address, size_t size);
    /** Adds (+1) or removes (-1) a mark. Freeing a registered range, or writing to a mapped one, is a breach. */
    void (*mark)(uint64_t address, size_t size, enum nvsim_mark mark, int change);
    /** Runs the work queued so far on a CUstream of the context; NULL is its default stream. */
    void (*finish_stream)(const void *context, void *stream);
    /** Queues run(argument) on a stream of the current context, as a write to the range; whoever waits for it waits
     *  until @p ready too. If it returns a CUresult other than 0, nothing was queued. */
    int (*enqueue)(void *stream, uint64_t address, size_t size, int64_t ready, void (*run)(void *), void *argument);
    /** Where the bytes of a live device range are, as they stand; NULL if it is not one. */
    void *(*bytes)(uint64_t address, size_t size);
};

/** NULL over a real libcuda. */
NVSIM_API const struct nvsim_cuda *nvsim_cuda(void);
NVSIM_API void nvsim_set_cuda(const struct nvsim_cuda *cuda);

#endif

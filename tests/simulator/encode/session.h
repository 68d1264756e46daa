/** @file
 *  A session, whatever version of the API its client speaks. Functions that take one need its lock, which
 *  call_begin() takes. The statuses and formats of the NVENC header are the same in every version. */
#ifndef NVSIM_ENCODE_SESSION_H
#define NVSIM_ENCODE_SESSION_H

#include "rate.h"
#include "surface.h"

#include <ffnvcodec/nvEncodeAPI.h>
#include <pthread.h>
#include <stdatomic.h>

enum object_kind { REGISTRATION, MAPPING, INPUT_BUFFER, OUTPUT_BUFFER, VECTOR_BUFFER, OBJECT_KINDS };

/** What a lock tells of a picture. */
struct packet {
    struct bits bytes;
    struct picture_result result;
    uint64_t timestamp, duration;
    uint32_t frame_index, structure;
    int temporal_id, long_term;
};

/** Anything that a client holds a handle to. Handles are never used twice, so a stale one is always caught. */
struct object {
    struct object *next;
    void *handle;
    enum object_kind kind;
    struct surface surface;
    struct object *registration; /* of a mapping */
    int users;                   /* mappings of a registration; else submissions whose output is not locked yet */
    bool locked;
    struct packet packet;
    void *event;
    int64_t memory;
};

/** A submission. With reordering, its output gets another job's picture. */
struct job {
    struct job *next;
    uint64_t number;
    struct setup setup;
    struct object *inputs[2], *output; /* NULL once let go of; the second input is a motion search's reference */
    struct surface surfaces[2];
    struct picture *pictures[2];
    struct picture_request request;
    struct job *content; /* whose picture the output gets; set when the output may be locked */
    int64_t ready;
    uint64_t duration;
    uint32_t flags, frame_index, structure, refresh_length, recovery_length;
    bool reset, read, coded, filled, collected;
    struct bits messages, idr_messages; /* each a type and a size as uint32_t, then the payload */
    struct bits map;
    const int8_t *client_map;
};

/** The choice of picture types. */
struct planner {
    struct job *undecided, *waiting; /* the first job with no type, and the first that waits for an anchor */
    uint32_t since_idr, since_intra, since_refresh, wave_length, wave_done;
    int long_terms_marked;
    int64_t engine_free;
    bool started;
};

/** What turns jobs into packets. It is under the engine's lock. */
struct producer {
    struct coder *coder;
    struct stream_format format;
    struct rate rate;
    struct bits headers, slices, copy, map;
    struct picture *spare;
    bool headers_sent;
};

struct session {
    pthread_mutex_t lock, engine; /* the engine's is taken first, so that submitting never waits for coding */
    atomic_bool open;
    atomic_int card, submitters;
    struct session_state {
        int id, number; /* the id is -1 after a refused open */
        struct device device;
        bool initialised, unflushed, flushed, force_idr, reset, invalidates;
        uint64_t flushed_up_to; /* pictures submitted before the last end of stream */
        struct setup setup;
        void *config; /* the client's last NV_ENC_CONFIG */
        GUID preset;
        int64_t memory;
        struct object *objects;
        struct job *first, *last;
        uint64_t submitted, invalid_from, last_timestamp;
        bool timestamps_fell;
        pthread_t submitter;
        int reconfigured, locks_in_progress;
        struct planner planner;
        struct producer producer;
        char error[256];
    } is;
};

/* Calls (session.c) */

enum { NEEDS_INIT = 1, RELEASES = 2, SUBMITS = 4, STARTS = 8, DESTROYS = 16 };

struct call {
    const char *name;
    int flags;
    struct session *session;
    NVENCSTATUS status, fault;
};

/** Applies faults and the rules for every call. Returns whether to go on; call_end() follows either way. */
bool call_begin(struct call *call, void *handle);
NVENCSTATUS call_end(struct call *call);
NVENCSTATUS fault_status(int fault);

/** What a real driver refuses. Keeps the text for nvEncGetLastErrorString, and returns @p status. The rule is NULL
 *  where the client did nothing wrong in asking, and the session is NULL where there is none. */
NVENCSTATUS refuse(struct session *s, NVENCSTATUS status, const char *rule, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

/** What only the strict level minds. The call goes on. */
#define doubt(...) ((void)nvsim_breach(__VA_ARGS__))

/** Whether faults have made an orderly teardown impossible. */
bool excused(const struct session *s);

NVENCSTATUS session_open(void *context, void **handle);
NVENCSTATUS session_initialise(struct session *s, const struct setup *setup);
NVENCSTATUS session_reconfigure(struct session *s, struct setup *setup, bool reset, bool force_idr);
NVENCSTATUS session_headers(struct session *s, const struct setup *setup, void *buffer, uint32_t room, uint32_t *size);
NVENCSTATUS session_destroy(struct session *s);
const char *session_error(void *handle);

/** Takes the engine's lock as well, letting go of the session's meanwhile. */
void session_take_engine(struct session *s);

/* Buffers (buffers.c) */

struct object *object_find(struct session *s, const void *handle, enum object_kind kind);
NVENCSTATUS surface_register(struct session *s, struct surface *surface, uint32_t format, void **handle);
NVENCSTATUS surface_map(struct session *s, void *registration, void **handle, NV_ENC_BUFFER_FORMAT *format);
NVENCSTATUS input_create(struct session *s, int width, int height, uint32_t format, void **handle);
NVENCSTATUS input_lock(struct session *s, void *handle, void **data, uint32_t *pitch);
NVENCSTATUS output_create(struct session *s, enum object_kind kind, void **handle);
NVENCSTATUS object_unlock(struct session *s, void *handle, bool is_input);
NVENCSTATUS object_release(struct session *s, void *handle, enum object_kind kind);
void objects_free(struct session *s);

/* Submitting and collecting (queue.c, planner.c) */

/** What a client says of its buffers in a submission. */
struct submission {
    void *inputs[2], *output;
    uint32_t format, width, height, pitch;
};

struct job *job_create(const struct session *s);
void job_destroy(struct job *job);
void job_add_message(struct bits *messages, uint32_t type, const void *data, uint32_t size);

/** Takes the job, whatever the result. */
NVENCSTATUS queue_submit(struct session *s, struct job *job, const struct submission *submission);
NVENCSTATUS queue_flush(struct session *s);
NVENCSTATUS queue_invalidate(struct session *s, uint64_t timestamp);
NVENCSTATUS queue_lock(struct session *s, void *handle, const struct packet **packet);

/** Makes the jobs that use an object do without it. */
void queue_forget(struct session *s, struct object *object);
void queue_free(struct session *s);

/** Decides the jobs that lookahead no longer holds, or all at the end of a stream. Returns whether that made any
 *  output ready to be locked. */
bool planner_advance(struct session *s, bool flush);

/* Coding (producer.c, motion.c); these need the engine's lock instead of the session's. */

bool producer_tokens(void);
bool producer_read(struct producer *p, const struct device *device, struct job *job);
void producer_code(struct producer *p, struct job *job, struct packet *packet);
void producer_free(struct producer *p);
void motion_search(const struct job *job, struct bits *out);

/* Files for tests to read (record.c) */

bool record_wanted(void);

/** Appends a call's lines to the record, in one piece. */
void record_write(const struct session *s, const struct bits *lines);
void record_event(const char *event, int card, const struct setup *setup);
void put_text(struct bits *b, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* The versions of the API (library.c) */

struct api {
    struct api *next;
    int version; /* major * 100 + minor */
    uint32_t list_version;
    void (*fill)(void *function_list);
};

void api_add(struct api *api);

#endif

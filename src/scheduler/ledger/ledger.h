/** @file
 *  What the processes of a machine tell each other, through one file and with no daemon.
 *
 *  Each record has one writer and counts only while that process holds its lock. There is no lock on the whole, so a
 *  stopped process is in nobody's way. If the file is unusable, the ledger warns once and counts this process alone.
 *  All of it is safe from any thread. */
#ifndef NVT_SCHEDULER_LEDGER_LEDGER_H
#define NVT_SCHEDULER_LEDGER_LEDGER_H

#include "scheduler/ledger/record.h"

#include <sys/queue.h>

#define NVT_MAX_RECORDS 4096
#define NVT_MAX_LEDGER_VALUE 488

/** A record's place in the ledger. Start with all zeros; only the ledger touches the fields. */
typedef struct nvt_ledger_entry {
    nvt_record record;
    int index;
    int64_t owner; /* 0 until it is put; another process's after a fork */
    LIST_ENTRY(nvt_ledger_entry) link;
} nvt_ledger_entry;

/** Gives a new request's record its owner, number, user and process name. */
void nvt_ledger_sign(nvt_record *record);

/** Publishes a signed record, or its new state. */
void nvt_ledger_put(nvt_ledger_entry *entry, const nvt_record *record);
void nvt_ledger_drop(nvt_ledger_entry *entry);

typedef struct nvt_row {
    nvt_record record;
    int pid;
} nvt_row;

/** The records of live processes. Start with all zeros; it can be read into again and again. */
typedef struct nvt_snapshot {
    nvt_row *rows;
    size_t count, capacity;
    int64_t now;
} nvt_snapshot;

/** False if memory ran out. */
bool nvt_ledger_read(nvt_snapshot *snapshot);
void nvt_snapshot_free(nvt_snapshot *snapshot);

/** Values outlive their writers, and the last write wins. Any may be lost or forged, so check what you read. */
bool nvt_ledger_load_value(uint64_t key, void *data, size_t size);
void nvt_ledger_store_value(uint64_t key, const void *data, size_t size);

/** Wakes those who listen. */
void nvt_ledger_notify(void);

/** A non-blocking descriptor that each notification makes readable, for the caller to close; or -1. */
int nvt_ledger_listen(void);

/** Locks on bytes from NVT_FIRST_OWNER on, which end with their process. Locking fails if any process has the byte. */
bool nvt_ledger_lock(int64_t byte);
void nvt_ledger_unlock(int64_t byte);
bool nvt_ledger_locked(int64_t byte);

/** Gives the file's descriptor a number that no script will reuse. It drops any lock from before an exec. */
void nvt_ledger_move_descriptor(void);

/** Leaves the descriptor open through exec, and with it this process's records and locks. */
void nvt_ledger_keep_over_exec(void);

/** Whether other processes are seen. */
bool nvt_ledger_shared(void);

#endif

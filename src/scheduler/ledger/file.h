/** @file
 *  The files of the state folder. Anyone may have written to it, so nothing found there is trusted. */
#ifndef NVT_SCHEDULER_LEDGER_FILE_H
#define NVT_SCHEDULER_LEDGER_FILE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define NVT_LEDGER_VERSION 1
#define NVT_LEDGER_HEADER 4096

/** NVT_STATE_DIR, or the default. */
const char *nvt_ledger_folder(void);

/** Opens the file, and if @p create makes it and its folder as needed. Returns the descriptor, or -1.
 *  @param trouble what was wrong, or NULL. It may be set beside a descriptor, for damage that was mended. */
int nvt_ledger_file_open(const char *name, bool create, const char **trouble);

/** Why the last call failed, from errno. */
const char *nvt_ledger_file_error(void);

/** Writes all or fails, with no SIGXFSZ. */
bool nvt_ledger_file_write(int fd, const void *data, size_t size, int64_t offset);

/* Locks on one byte. They are the kind that belongs to a process, so no child inherits them. None of these waits. */
bool nvt_ledger_file_lock(int fd, int64_t byte);
void nvt_ledger_file_unlock(int fd, int64_t byte);

/** The process that has locked the byte: its id, 0 if it is outside our PID namespace, or -1 for none. */
int nvt_ledger_file_holder(int fd, int64_t byte);

#endif

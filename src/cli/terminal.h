/** @file
 *  Standard error: messages, and below them a progress line if it is a terminal. Threading: any thread. */
#ifndef CLI_TERMINAL_H
#define CLI_TERMINAL_H

#include <nvtranscode/base.h>

/** Shows the library's log up to this level; -1 shows none. */
void terminal_set_level(int level);

bool terminal_is_interactive(void);

void terminal_error(const char *format, ...) __attribute__((format(printf, 1, 2)));

/** A line that is not an error; shown at the level of notices. */
void terminal_notice(const char *format, ...) __attribute__((format(printf, 1, 2)));

/** Replaces the progress line, cut to the terminal's width; "" removes it. */
void terminal_progress(const char *line);

#endif

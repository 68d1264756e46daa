/** @file
 *  Names as people type them. */
#ifndef NVT_CORE_SPELLING_H
#define NVT_CORE_SPELLING_H

#include <stdbool.h>

/** Equal but for letter case, and for '_' or ' ' in place of '-'. */
bool nvt_same_word(const char *a, const char *b);

/** Finds what a mistyped word was meant to be. Set word, zero the rest, and offer each candidate. */
typedef struct nvt_guess {
    const char *word, *best;
    int distance;
} nvt_guess;

void nvt_guess_consider(nvt_guess *guess, const char *candidate);

#endif

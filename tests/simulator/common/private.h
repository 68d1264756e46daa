/** @file
 *  What the common library's files need of each other. */
#ifndef NVSIM_PRIVATE_H
#define NVSIM_PRIVATE_H

#include "common/nvsim.h"

#include <stdatomic.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

/** Fills in the cards that NVSIM_CARDS lists. */
void cards_parse(const char *list, struct nvsim_settings *settings);
long parse_number(const char *text, const char *what);

/** Adds to the count named by two literals, joined. @return its new value. */
int64_t count_add(const char *prefix, const char *name, int64_t amount);

void machine_lose_card(int card);
/** Calls visit() for each count that the machine's processes share. */
void machine_counts(void (*visit)(const char *name, int64_t value, void *argument), void *argument);

#endif

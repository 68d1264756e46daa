/* The gate that every driver call passes, and the faults that wait there. */
#include "common/private.h"

#include <fnmatch.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_FAULTS = 256, HANG = -4, STALL = -5 };

static struct fault {
    char function[64];
    long first, last, stall_ms;
    int effect, card;
    atomic_long seen;
} faults[MAX_FAULTS];
static atomic_int fault_count;
static pthread_mutex_t adding = PTHREAD_MUTEX_INITIALIZER;

static atomic_bool sticky;
static atomic_uint hung_cards;
static _Thread_local int internal_depth;

static void parse_effect(struct fault *fault, const char *text)
{
    if (!text || strcmp(text, "error") == 0) {
        fault->effect = NVSIM_FAULT_ERROR;
    } else if (strcmp(text, "lost") == 0) {
        fault->effect = NVSIM_FAULT_LOST;
    } else if (strcmp(text, "sticky") == 0) {
        fault->effect = NVSIM_FAULT_STICKY;
    } else if (strcmp(text, "hang") == 0) {
        fault->effect = HANG;
    } else if (strncmp(text, "stall=", 6) == 0) {
        fault->effect = STALL;
        fault->stall_ms = parse_number(text + 6, "NVSIM_FAULT: the stall");
    } else {
        fault->effect = (int)parse_number(text, "NVSIM_FAULT: the effect");
    }
}

/* FUNCTION[@CARD]:N[+|-M][:EFFECT] */
static void parse_fault(struct fault *fault, char *text)
{
    char *card = strsep(&text, ":"), *last = strsep(&text, ":");
    const char *function = strsep(&card, "@");
    if (!last || !*last)
        nvsim_misuse("NVSIM_FAULT: '%s' lacks the number of the call", function);
    snprintf(fault->function, sizeof fault->function, "%s", strcmp(function, "any") == 0 ? "*" : function);
    fault->card = card ? (int)parse_number(card, "NVSIM_FAULT: the card") : -1;
    bool onward = last[strlen(last) - 1] == '+';
    fault->first = parse_number(strsep(&last, "+-"), "NVSIM_FAULT: the call");
    fault->last = onward ? INT32_MAX : last ? parse_number(last, "NVSIM_FAULT: the last call") : fault->first;
    parse_effect(fault, text);
}

void nvsim_inject(const char *list)
{
    char copy[2048], *rest = list && *list ? copy : NULL;
    snprintf(copy, sizeof copy, "%s", rest ? list : "");
    pthread_mutex_lock(&adding);
    for (; rest; fault_count++) {
        if (fault_count == MAX_FAULTS)
            nvsim_misuse("NVSIM_FAULT: at most %d faults", MAX_FAULTS);
        parse_fault(&faults[fault_count], strsep(&rest, ","));
    }
    pthread_mutex_unlock(&adding);
}

static void read_faults(void)
{
    nvsim_inject(getenv("NVSIM_FAULT"));
}

static int strike(const struct fault *fault, const char *function, int card)
{
    count_add("", "faults", 1);
    count_add("fault.", function, 1);
    switch (fault->effect) {
    case NVSIM_FAULT_LOST:
        machine_lose_card(card < 0 ? 0 : card);
        break;
    case NVSIM_FAULT_STICKY:
        sticky = true;
        break;
    case STALL:
        nvsim_sleep_until(nvsim_now() + fault->stall_ms * 1000000);
        return 0;
    case HANG:
        hung_cards |= card < 0 ? ~0U : 1U << card;
        pthread_setname_np(pthread_self(), "nvsim-hung");
        for (;;)
            pause();
    }
    return fault->effect;
}

static int due_fault(const char *function, int card)
{
    int result = 0;
    for (struct fault *fault = faults; fault < faults + fault_count; fault++) {
        if ((fault->card >= 0 && fault->card != card) || fnmatch(fault->function, function, 0) != 0)
            continue;
        long call = ++fault->seen;
        if (call >= fault->first && call <= fault->last && !result)
            result = strike(fault, function, card);
    }
    return result;
}

int nvsim_enter(const char *function, int card)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (internal_depth)
        return 0;
    pthread_once(&once, read_faults);
    count_add("", "calls", 1);
    count_add("calls.", function, 1);
    int result = due_fault(function, card);
    if (result)
        return result;
    return nvsim_card_lost(card) ? NVSIM_FAULT_LOST : sticky ? NVSIM_FAULT_STICKY : 0;
}

bool nvsim_written_off(int card)
{
    return sticky || nvsim_card_lost(card) || (card >= 0 ? hung_cards >> card & 1 : hung_cards != 0);
}

void nvsim_internal_begin(void)
{
    internal_depth++;
}

void nvsim_internal_end(void)
{
    internal_depth--;
}

bool nvsim_internal(void)
{
    return internal_depth > 0;
}

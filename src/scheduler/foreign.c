#include "scheduler/foreign.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_SESSIONS = 64, MOST_GENERATIONS = 32 };

/* 0 if it is not known. */
static int parent_of(int pid)
{
    char text[512];
    snprintf(text, sizeof text, "/proc/%d/stat", pid);
    FILE *file = fopen(text, "re");
    if (!file)
        return 0;
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    fclose(file);
    const char *name_end = strrchr(text, ')'); /* followed by the state's letter and the parent */
    return name_end && strlen(name_end) > 4 ? (int)strtol(name_end + 4, NULL, 10) : 0;
}

/* Marks a record of the process, or a reservation of one of its ancestors. */
static bool match_record(const nvt_snapshot *snapshot, uint64_t gpu, int pid, bool *matched)
{
    for (int generation = 0; pid > 0 && generation < MOST_GENERATIONS; generation++, pid = parent_of(pid)) {
        for (size_t i = 0; i < snapshot->count; i++) {
            const nvt_record *record = &snapshot->rows[i].record;
            if (!matched[i] && snapshot->rows[i].pid == pid && record->gpu == gpu && record->state != NVT_WAITING &&
                (generation == 0 || record->reservation))
                return matched[i] = true;
        }
    }
    return false;
}

int nvt_foreign_sessions(const nvt_session_limit *session_limit, const nvt_snapshot *snapshot)
{
    bool *matched = calloc(snapshot->count + 1, sizeof *matched), same_namespace = matched;
    int foreign = 0;
    for (int i = 0; i < session_limit->card_count && same_namespace; i++) {
        const nvt_limit_card *card = &session_limit->cards[i];
        nvt_nvml_session sessions[MOST_SESSIONS];
        int count = card->kind == NVT_CARD_UNLIMITED ? 0 : nvt_nvml_sessions(card->nvml, sessions, MOST_SESSIONS);
        for (int at = 0; at < count && at < MOST_SESSIONS && same_namespace; at++) {
            int pid = (int)sessions[at].pid;
            same_namespace = pid > 0 && (kill(pid, 0) == 0 || errno == EPERM);
            foreign += !match_record(snapshot, card->key, pid, matched);
        }
    }
    free(matched);
    return same_namespace ? foreign : 0;
}

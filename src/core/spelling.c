#include "core/spelling.h"

#include <string.h>

enum { LONGEST = 40 };

static int fold(char letter)
{
    return letter == '_' || letter == ' ' ? '-' : letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

bool nvt_same_word(const char *a, const char *b)
{
    for (; *a && fold(*a) == fold(*b); b++)
        a++;
    return *a == *b;
}

static int least(int a, int b)
{
    return a < b ? a : b;
}

/* Levenshtein's, one row at a time. */
static int edit_distance(const char *a, const char *b)
{
    int length = (int)strnlen(b, LONGEST), row[LONGEST + 1] = {0};
    for (int j = 0; j <= length; j++)
        row[j] = j;
    for (int i = 0; i < LONGEST && a[i]; i++) {
        int diagonal = row[0]++;
        for (int j = 1; j <= length; j++) {
            int replaced = diagonal + (fold(a[i]) != fold(b[j - 1]));
            diagonal = row[j];
            row[j] = least(replaced, least(row[j], row[j - 1]) + 1);
        }
    }
    return row[length];
}

void nvt_guess_consider(nvt_guess *guess, const char *candidate)
{
    int distance = edit_distance(guess->word, candidate);
    if (!guess->best || distance < guess->distance) {
        guess->best = candidate;
        guess->distance = distance;
    }
}

/** @file
 *  The flags of a transcode. All but the few here are rows of the library's options table. */
#ifndef CLI_ARGUMENTS_H
#define CLI_ARGUMENTS_H

#include <nvtranscode/config.h>

enum { EXIT_USAGE = 2, EXIT_DAMAGED = 3, EXIT_NO_SESSION = 75, EXIT_SIGNAL = 128 };

typedef struct arguments {
    nvt_config *config;
    const char *input;
    const char *output; /* of several, standard output if it is among them */
    bool json, quiet, verbose, version;
    bool help, help_all;
    bool when_full; /* it was given */
} arguments;

/** Fills a zeroed struct, whose config the caller destroys. If the usage is wrong it says why and returns false. */
bool arguments_parse(int argc, char **argv, arguments *args);

/** For a subcommand: the value of the flag at argv[*at], after '=' or as the next word, which it then steps to. NULL if
 *  that is another flag, or has no value. */
const char *arguments_value_of(const char *flag, char **argv, int *at);

#endif

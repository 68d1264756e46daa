#ifndef CLI_HELP_H
#define CLI_HELP_H

#include <stdbool.h>

/** Prints the common options, or with @p all every one. */
void help_print(bool all);

/** The command "presets"; returns the exit code. argv[0] is its name. */
int help_presets(int argc, char **argv);

#endif

#ifndef CLI_SELFTEST_H
#define CLI_SELFTEST_H

/** The command "selftest"; returns the exit code. argv[0] is its name. */
int cli_selftest(int argc, char **argv);

#endif
